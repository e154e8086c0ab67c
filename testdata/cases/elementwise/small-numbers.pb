
0
in0Placeholder*
dtype0*
shape:

Log1pLog1pin0*
T0

Expm1Expm1in0*
T0

SignSignin0*
T0
0
in1Placeholder*
dtype0*
shape:

AsinhAsinhin1*
T0
 
out0IdentityLog1p*
T0
 
out1IdentityExpm1*
T0

out2IdentitySign*
T0
 
out3IdentityAsinh*
T0"Ñ