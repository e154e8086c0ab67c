/* Which ops have a shader. The others run on the CPU. */
#include "gl/kernels.h"

#define MAP(op, inputs, formula) [OP_##op] = {gl_map, inputs, formula, NULL}
#define MAP_BY_TYPE(op, inputs, floats, ints) [OP_##op] = {gl_map, inputs, floats, ints}
#define KERNEL(op, kernel, inputs) [OP_##op] = {kernel, inputs, NULL, NULL}
#define COMBINE(op, kernel, inputs, formula) [OP_##op] = {kernel, inputs, formula, NULL}

/* The functions beyond GLSL's own are in library.c. */
static const struct gl_op table[OP_COUNT] = {
    MAP(Abs, "n", "abs(a)"),
    MAP(Acos, "f", "angle(root((1.0 - a) * (1.0 + a)), a)"),
    MAP(Acosh, "f",
        "a < 1.0 ? NAN : a > 1e9 ? logarithm(a) + 0.69314718 "
        ": log1p(a - 1.0 + sqrt((a - 1.0) * (a + 1.0)))"),
    MAP(Asin, "f", "angle(a, root((1.0 - a) * (1.0 + a)))"),
    MAP(Asinh, "f",
        "(a < 0.0 ? -1.0 : 1.0) * (abs(a) > 1e9 ? logarithm(abs(a)) + 0.69314718 "
        ": log1p(abs(a) + a * a / (1.0 + sqrt(1.0 + a * a))))"),
    MAP(Atan, "f", "angle(a, 1.0)"),
    MAP(Atanh, "f", "0.5 * (log1p(a) - log1p(-a))"),
    MAP(Ceil, "f", "ceil(a)"),
    MAP(Cos, "f", "is_finite(a) ? cos(a) : NAN"),
    MAP(Cosh, "f", "exponential(a - 0.69314718) + exponential(-a - 0.69314718)"),
    MAP(Elu, "f", "a < 0.0 ? expm1(a) : a"),
    MAP(Erf, "f", "erf(a)"),
    MAP(Erfc, "f", "erfc(a)"),
    MAP(Exp, "f", "exponential(a)"),
    MAP(Expm1, "f", "expm1(a)"),
    MAP(Floor, "f", "floor(a)"),
    MAP(Inv, "f", "1.0 / a"),
    MAP(Invert, "n", "~a"),
    MAP(IsFinite, "f", "is_finite(a)"),
    MAP(IsInf, "f", "!is_finite(a) && !is_nan(a)"),
    MAP(IsNan, "f", "is_nan(a)"),
    MAP(LeakyRelu, "f", "a > 0.0 ? a : a * alpha"),
    MAP(Log, "f", "logarithm(a)"),
    MAP(Log1p, "f", "log1p(a)"),
    MAP(LogicalNot, "a", "a == 0"),
    MAP(Neg, "n", "-a"),
    MAP(OnesLike, "a", "1"),
    MAP(Reciprocal, "f", "1.0 / a"),
    MAP(Relu, "n", "larger(a, T(0))"),
    MAP(Relu6, "n", "smaller(larger(a, T(0)), T(6))"),
    MAP(Rint, "f", "roundEven(a)"),
    MAP_BY_TYPE(Round, "n", "roundEven(a)", "a"),
    MAP(Rsqrt, "f", "inverse_root(a)"),
    MAP(Selu, "f", "a < 0.0 ? 1.75809934 * expm1(a) : 1.05070099 * a"),
    MAP(Sigmoid, "f", "1.0 / (1.0 + exponential(-a))"),
    MAP(Sign, "n", "is_nan(a) ? a : sign(a)"),
    MAP(Sin, "f", "is_finite(a) ? sin(a) : NAN"),
    MAP(Sinh, "f",
        "abs(a) > 80.0 ? sign(a) * exponential(abs(a) - 0.69314718) "
        ": 0.5 * (expm1(a) - expm1(-a))"),
    MAP(Softplus, "f", "larger(a, 0.0) + log1p(exponential(-abs(a)))"),
    MAP(Softsign, "f", "a / (1.0 + abs(a))"),
    MAP(Sqrt, "f", "root(a)"),
    MAP(Square, "n", "a * a"),
    MAP(Tan, "f", "is_finite(a) ? tan(a) : NAN"),
    MAP(Tanh, "f", "hyperbolic_tangent(a)"),
    MAP(ZerosLike, "a", "0"),

    MAP(Add, "nn", "a + b"),
    MAP(AddV2, "nn", "a + b"),
    MAP(ApproximateEqual, "ff", "ordered(a, b) && abs(a - b) < tolerance"),
    MAP(Atan2, "ff", "angle(a, b)"),
    MAP(BiasAddV1, "nn", "a + b"),
    MAP(BitwiseAnd, "aa", "a & b"),
    MAP(BitwiseOr, "aa", "a | b"),
    MAP(BitwiseXor, "aa", "a ^ b"),
    MAP(ClipByValue, "nnn", "larger(smaller(a, c), b)"),
    MAP(Div, "nn", "quotient(a, b)"),
    MAP(DivNoNan, "ff", "is_zero(b) ? 0.0 : quotient(a, b)"),
    MAP(Equal, "aa", "ordered(a, b) && a == b"),
    MAP_BY_TYPE(FloorDiv, "nn", "floor(quotient(a, b))",
                "quotient(a, b) - int(remainder(a, b) != 0 && (a < 0) != (b < 0))"),
    MAP(FloorMod, "nn", "floor_mod(a, b)"),
    MAP(Greater, "aa", "ordered(a, b) && a > b"),
    MAP(GreaterEqual, "aa", "ordered(a, b) && a >= b"),
    MAP(LeftShift, "nn", "a << clamp(b, 0, 31)"),
    MAP(Less, "aa", "ordered(a, b) && a < b"),
    MAP(LessEqual, "aa", "ordered(a, b) && a <= b"),
    MAP(LogicalAnd, "aa", "a != 0 && b != 0"),
    MAP(LogicalOr, "aa", "a != 0 || b != 0"),
    MAP(Maximum, "aa", "larger(a, b)"),
    MAP(Minimum, "aa", "smaller(a, b)"),
    MAP(Mod, "nn", "remainder(a, b)"),
    MAP(Mul, "nn", "a * b"),
    MAP(MulNoNan, "ff", "is_zero(b) ? 0.0 : a * b"),
    MAP(NotEqual, "aa", "!ordered(a, b) || a != b"),
    MAP(Pow, "nn", "power(a, b)"),
    MAP(Prelu, "ff", "a < 0.0 ? a * b : a"),
    MAP(RealDiv, "nn", "quotient(a, b)"),
    MAP(RightShift, "nn", "a >> clamp(b, 0, 31)"),
    MAP(SelectV2, "aaa", "a != 0 ? b : c"),
    MAP(SquaredDifference, "nn", "(a - b) * (a - b)"),
    MAP(Sub, "nn", "a - b"),
    MAP_BY_TYPE(TruncateDiv, "nn", "trunc(quotient(a, b))", "quotient(a, b)"),
    MAP(TruncateMod, "nn", "remainder(a, b)"),
    MAP(Xdivy, "ff", "is_zero(a) ? 0.0 : quotient(a, b)"),
    MAP(Xlog1py, "ff", "is_zero(a) ? 0.0 : a * log1p(b)"),
    MAP(Xlogy, "ff", "is_zero(a) ? 0.0 : a * logarithm(b)"),

    KERNEL(AddN, gl_add_n, "n*"),
    KERNEL(BiasAdd, gl_bias_add, "nn"),
    KERNEL(Bucketize, gl_bucketize, "n"),
    KERNEL(Cast, gl_cast, "a"),
    KERNEL(Fill, gl_fill, "ha"),
    KERNEL(Range, gl_range, "hhh"),
    KERNEL(Select, gl_select, "aaa"),

    COMBINE(All, gl_reduce, "ah", "a != 0 && b != 0"),
    COMBINE(Any, gl_reduce, "ah", "a != 0 || b != 0"),
    COMBINE(ArgMax, gl_arg_extreme, "ah", "b > a ? b : a"),
    COMBINE(ArgMin, gl_arg_extreme, "ah", "b < a ? b : a"),
    COMBINE(Cumprod, gl_scan, "nh", "a * b"),
    COMBINE(Cumsum, gl_scan, "nh", "a + b"),
    COMBINE(Max, gl_reduce, "ah", "larger(a, b)"),
    COMBINE(Min, gl_reduce, "ah", "smaller(a, b)"),
    COMBINE(Prod, gl_reduce, "nh", "a * b"),
    COMBINE(Sum, gl_reduce, "nh", "a + b"),
    KERNEL(EuclideanNorm, gl_euclidean_norm, "fh"),
    KERNEL(L2Loss, gl_l2_loss, "f"),
    KERNEL(LogSoftmax, gl_softmax, "f"),
    KERNEL(Mean, gl_mean, "nh"),
    KERNEL(Softmax, gl_softmax, "f"),

    KERNEL(BatchToSpace, gl_batch_to_space, "ah"),
    KERNEL(BatchToSpaceND, gl_batch_to_space, "ahh"),
    KERNEL(BroadcastTo, gl_tile, "ah"),
    KERNEL(DepthToSpace, gl_depth_blocks, "a"),
    KERNEL(Reverse, gl_reverse, "ah"),
    KERNEL(ReverseSequence, gl_reverse_sequence, "aa"),
    KERNEL(ReverseV2, gl_reverse, "ah"),
    KERNEL(Roll, gl_roll, "ahh"),
    KERNEL(SpaceToBatch, gl_space_to_batch, "ah"),
    KERNEL(SpaceToBatchND, gl_space_to_batch, "ahh"),
    KERNEL(SpaceToDepth, gl_depth_blocks, "a"),
    KERNEL(Tile, gl_tile, "ah"),
    KERNEL(Transpose, gl_transpose, "ah"),

    KERNEL(Concat, gl_concat, "hA*"),
    KERNEL(ConcatV2, gl_concat, "A*h"),
    KERNEL(MirrorPad, gl_pad, "ah"),
    KERNEL(Pack, gl_concat, "a*"),
    KERNEL(Pad, gl_pad, "ah"),
    KERNEL(PadV2, gl_pad, "aha"),
    KERNEL(Slice, gl_slice, "ahh"),
    KERNEL(Split, gl_split, "ha"),
    KERNEL(SplitV, gl_split, "ahh"),
    KERNEL(StridedSlice, gl_slice, "ahhh"),
    KERNEL(TensorListStack, gl_concat, "a*"), /* of the list's items */
    KERNEL(Unpack, gl_split, "a"),

    KERNEL(Gather, gl_gather, "aa"),
    KERNEL(GatherNd, gl_gather_nd, "aa"),
    KERNEL(GatherV2, gl_gather, "aah"),
    KERNEL(MatrixBandPart, gl_band_part, "ahh"),
    KERNEL(OneHot, gl_one_hot, "ahaa"),

    KERNEL(Conv1D, gl_convolution, "ff"),
    KERNEL(Conv2D, gl_convolution, "nn"),
    KERNEL(Conv2DBackpropInput, gl_convolution, "hnn"),
    KERNEL(Conv3D, gl_convolution, "ff"),
    KERNEL(Conv3DBackpropInputV2, gl_convolution, "hff"),
    KERNEL(DepthwiseConv2d, gl_convolution, "ff"),
    KERNEL(DepthwiseConv2dNative, gl_convolution, "ff"),
    KERNEL(DepthwiseConv2dNativeBackpropInput, gl_convolution, "hff"),
    KERNEL(FusedDepthwiseConv2dNative, gl_convolution, "f*"),
    KERNEL(FusedPadConv2D, gl_mirrored_convolution, "fhf"),
    KERNEL(FusedResizeAndPadConv2D, gl_mirrored_convolution, "fhhf"),
    KERNEL(_FusedConv2D, gl_convolution, "f*"),

    KERNEL(BatchMatMul, gl_matmul, "nn"),
    KERNEL(BatchMatMulV2, gl_matmul, "nn"),
    KERNEL(BatchMatMulV3, gl_matmul, "nn"),
    KERNEL(Einsum, gl_einsum, "n*"),
    KERNEL(MatMul, gl_matmul, "nn"),
    KERNEL(SparseMatMul, gl_matmul, "ff"),
    KERNEL(_FusedMatMul, gl_matmul, "f*"),

    KERNEL(AvgPool, gl_avg_pool, "f"),
    KERNEL(AvgPool3D, gl_avg_pool, "f"),
    KERNEL(Dilation2D, gl_dilation, "ff"),
    KERNEL(ExtractImagePatches, gl_extract_patches, "a"),
    KERNEL(ExtractVolumePatches, gl_extract_patches, "a"),
    KERNEL(MaxPool, gl_max_pool, "f"),
    KERNEL(MaxPool3D, gl_max_pool, "f"),
    KERNEL(MaxPoolV2, gl_max_pool, "fhh"),
    KERNEL(MaxPoolWithArgmax, gl_max_pool, "f"),

    KERNEL(BatchNormWithGlobalNormalization, gl_global_norm, "f*"),
    KERNEL(FusedBatchNorm, gl_batch_norm, "fffFF"),
    KERNEL(FusedBatchNormV2, gl_batch_norm, "fffFF"),
    KERNEL(FusedBatchNormV3, gl_batch_norm, "fffFF"),
    KERNEL(LRN, gl_lrn, "f"),

    KERNEL(CropAndResize, gl_crop_and_resize, "afah"),
    KERNEL(ImageProjectiveTransformV2, gl_projective_transform, "ffh"),
    KERNEL(ImageProjectiveTransformV3, gl_projective_transform, "ffhf"),
    KERNEL(ResizeArea, gl_resize, "ah"),
    KERNEL(ResizeBicubic, gl_resize, "ah"),
    KERNEL(ResizeBilinear, gl_resize, "ah"),
    KERNEL(ResizeNearestNeighbor, gl_resize, "ah"),
    KERNEL(ScaleAndTranslate, gl_scale_and_translate, "ahhh"),
};

const struct gl_op *gl_op(enum op op)
{
    return &table[op];
}

char gl_input_letter(const struct gl_op *row, int input_count, int index)
{
    const char *star = strchr(row->inputs, '*');

    if (!star || index < star - 1 - row->inputs)
        return row->inputs[index];

    int after = (int)strlen(star + 1) - (input_count - index);

    return after >= 0 ? star[1 + after] : star[-1];
}

const char *gl_formula(enum op op, enum dtype dtype)
{
    return dtype != DT_FLOAT && table[op].int_formula ? table[op].int_formula : table[op].formula;
}
