
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:

LgammaLgammain0*
T0
 
DigammaDigammain0*
T0
 
Lgamma_1Lgammain1*
T0
"
	Digamma_1Digammain1*
T0
!
out0IdentityLgamma*
T0
"
out1IdentityDigamma*
T0
#
out2IdentityLgamma_1*
T0
$
out3Identity	Digamma_1*
T0"Ñ