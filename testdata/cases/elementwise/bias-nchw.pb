
.
in0Placeholder*
dtype0*
shape:
E
in1Placeholder*
dtype0*$
shape:ÿÿÿÿÿÿÿÿÿ
:
ConstConst*
dtype0*
valueB"/Ý$¾åÐâ¾
>
BiasAddBiasAddin1Const*
T0*
data_formatNCHW
<
Const_1Const*
dtype0*
valueB"ff¦¾¦›D>
B
	BiasAdd_1BiasAddin0Const_1*
T0*
data_formatNCHW
"
out0IdentityBiasAdd*
T0
$
out1Identity	BiasAdd_1*
T0"Ñ