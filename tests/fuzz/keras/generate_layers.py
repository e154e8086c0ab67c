"""Generators for the layers that compute with numbers."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from draft import ANY_DTYPE, BATCH, FLOATS, NUMBERS, Draft, Shape, dtype_of, generates
from settings import BOOLS, Site, construct, draw, find_class, make, spatial_rank


def in_ranks(patterns: str, ranks: str = "123") -> str:
    return " ".join(pattern.replace("#", f"{k}D") for pattern in patterns.split() for k in ranks)


ANY_RANK = (2, 3, 3, 4)
RECURRENT = "SimpleRNN GRU LSTM"
MERGES = "Add Subtract Multiply Average Maximum Minimum Concatenate"
# Those with one input, whose settings are all drawn: names, the input's ranks, and versions.
SIMPLE: list[tuple[str, Sequence[int], Sequence[int]]] = [
    (
        """Dense Masking Identity ActivityRegularization Dropout AlphaDropout GaussianDropout
        GaussianNoise StochasticDepth LayerScale Activation ReLU LeakyReLU ELU PReLU Softmax
        BatchNormalization LayerNormalization GroupNormalization UnitNormalization Reshape Flatten
        Permute Rescaling""",
        ANY_RANK,
        (2, 3),
    ),
    ("ThresholdedReLU SyncBatchNormalization", ANY_RANK, [2]),
    ("RMSNormalization", ANY_RANK, [3]),
    ("RepeatVector", [2], (2, 3)),
    (
        """Resizing CenterCrop RandomCrop RandomBrightness RandomContrast RandomFlip RandomRotation
        RandomTranslation RandomZoom""",
        (4,) * 9 + (3,),
        (2, 3),
    ),
    ("RandomHeight RandomWidth", [4], [2]),
    (
        """AugMix AutoContrast ContrastLimitedAdaptiveHistogramEqualization CutMix
        MixUp RandAugment RandomColorDegeneration RandomColorJitter RandomElasticTransform
        RandomErasing RandomGaussianBlur RandomGrayscale RandomHue RandomInvert RandomPerspective
        RandomPosterization RandomSaturation RandomSharpness RandomShear Solarization""",
        [4],
        [3],
    ),
    *(
        (in_ranks(patterns, str(rank)), [rank + 2], versions)
        for rank in (1, 2, 3)
        for patterns, versions in [
            ("Conv# Conv#Transpose MaxPooling# AveragePooling# GlobalMaxPooling#", (2, 3)),
            ("GlobalAveragePooling# ZeroPadding# Cropping# UpSampling# SpatialDropout#", (2, 3)),
            ("AdaptiveMaxPooling# AdaptiveAveragePooling#", (3,)),
            ("DepthwiseConv# SeparableConv#" * (rank < 3), (2, 3)),
            ("LocallyConnected#" * (rank < 3), (2,)),
        ]
    ),
]
RANKS = {name: ranks for names, ranks, _ in SIMPLE for name in names.split()}


# Inputs


def fresh(d: Draft, rank: int, dtypes: Sequence[str] = FLOATS) -> Any:
    """Adds an input that is large enough for windows. Some of its sizes may be unknown."""
    sizes = [d.pick(2, 3, 4, 4, 5, 6, 7 if rank < 5 else 3) for _ in range(rank - 2)]
    sizes.append(d.pick(1, 2, 3, 3, 4))
    value = d.values([BATCH, *sizes], d.pick(*dtypes))
    if d.chance(0.25):
        return d.feed(value, [*(d.pick(None, None, size) for size in sizes[:-1]), sizes[-1]])
    return d.feed(value)


def padded(d: Draft, shape: Sequence[int]) -> Any:
    """Returns a tensor with a mask over all but its last axis, from Embedding or Masking."""
    kept = d.arrays.random((BATCH, *shape[:-1])) < 0.6
    if d.chance(0.4):
        kept = np.sort(kept)[..., :: d.pick(1, -1)]
    if d.chance(0.9):
        kept[..., d.pick(0, -1)] = True
    known = [None, *shape[1:]] if len(shape) > 1 and d.chance(0.2) else shape
    d.has_mask = True
    if len(shape) > 1 and d.chance(0.5):
        ids = d.arrays.integers(1, 4, kept.shape) * kept
        x = d.feed(ids.astype(d.pick("int32", "int64", "float32")), known[:-1])
        return d.call(d.layers.Embedding(4, shape[-1], mask_zero=True), x)
    filler = d.pick(0.0, 0.0, -1.0)
    value = np.where(kept[..., None], d.values([BATCH, *shape]), np.float32(filler))
    return d.call(d.layers.Masking(filler), d.feed(value, known))


def source(d: Draft, ranks: Sequence[int]) -> Any:
    """Returns an earlier tensor, a masked one or an input, which at times is not of floats."""
    rank = d.pick(*ranks)
    x = d.reuse(lambda x: len(x.shape) in ranks and x.shape[0] is None and is_float(x))
    if x is not None:
        return x
    if d.chance(0.5 if rank == 3 else 0.1):
        return padded(d, [d.pick(2, 3, 4) for _ in range(rank - 1)])
    return fresh(d, rank, d.pick(*[FLOATS] * 5, ANY_DTYPE))


def is_float(x: Any) -> bool:
    return dtype_of(x) in ("float32", "float64")


def alike(d: Draft, shape: Shape) -> Any:
    """Returns a float tensor of this shape, which leaves out the batch. It may have a mask."""
    sizes = [size or 1 for size in shape]
    return padded(d, sizes) if d.has_mask and d.chance(0.5) else d.shaped(sizes)


def flags(d: Draft, shape: Shape) -> Any:
    """Adds an input to serve as a mask."""
    value = d.arrays.random((BATCH, *(size or 1 for size in shape))) < 0.7
    value[..., 0] |= d.chance(0.8)
    d.has_mask = True
    return d.feed(value.astype(d.pick("bool", "bool", "bool", "float32", "int32")))


# Calls


def with_masks_shown(d: Draft, result: Any) -> list[Any]:
    """Adds layers whose results show what mask each sequence has."""
    results = list(tf.nest.flatten(result))
    for x in results[:3]:
        if d.has_mask and len(x.shape) == 3 and x.shape[-1] and is_float(x) and d.chance(0.7):
            probe = d.layers.SimpleRNN(1) if d.chance(0.2) else d.layers.GlobalAveragePooling1D()
            results.append(d.call(probe, x))
    return results


def invoke(d: Draft, layer: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls a layer, at times with `training`, or with a mask if its call() takes one."""
    parameters = inspect.signature(layer.call).parameters
    if "training" in parameters and d.chance(0.2):
        kwargs["training"] = d.pick(False, False, None, True)
    if "mask" in parameters and hasattr(x, "shape") and all(x.shape[1:]) and d.chance(0.15):
        shape = x.shape[1:] if type(layer).__name__ == "Softmax" else x.shape[1:-1][:1]
        kwargs.setdefault("mask", flags(d, shape) if d.chance(0.9) else None)
    return d.call(layer, x, *args, **kwargs)


