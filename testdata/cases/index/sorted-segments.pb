
9
in0Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
=
in1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
0
in2Placeholder*
dtype0*
shape:
;

SegmentSum
SegmentSumin1in0*
Tindices0*
T0
=
SegmentMeanSegmentMeanin1in0*
Tindices0*
T0
=
SegmentProdSegmentProdin1in0*
Tindices0*
T0
;

SegmentMax
SegmentMaxin1in0*
Tindices0*
T0
;

SegmentMin
SegmentMinin1in0*
Tindices0*
T0
=
SegmentSum_1
SegmentSumin2in0*
Tindices0*
T0
?
SegmentMean_1SegmentMeanin2in0*
Tindices0*
T0
?
SegmentProd_1SegmentProdin2in0*
Tindices0*
T0
=
SegmentMax_1
SegmentMaxin2in0*
Tindices0*
T0
=
SegmentMin_1
SegmentMinin2in0*
Tindices0*
T0
%
out0Identity
SegmentSum*
T0
&
out1IdentitySegmentMean*
T0
&
out2IdentitySegmentProd*
T0
%
out3Identity
SegmentMax*
T0
%
out4Identity
SegmentMin*
T0
'
out5IdentitySegmentSum_1*
T0
(
out6IdentitySegmentMean_1*
T0
(
out7IdentitySegmentProd_1*
T0
'
out8IdentitySegmentMax_1*
T0
'
out9IdentitySegmentMin_1*
T0"Ñ