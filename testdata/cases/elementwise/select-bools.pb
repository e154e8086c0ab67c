
4
in0Placeholder*
dtype0
*
shape
:
0
in1Placeholder*
dtype0
*
shape:
4
in2Placeholder*
dtype0
*
shape
:
,
SelectV2SelectV2in0in1in2*
T0

#
out0IdentitySelectV2*
T0
"Ñ