def apply(d: Draft, layer: Any, x: Any, *args: Any, **kwargs: Any) -> list[Any]:
    """As invoke, but the layer may be quantized, or shared with a second call."""
    results = [invoke(d, layer, x, *args, **kwargs)]
    takes_floats = hasattr(x, "shape") and is_float(x) and not hasattr(layer, "mask_zero")
    if takes_floats and all(x.shape[1:]) and d.chance(0.15):
        again = tf.nest.flatten(results)[0]
        if list(again.shape) != list(x.shape) or d.chance(0.5):
            again = alike(d, x.shape[1:])
        results.append(invoke(d, layer, again, *args, **kwargs))
    if hasattr(layer, "_int8_build") and type(layer).__name__ in QUANTIZABLE and d.chance(0.25):
        mode = d.pick("int8", "int8", "int4", "int4", "float8")
        d.log.append(f"{layer.name}.quantize({mode!r})")
        layer.quantize(mode)
    return with_masks_shown(d, results)


QUANTIZABLE = ("Dense", "EinsumDense", "Embedding", "ReversibleEmbedding")


def fitting(d: Draft, shape: Shape) -> Any:
    """Returns a layer with one input and one output, for an input of this shape."""
    if len(shape) == 3 and d.chance(0.3):
        return recurrent_layer(d, shape, return_state=False, return_sequences=d.chance(0.7))
    if len(shape) > 2 and d.chance(0.1):
        return make(d, "TimeDistributed", shape, layer=fitting(d, [None, *shape[2:]]))
    names = [name for name, ranks in RANKS.items() if len(shape) == ranks[0] or ranks is ANY_RANK]
    names = [name for name in names if find_class(d, name)]
    common = ["Dense", "Dense", "Activation", "BatchNormalization", "Dropout", "Masking"]
    return make(d, d.pick(*(common if d.chance(0.3) else names)), shape)


