
<
in0Placeholder*
dtype0*
shape:
S
DepthToSpaceDepthToSpacein0*
T0*

block_size*
data_formatNHWC
'
out0IdentityDepthToSpace*
T0"Ñ