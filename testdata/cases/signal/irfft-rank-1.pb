
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
1
ComplexComplexin0in1*

Tout0*
T0
9
irfft/ConstConst*
dtype0*
valueB:
>
irfft/fft_lengthConst*
dtype0*
valueB:
F
irfftIRFFTComplexirfft/fft_length*
Tcomplex0*
Treal0
 
out0Identityirfft*
T0"Ñ