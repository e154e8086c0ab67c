
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
+

RightShift
RightShiftin0in1*
T0
%
out0Identity
RightShift*
T0"Ñ