# Generators


def simple(d: Draft, name: str) -> Any:
    x = source(d, RANKS[name])
    return apply(d, make(d, name, x.shape), x)


for names, _, versions in SIMPLE:
    generates(names, versions)(simple)


@generates("Equalization", [3])
def equalization(d: Draft, name: str) -> Any:
    """Called on a symbolic tensor, it returns that very tensor, which breaks the model."""
    x = source(d, [4])
    return d.call(d.layers.Pipeline([make(d, name, x.shape)]), x)


@generates("Embedding", turns=2)
@generates("ReversibleEmbedding", [3])
def embedding(d: Draft, name: str) -> Any:
    shape = [d.pick(1, 3, 4) for _ in range(d.pick(0, 1, 1, 1, 2))]
    x = d.ids(shape, 0, 4, d.pick(*NUMBERS))
    more = d.some(input_length=[shape[0]]) if d.version == 2 and len(shape) == 1 else {}
    layer = make(d, name, x.shape, **more)
    d.has_mask |= layer.mask_zero
    results = apply(d, layer, x)
    if name == "ReversibleEmbedding":
        results.append(d.call(layer, results[0], reverse=True))
    return results


@generates("EinsumDense", turns=2)
def einsum_dense(d: Draft, name: str) -> Any:
    equation, output_shape, biases = d.pick(
        ("ab,bc->ac", 3, "c"),
        ("abc,cd->abd", (None, 2), "d"),
        ("abc,cde->abde", (None, 2, 3), "d e de ed"),
        ("abcd,cde->abe", (None, 2), "e"),
        ("abc,dc->adb", (2, None), "d"),
        ("abc,bcd->abd", (4, 2), "b bd"),
        ("...x,xy->...y", 4, "y"),
        ("ab...,bc->ac...", 2, "c"),
    )
    rank = equation.index(",")
    x = alike(d, [4, 3, 2][: rank - 1]) if "." not in equation else source(d, ANY_RANK)
    fixed = {"equation": equation, "output_shape": output_shape}
    return apply(d, make(d, name, x.shape, bias_axes=d.pick(None, *biases.split()), **fixed), x)


@generates("Normalization", turns=2)
def normalization(d: Draft, name: str) -> Any:
    x = d.tensor(d.pick(FLOATS, NUMBERS))
    settings = draw(d, name, x.shape)
    if d.chance(0.5):
        site = Site(d, name, x.shape)
        settings |= {"mean": site.per_channel(-1, 1), "variance": site.per_channel(0, 2)}
    layer = construct(d, name, settings)
    if "mean" not in settings:
        d.adapt(layer, d.values([6, *x.shape[1:]]))
    return apply(d, layer, x)


@generates(MERGES, turns=2)
def merge(d: Draft, name: str) -> Any:
    x = source(d, ANY_RANK)
    layer, inputs = make(d, name, x.shape), [x]
    for _ in range(1 if name == "Subtract" else d.pick(1, 1, 2)):
        shape = list(x.shape)
        if name == "Concatenate":
            shape[layer.axis] = d.pick(1, 2, shape[layer.axis])
        elif d.chance(0.3):
            shape = [None, *(d.pick(size, 1) for size in shape[d.pick(1, 1, 2) :])]
        other = d.shaped(shape[1:], [dtype_of(x)]) if not is_float(x) else alike(d, shape[1:])
        inputs.append(other if all(x.shape[1:]) and d.chance(0.9) else x)
    d.rng.shuffle(inputs)
    return apply(d, layer, d.pick(list, list, tuple)(inputs))


