
A
in0Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
9
in1Placeholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
9
in2Placeholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
u
#RaggedToSparse/RaggedTensorToSparseRaggedTensorToSparsein2in1in0*
RAGGED_RANK*
Tsplits0	*
T0
9
in3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
in4Placeholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
r
%RaggedToSparse_1/RaggedTensorToSparseRaggedTensorToSparsein4in3*
RAGGED_RANK*
Tsplits0	*
T0
9
in5Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
in6Placeholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
r
%RaggedToSparse_2/RaggedTensorToSparseRaggedTensorToSparsein6in5*
RAGGED_RANK*
Tsplits0	*
T0
>
out0Identity#RaggedToSparse/RaggedTensorToSparse*
T0	
@
out1Identity%RaggedToSparse/RaggedTensorToSparse:1*
T0
@
out2Identity%RaggedToSparse/RaggedTensorToSparse:2*
T0	
@
out3Identity%RaggedToSparse_1/RaggedTensorToSparse*
T0	
B
out4Identity'RaggedToSparse_1/RaggedTensorToSparse:1*
T0
B
out5Identity'RaggedToSparse_1/RaggedTensorToSparse:2*
T0	
@
out6Identity%RaggedToSparse_2/RaggedTensorToSparse*
T0	
B
out7Identity'RaggedToSparse_2/RaggedTensorToSparse:1*
T0
B
out8Identity'RaggedToSparse_2/RaggedTensorToSparse:2*
T0	"Ñ