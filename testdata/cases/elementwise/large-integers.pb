
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:

AbsAbsin0*
T0

NegNegin0*
T0
'
FloorDivFloorDivin0in1*
T0

DivDivin0in1*
T0

ModModin0in1*
T0
0
in2Placeholder*
dtype0*
shape:
+

BitwiseAnd
BitwiseAndin0in2*
T0
)
	BitwiseOr	BitwiseOrin0in2*
T0
+

BitwiseXor
BitwiseXorin0in2*
T0
0
in3Placeholder*
dtype0*
shape:
)
	LeftShift	LeftShiftin0in3*
T0
+

RightShift
RightShiftin0in3*
T0

out0IdentityAbs*
T0

out1IdentityNeg*
T0
#
out2IdentityFloorDiv*
T0

out3IdentityDiv*
T0

out4IdentityMod*
T0
%
out5Identity
BitwiseAnd*
T0
$
out6Identity	BitwiseOr*
T0
%
out7Identity
BitwiseXor*
T0
$
out8Identity	LeftShift*
T0
%
out9Identity
RightShift*
T0"Ñ