
4
in0Placeholder*
dtype0*
shape
:
4
in1Placeholder*
dtype0*
shape
:
y
DenseToDenseSetOperationDenseToDenseSetOperationin0in1*
T0*
set_operationunion*
validate_indices(
3
out0IdentityDenseToDenseSetOperation*
T0	
5
out1IdentityDenseToDenseSetOperation:1*
T0
5
out2IdentityDenseToDenseSetOperation:2*
T0	"Ñ