@generates("CustomScaleLayer")
def scaled_sum(d: Draft, name: str) -> Any:
    x = d.tensor()
    return apply(d, make(d, name, x.shape), [x, alike(d, x.shape[1:])])


@generates("Dot", turns=2)
def dot(d: Draft, name: str) -> Any:
    x = d.tensor()
    shape = [None, *(d.pick(2, 3) for _ in range(d.pick(1, 2, 2, 3)))]
    axes = (Site(d, name, x.shape).axis(), Site(d, name, shape).axis())
    shape[axes[1]] = x.shape[axes[0]]
    given = d.pick(axes, list(axes), axes[0] if axes[0] == axes[1] else axes)
    return apply(d, make(d, name, x.shape, axes=given), [x, alike(d, shape[1:])])


@generates("Attention AdditiveAttention", turns=3)
def attention(d: Draft, name: str) -> Any:
    query = d.pick(padded, alike)(d, [d.pick(2, 3), d.pick(1, 2, 3)])
    steps, width = d.pick(query.shape[1] or 3, 4), query.shape[2]
    inputs = [query, d.pick(query, None)] + [None] * d.pick(0, 1)
    if inputs[1] is query:
        inputs = [query] * len(inputs)
    inputs = [alike(d, [steps, width]) if x is None else x for x in inputs]
    more = d.some(return_attention_scores=BOOLS, use_causal_mask=BOOLS)
    if d.chance(0.3):
        more["mask"] = [flags(d, x.shape[1:2]) if d.chance(0.7) else None for x in inputs[:2]]
    return apply(d, make(d, name, query.shape), inputs, **more)


@generates("MultiHeadAttention", turns=5)
@generates("GroupedQueryAttention", [3], turns=3)
def multi_head(d: Draft, name: str) -> Any:
    query = source(d, (3, 3, 3, 4) if name == "MultiHeadAttention" else [3])
    value = query if d.chance(0.5) else alike(d, [d.pick(2, 4), *query.shape[2:-1], d.pick(2, 3)])
    layer = make(d, name, query.shape)
    more = d.some(return_attention_scores=BOOLS, use_causal_mask=BOOLS)
    if d.chance(0.3):
        more["key"] = alike(d, [*value.shape[1:-1], 2])
    rows, columns = query.shape[1], value.shape[1]
    masks = {"attention_mask": d.pick([rows, columns], [1, columns], [1, rows, columns])}
    if d.version == 3:
        masks |= {"query_mask": [rows], "value_mask": [columns], "key_mask": [columns]}
    more |= {key: flags(d, shape) for key, shape in masks.items() if d.chance(0.2)}
    if d.chance(0.2):
        return with_masks_shown(d, d.call(layer, query=query, value=value, **more))
    return apply(d, layer, query, value=value, **more)


def cell(d: Draft, name: str, shape: Shape) -> Any:
    if name != "StackedRNNCells":
        return make(d, name, shape)
    cells = [cell(d, d.pick(*RECURRENT.split()) + "Cell", shape) for _ in range(d.pick(1, 2, 3))]
    return d.pick(cells, make(d, name, shape, cells=cells))


def recurrent_layer(d: Draft, shape: Shape, name: str = "", **fixed: Any) -> Any:
    name = name or d.pick(*RECURRENT.split() * 2, "RNN", "Bidirectional", "Bidirectional")
    if name == "Bidirectional":
        kinds = [f"ConvLSTM{len(shape) - 3}D"] if len(shape) > 3 else [*RECURRENT.split(), "RNN"]
        forward = recurrent_layer(d, shape, d.pick(*kinds), **fixed)
        more: dict[str, Any] = {"merge_mode": d.pick("concat", "sum")} if fixed else {}
        if d.chance(0.3):
            same = {key: getattr(forward, key) for key in ("return_sequences", "return_state")}
            same["go_backwards"] = not forward.go_backwards
            more["backward_layer"] = recurrent_layer(d, shape, d.pick(*kinds), **same)
        return make(d, name, shape, layer=forward, **more)
    if name == "RNN":
        name = d.pick(*RECURRENT.split()) + "Cell" if d.chance(0.6) else "StackedRNNCells"
    if "Cell" in name:
        return make(d, "RNN", shape, cell=cell(d, name, shape), **fixed)
    return make(d, name, shape, **fixed)


