
4
in0Placeholder*
dtype0
*
shape
:
<
ReverseV2/axisConst*
dtype0*
valueB:
@
	ReverseV2	ReverseV2in0ReverseV2/axis*

Tidx0*
T0

$
out0Identity	ReverseV2*
T0
"Ñ