
A
in0Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
=
in1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
I
EinsumEinsumin0in1*
N*
T0*
equation...c,cd->...d
A
in2Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
=
in3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
L
Einsum_1Einsumin2in3*
N*
T0*
equationc...,...->...c
A
in4Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
C
Einsum_2Einsumin4*
N*
T0*
equation
...c->c...
!
out0IdentityEinsum*
T0
#
out1IdentityEinsum_1*
T0
#
out2IdentityEinsum_2*
T0"Ñ