
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
j
OptionalFromValueOptionalFromValuein0in1*
Toutput_types
2:êèÒèÏ
D
OptionalNoneOptionalNone*&
 _has_manual_control_dependencies(

OptionalGetValueOptionalGetValueOptionalFromValue^OptionalNone*
output_shapes
::*
output_types
2
+
out0IdentityOptionalGetValue*
T0
-
out1IdentityOptionalGetValue:1*
T0"Ñ