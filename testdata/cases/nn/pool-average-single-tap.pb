
E
in0Placeholder*
dtype0*$
shape:ÿÿÿÿÿÿÿÿÿ
u
	AvgPool2DAvgPoolin0*
T0*
data_formatNHWC*
ksize
*
paddingVALID*
strides

v
AvgPool2D_1AvgPoolin0*
T0*
data_formatNHWC*
ksize
*
paddingSAME*
strides

v
AvgPool2D_2AvgPoolin0*
T0*
data_formatNHWC*
ksize
*
paddingSAME*
strides

$
out0Identity	AvgPool2D*
T0
&
out1IdentityAvgPool2D_1*
T0
&
out2IdentityAvgPool2D_2*
T0"Ñ