
4
in0Placeholder*
dtype0*
shape
:
0
in1Placeholder*
dtype0*
shape:
0
in2Placeholder*
dtype0*
shape:

AbsAbsin0*
T0

AsinhAsinhin0*
T0

AtanAtanin0*
T0

CeilCeilin0*
T0

CosCosin0*
T0

CoshCoshin0*
T0

EluEluin0*
T0

ErfErfin0*
T0

ErfcErfcin0*
T0

ExpExpin0*
T0

Expm1Expm1in0*
T0

FloorFloorin0*
T0

NegNegin0*
T0

ReluReluin0*
T0

Relu6Relu6in0*
T0

SeluSeluin0*
T0
 
SigmoidSigmoidin0*
T0

SignSignin0*
T0

SinSinin0*
T0

SinhSinhin0*
T0
"
SoftplusSoftplusin0*
T0
"
SoftsignSoftsignin0*
T0

SquareSquarein0*
T0

TanhTanhin0*
T0

AcosAcosin1*
T0

AsinAsinin1*
T0

AtanhAtanhin1*
T0

Log1pLog1pin1*
T0

TanTanin1*
T0

AcoshAcoshin2*
T0

InvInvin2*
T0

LogLogin2*
T0
&

Reciprocal
Reciprocalin2*
T0

RsqrtRsqrtin2*
T0

SqrtSqrtin2*
T0
0
in3Placeholder*
dtype0*
shape:

RintRintin3*
T0

RoundRoundin3*
T0
0
in4Placeholder*
dtype0*
shape:
"
IsFiniteIsFinitein4*
T0

IsInfIsInfin4*
T0

IsNanIsNanin4*
T0
0
in5Placeholder*
dtype0*
shape:

Abs_1Absin5*
T0

InvertInvertin5*
T0

Neg_1Negin5*
T0

Relu_1Reluin5*
T0

Relu6_1Relu6in5*
T0

Sign_1Signin5*
T0
 
Square_1Squarein5*
T0
4
	LeakyRelu	LeakyReluin0*
T0*
alpha%š™™>
0
in6Placeholder*
dtype0
*
shape:


LogicalNot
LogicalNotin6

out0IdentityAbs*
T0
 
out1IdentityAsinh*
T0

out2IdentityAtan*
T0

out3IdentityCeil*
T0

out4IdentityCos*
T0

out5IdentityCosh*
T0

out6IdentityElu*
T0

out7IdentityErf*
T0

out8IdentityErfc*
T0

out9IdentityExp*
T0
!
out10IdentityExpm1*
T0
!
out11IdentityFloor*
T0

out12IdentityNeg*
T0
 
out13IdentityRelu*
T0
!
out14IdentityRelu6*
T0
 
out15IdentitySelu*
T0
#
out16IdentitySigmoid*
T0
 
out17IdentitySign*
T0

out18IdentitySin*
T0
 
out19IdentitySinh*
T0
$
out20IdentitySoftplus*
T0
$
out21IdentitySoftsign*
T0
"
out22IdentitySquare*
T0
 
out23IdentityTanh*
T0
 
out24IdentityAcos*
T0
 
out25IdentityAsin*
T0
!
out26IdentityAtanh*
T0
!
out27IdentityLog1p*
T0

out28IdentityTan*
T0
!
out29IdentityAcosh*
T0

out30IdentityInv*
T0

out31IdentityLog*
T0
&
out32Identity
Reciprocal*
T0
!
out33IdentityRsqrt*
T0
 
out34IdentitySqrt*
T0
 
out35IdentityRint*
T0
!
out36IdentityRound*
T0
$
out37IdentityIsFinite*
T0

!
out38IdentityIsInf*
T0

!
out39IdentityIsNan*
T0

!
out40IdentityAbs_1*
T0
"
out41IdentityInvert*
T0
!
out42IdentityNeg_1*
T0
"
out43IdentityRelu_1*
T0
#
out44IdentityRelu6_1*
T0
"
out45IdentitySign_1*
T0
$
out46IdentitySquare_1*
T0
%
out47Identity	LeakyRelu*
T0
&
out48Identity
LogicalNot*
T0
"Ñ