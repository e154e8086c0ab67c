
0
in0Placeholder*
dtype0*
shape:

EluEluin0*
T0

ErfErfin0*
T0

ErfcErfcin0*
T0

SeluSeluin0*
T0
 
SigmoidSigmoidin0*
T0
"
SoftplusSoftplusin0*
T0

TanhTanhin0*
T0

AbsAbsin0*
T0

NegNegAbs*
T0

ExpExpNeg*
T0

out0IdentityElu*
T0

out1IdentityErf*
T0

out2IdentityErfc*
T0

out3IdentitySelu*
T0
"
out4IdentitySigmoid*
T0
#
out5IdentitySoftplus*
T0

out6IdentityTanh*
T0

out7IdentityExp*
T0"Ñ