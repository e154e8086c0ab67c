
@
in0Placeholder*
dtype0*
shape:
y
	AvgPool3D	AvgPool3Din0*
T0*
data_formatNDHWC*
ksize	
*
paddingSAME*
strides	

$
out0Identity	AvgPool3D*
T0"Ñ