
@
in0Placeholder*
dtype0*
shape:
r
ConstConst*
dtype0*U
valueLBJ"0d;ß¾ìQ8¾…ë=ÙÎ·>¶óý>®Ga½Ãõ(>ìQø>?5Þ>¼t<Év¾=Ý$Æ¾
~
Conv3DConv3Din0Const*
T0*
data_formatNDHWC*
	dilations	
*
paddingSAME*
strides	

!
out0IdentityConv3D*
T0"Ñ