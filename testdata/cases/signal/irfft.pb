
=
in0Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ

=
in1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ

1
ComplexComplexin0in1*

Tout0*
T0
>
IRFFT/fft_lengthConst*
dtype0*
valueB:
F
IRFFTIRFFTComplexIRFFT/fft_length*
Tcomplex0*
Treal0
@
IRFFT_1/fft_lengthConst*
dtype0*
valueB:
J
IRFFT_1IRFFTComplexIRFFT_1/fft_length*
Tcomplex0*
Treal0
@
IRFFT_2/fft_lengthConst*
dtype0*
valueB:
J
IRFFT_2IRFFTComplexIRFFT_2/fft_length*
Tcomplex0*
Treal0
@
IRFFT_3/fft_lengthConst*
dtype0*
valueB:
J
IRFFT_3IRFFTComplexIRFFT_3/fft_length*
Tcomplex0*
Treal0
 
out0IdentityIRFFT*
T0
"
out1IdentityIRFFT_1*
T0
"
out2IdentityIRFFT_2*
T0
"
out3IdentityIRFFT_3*
T0"Ñ