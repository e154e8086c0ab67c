
4
in0Placeholder*
dtype0*
shape
:

mulMulin0in0*
T0

FFTFFTin0*
Tcomplex0

out0Identitymul*
T0

out1IdentityFFT*
T0"Ñ