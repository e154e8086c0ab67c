
4
in0Placeholder*
dtype0*
shape
:
0
in1Placeholder*
dtype0*
shape:
'
floordivFloorDivin0in1*
T0
#
out0Identityfloordiv*
T0"Ñ