
4
in0Placeholder*
dtype0*
shape
:
0
in1Placeholder*
dtype0*
shape:
1
ComplexComplexin0in1*

Tout0*
T0
"
out0IdentityComplex*
T0"Ñ