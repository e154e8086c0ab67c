
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
0
in2Placeholder*
dtype0*
shape:
0
in3Placeholder*
dtype0*
shape:
0
in4Placeholder*
dtype0*
shape:
0
in5Placeholder*
dtype0*
shape:
0
in6Placeholder*
dtype0*
shape:
0
in7Placeholder*
dtype0*
shape:
0
in8Placeholder*
dtype0*
shape:
0
in9Placeholder*
dtype0*
shape:
1
in10Placeholder*
dtype0*
shape:
1
in11Placeholder*
dtype0*
shape:
1
in12Placeholder*
dtype0*
shape:
1
in13Placeholder*
dtype0*
shape:
h
AddNAddNin0in1in2in3in4in5in6in7in8in9in10in11in12in13*
N*
T0

out0IdentityAddN*
T0"Ñ