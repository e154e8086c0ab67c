
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
'
FloorDivFloorDivin0in1*
T0
'
FloorModFloorModin0in1*
T0

ModModin0in1*
T0
-
TruncateDivTruncateDivin0in1*
T0
-
TruncateModTruncateModin0in1*
T0
#
out0IdentityFloorDiv*
T0
#
out1IdentityFloorMod*
T0

out2IdentityMod*
T0
&
out3IdentityTruncateDiv*
T0
&
out4IdentityTruncateMod*
T0"Ñ