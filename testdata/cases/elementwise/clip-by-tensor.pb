
0
in0Placeholder*
dtype0*
shape:	
0
in1Placeholder*
dtype0*
shape:	
V
ConstConst*
dtype0*9
value0B.	"$ƒÀŠ>Tãå>9´H=h‘í<ÙÎw>Ö>/Ýä>9´ˆ>øS£>
4
ClipByValueClipByValuein0in1Const*
T0
&
out0IdentityClipByValue*
T0"Ñ