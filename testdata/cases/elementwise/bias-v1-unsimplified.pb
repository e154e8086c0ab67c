
A
in0Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
>
ConstConst*
dtype0*!
valueB"š™>Nb¾ÙÎ÷¾
+
	BiasAddV1	BiasAddV1in0Const*
T0
$
out0Identity	BiasAddV1*
T0"Ñ