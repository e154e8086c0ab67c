
0
in0Placeholder*
dtype0*
shape:
D
in1Placeholder*
dtype0*#
shape:
%
MaximumMaximumin0in1*
T0
"
out0IdentityMaximum*
T0"Ñ