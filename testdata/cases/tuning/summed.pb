
4
in0Placeholder*
dtype0*
shape
:
4
in1Placeholder*
dtype0*
shape
:

addAddV2in0in1*
T0
4
in2Placeholder*
dtype0*
shape
:
!
add_1AddV2addin2*
T0
 
out0Identityadd_1*
T0"Ñ