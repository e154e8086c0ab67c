// Traps on which TF.js throws although `tf2js check` says "gives wrong results", as "CASE OP": back ends.
// An entry that no longer holds fails its test.
export const MISJUDGED = {
  // TF.js always throws here, so the predicate names the wrong kind.
  'elementwise/rank-7 AddV2': ['webgl'],
  'index/bad-indices-ignored GatherNd': ['cpu'],
  'index/bad-indices-ignored ScatterNd': ['cpu'],
  'layout/seven-axes Transpose': ['webgl'],
  'nn/conv-fused-batch-norm _FusedConv2D': ['cpu', 'wasm', 'webgl'],
  'nn/conv-fused-single-bias _FusedConv2D': ['wasm'],
  'nn/conv-fused-three-steps _FusedConv2D': ['cpu', 'wasm', 'webgl'],
  'nn/conv-nchw-strided Conv2D': ['wasm'],
  'reduce/empty-axis Max': ['webgl'],
  'reduce/empty-axis Sum': ['webgl'],
  'reduce/scan-negative-axis Cumsum': ['wasm', 'webgl'],

  // The node has a fault of each kind. A verdict keeps the worse one, but TF.js throws first.
  'matmul/einsum-capitals Einsum': ['wasm'],
  'nn/batch-norm-training FusedBatchNormV3': ['cpu', 'wasm', 'webgl'],
  'string/patterns-refused StaticRegexReplace': ['cpu'],

  // The kind depends on the shapes, on what uses the result, or on where a stray wasm access lands.
  'control/list-pop TensorListPopBack': ['cpu', 'wasm', 'webgl'],
  'index/band-parts MatrixBandPart': ['wasm'],
  'index/gather-batches GatherV2': ['wasm'],
  'index/one-hot-floats OneHot': ['wasm'],
  'layout/slice-backwards StridedSlice': ['cpu', 'wasm', 'webgl'],
  'layout/slice-index-and-stride StridedSlice': ['cpu', 'webgl'],
  'matmul/broadcast BatchMatMulV2': ['webgl'],
};
