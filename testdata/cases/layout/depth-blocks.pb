
E
in0Placeholder*
dtype0*$
shape:ÿÿÿÿÿÿÿÿÿ
`
in1Placeholder*
dtype0*?
shape6:4ÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿ
S
SpaceToDepthSpaceToDepthin0*
T0*

block_size*
data_formatNHWC
U
SpaceToDepth_1SpaceToDepthin1*
T0*

block_size*
data_formatNHWC
E
in2Placeholder*
dtype0*$
shape:ÿÿÿÿÿÿÿÿÿ
S
DepthToSpaceDepthToSpacein2*
T0*

block_size*
data_formatNHWC
'
out0IdentitySpaceToDepth*
T0
)
out1IdentitySpaceToDepth_1*
T0
'
out2IdentityDepthToSpace*
T0"Ñ