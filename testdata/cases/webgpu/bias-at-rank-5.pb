
@
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
<
BiasAddBiasAddin0in1*
T0*
data_formatNHWC
"
out0IdentityBiasAdd*
T0"Ñ