
=
in0Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
;
EinsumEinsumin0*
N*
T0*
equationaa->
A
in1Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
@
Einsum_1Einsumin1*
N*
T0*
equation	bab->ab
=
in2Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
=
in3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
G
Einsum_2Einsumin2in3*
N*
T0*
equation	bb,bc->cb
=
in4Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
@
Einsum_3Einsumin4*
N*
T0*
equation	ab->aba
!
out0IdentityEinsum*
T0
#
out1IdentityEinsum_1*
T0
#
out2IdentityEinsum_2*
T0
#
out3IdentityEinsum_3*
T0"Ñ