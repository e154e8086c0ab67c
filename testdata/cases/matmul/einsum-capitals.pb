
=
in0Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
=
in1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
E
EinsumEinsumin0in1*
N*
T0*
equation	aB,ab->Bb
!
out0IdentityEinsum*
T0"Ñ