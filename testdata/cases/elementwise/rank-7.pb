
Q
in0Placeholder*
dtype0*0
shape':%ÿÿÿÿÿÿÿÿÿ

TanhTanhin0*
T0
4
in1Placeholder*
dtype0*
shape
:

addAddV2in0in1*
T0

mulMulin0in0*
T0

out0IdentityTanh*
T0

out1Identityadd*
T0

out2Identitymul*
T0"Ñ