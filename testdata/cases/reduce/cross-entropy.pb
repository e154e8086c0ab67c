
=
in0Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
0
in1Placeholder*
dtype0	*
shape:
4
in2Placeholder*
dtype0*
shape
:
 
SoftmaxSoftmaxin2*
T0
U
SoftmaxCrossEntropyWithLogitsSoftmaxCrossEntropyWithLogitsin0Softmax*
T0
l
#SparseSoftmaxCrossEntropyWithLogits#SparseSoftmaxCrossEntropyWithLogitsin0in1*
Tlabels0	*
T0
8
out0IdentitySoftmaxCrossEntropyWithLogits*
T0
:
out1IdentitySoftmaxCrossEntropyWithLogits:1*
T0
>
out2Identity#SparseSoftmaxCrossEntropyWithLogits*
T0
@
out3Identity%SparseSoftmaxCrossEntropyWithLogits:1*
T0"Ñ