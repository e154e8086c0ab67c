
0
in0Placeholder*
dtype0*
shape:
0
in1Placeholder*
dtype0*
shape:
!
XdivyXdivyin0in1*
T0
!
XlogyXlogyin0in1*
T0
%
Xlog1pyXlog1pyin0in1*
T0
'
MulNoNanMulNoNanin1in0*
T0
'
DivNoNanDivNoNanin1in0*
T0
 
out0IdentityXdivy*
T0
 
out1IdentityXlogy*
T0
"
out2IdentityXlog1py*
T0
#
out3IdentityMulNoNan*
T0
#
out4IdentityDivNoNan*
T0"Ñ