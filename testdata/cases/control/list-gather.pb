
0
in0Placeholder*
dtype0*
shape:
4
in1Placeholder*
dtype0*
shape
:
P
"TensorListFromTensor/element_shapeConst*
dtype0*
valueB:
è
TensorListFromTensorTensorListFromTensorin1"TensorListFromTensor/element_shape*
element_dtype0*

shape_type0:ÈË“
L
TensorListGather/element_shapeConst*
dtype0*
valueB:
t
TensorListGatherTensorListGatherTensorListFromTensorin0TensorListGather/element_shape*
element_dtype0
+
out0IdentityTensorListGather*
T0"—