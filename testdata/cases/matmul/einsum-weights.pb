
J
in0Placeholder*
dtype0*)
shape :ÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿ
š
ConstConst*
dtype0*}
valuetBr"`¾Ÿš¾‘íü¾d;ß>-²İ¾¸…>
×#<®Ç>¬œ¾•C>Zd»>d;Ÿ>¨ÆË¾ÓMâ¾!°r>shÑ¾}?µ¾h‘í¾;ß>+‡Ö>Ãõ¨¾Z¤¾ÙÎ÷¾òÒM>-²½
R
einsum/EinsumEinsumin0Const*
N*
T0*
equationabc,cde->abde
l
Const_1Const*
dtype0*M
valueDBB"0¬œ¾ÙÎ÷=¢Eö>D‹ì¾é&±¾Ï÷Ó¾Âõ½\B¾ßO>ğ§†¾–C‹¼¦›Ä¼
`
einsum_1/EinsumEinsumeinsum/EinsumConst_1*
N*
T0*
equationabcd,cde->abe
X
Const_2Const*
dtype0*9
value0B." =
—¾ï§>ï§½Ï÷Ó>Ãõ(¾h‘í¾¦›„>ßO¾
T
einsum_2/EinsumEinsumConst_2in0*
N*
T0*
equationdc,abc->adb
œ
Const_3Const*
dtype0*}
valuetBr"`=
W¾ôıT=/İ$¾j<¾>¼t=`å¾u“Ø>¶óı¾h‘í½ôıÔ¾)\Ï>ÍÌÌ>åĞâ>D‹ì>ÙÎ·¾ffæ¾333¾¨ÆK>sh‘¾9´H¾Xù¾fff>j¼¼
Y
einsum_3/EinsumEinsumin0Const_3*
N*
T0*
equation...c,...cd->...d
8
in1Placeholder*
dtype0*
shape:
S
einsum_4/EinsumEinsumin0in1*
N*
T0*
equation...c,...c->...
4
in2Placeholder*
dtype0*
shape
:
4
in3Placeholder*
dtype0*
shape
:
N
einsum_5/EinsumEinsumin2in3*
N*
T0*
equation	ab,bc->ac
*
out0Identityeinsum_1/Einsum*
T0
*
out1Identityeinsum_2/Einsum*
T0
*
out2Identityeinsum_3/Einsum*
T0
*
out3Identityeinsum_4/Einsum*
T0
*
out4Identityeinsum_5/Einsum*
T0"Ñ