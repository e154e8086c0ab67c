
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:

DivDivin0in1*
T0
)
RealDivRealDivin0:0in1:0*
T0
"
out0IdentityRealDiv*
T0"Ñ