def state_sizes(layer: Any) -> list[int]:
    if hasattr(layer, "forward_layer"):
        return state_sizes(layer.forward_layer) + state_sizes(layer.backward_layer)
    return list(tf.nest.flatten(layer.cell.state_size))


@generates(f"{RECURRENT} RNN", turns=3)
@generates("Bidirectional", turns=6)
@generates("SimpleRNNCell GRUCell LSTMCell StackedRNNCells")
def recurrent(d: Draft, name: str) -> Any:
    x = source(d, [3])
    layer = recurrent_layer(d, x.shape, name)
    if d.chance(0.7):
        return apply(d, layer, x)
    states = [d.shaped([size]) for size in state_sizes(layer)]
    if d.version == 2 and d.chance(0.3):
        return apply(d, layer, [x, *states])
    return apply(d, layer, x, initial_state=d.pick(states, states[0] if not states[1:] else states))


@generates(in_ranks("ConvLSTM#"))
def conv_lstm(d: Draft, name: str) -> Any:
    shape = [d.pick(2, 3), *(d.pick(3, 4) for _ in range(spatial_rank(name))), d.pick(1, 3)]
    x = d.input(shape)
    layer = recurrent_layer(d, x.shape, d.pick(name, name, name, "Bidirectional"))
    more = {"mask": flags(d, shape[:1])} if d.chance(0.2) else {}
    results = apply(d, layer, x, **more)
    if getattr(layer, "return_state", False) and d.chance(0.5):
        results += apply(d, layer, d.input(shape), initial_state=results[1:3])
    return results


def without_gpu(d: Draft, layer: Any) -> Callable[[Any, Any], Any]:
    """Stands in for cuDNN: the plain layer, with the weights as Keras converts them on loading."""
    loading = importlib.import_module("tf_keras.src.saving.legacy.hdf5_format")

    def process_batch(inputs: Any, states: Any) -> Any:
        plain = getattr(d.layers, type(layer).__name__.removeprefix("CuDNN"))
        twin = plain(layer.units, return_sequences=layer.return_sequences, return_state=True)
        if tf.executing_eagerly():
            twin.build(inputs.shape)
            twin.set_weights(loading.preprocess_weights_for_loading(twin, layer.get_weights()))
        output, *final = twin(inputs, initial_state=states)
        return output, final

    return process_batch


@generates("CuDNNGRU CuDNNLSTM", [2])
def cudnn(d: Draft, name: str) -> Any:
    x = d.input([d.pick(1, 3), d.pick(1, 2, 3)])
    layer = construct(d, name, draw(d, name, x.shape))
    layer._process_batch = without_gpu(d, layer)
    return apply(d, layer, x)


@generates("TimeDistributed", turns=4)
def time_distributed(d: Draft, name: str) -> Any:
    x = source(d, (3, 3, 4, 4, 5))
    return apply(d, make(d, name, x.shape, layer=fitting(d, [None, *x.shape[2:]])), x)


@generates("SpectralNormalization")
def spectral_normalization(d: Draft, name: str) -> Any:
    inner = d.pick("Dense", "Conv1D", "Conv2D", "Conv2DTranspose", "Embedding")
    x = d.ids([3], 0, 4) if inner == "Embedding" else source(d, RANKS[inner])
    return apply(d, make(d, name, x.shape, layer=make(d, inner, x.shape)), x)


@generates("MelSpectrogram STFTSpectrogram", [3], turns=2)
def spectrogram(d: Draft, name: str) -> Any:
    shape = [d.pick(16, 21)] + [d.pick(1, 2)] * (name == "STFTSpectrogram")
    x = d.feed(d.values([BATCH, *shape]), [d.pick(None, shape[0]), *shape[1:]])
    small = "frame_length" if shape[1:] else "fft_length sequence_stride num_mel_bins"
    return apply(d, construct(d, name, draw(d, name, x.shape, small)), x)
