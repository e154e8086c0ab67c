
4
in0Placeholder*
dtype0*
shape
:
J
StringToHashBucketFastStringToHashBucketFastin0*
num_bucketsÃ„=
1
out0IdentityStringToHashBucketFast*
T0	"Ñ