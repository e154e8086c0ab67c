"""Draws a layer's settings. Which ones it has is asked of Keras, not of tf2js's tables."""

import functools
import importlib
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from draft import Draft

BOOLS = (False, True)
SELDOM = (False,) * 7 + (True,)
# Those that keras.layers does not export.
MODULES = {
    "CuDNNGRU": "src.layers.rnn.cudnn_gru",
    "CuDNNLSTM": "src.layers.rnn.cudnn_lstm",
    "CustomScaleLayer": "src.applications.inception_resnet_v2",
    "GroupedQueryAttention": "src.layers.attention.grouped_query_attention",
    "LayerScale": "src.applications.convnext",
    "StochasticDepth": "src.applications.convnext",
    "SyncBatchNormalization": "layers.experimental",
}
# The relative rounding error of each dtype policy.
POLICIES = {
    "float64": 0,
    "float16": 2**-11,
    "mixed_float16": 2**-11,
    "bfloat16": 2**-8,
    "mixed_bfloat16": 2**-8,
}


@dataclass
class Site:
    """A layer's class name, and the shape of its input."""

    d: Draft
    name: str
    shape: Sequence[int | None]

    def axis(self) -> int:
        rank = len(self.shape)
        return self.d.pick(-1, self.d.rng.randrange(1, rank) - self.d.pick(0, rank))

    def inner_axes(self, stop: int) -> list[int]:
        return self.d.rng.sample(range(1, stop), self.d.rng.randint(1, stop - 1))

    def axes(self) -> Any:
        rank = len(self.shape)
        several = [k - self.d.pick(0, rank) for k in self.inner_axes(rank)]
        return self.d.pick(self.axis(), several, tuple(sorted(several)))

    def sizes(self, *choices: int) -> Any:
        """Returns one size, or one for each spatial axis."""
        each = tuple(self.d.pick(*choices) for _ in range(spatial_rank(self.name)))
        return self.d.pick(each[0], each)

    def margins(self, *choices: int) -> Any:
        pairs = [tuple(self.d.rng.choices(choices, k=2)) for _ in range(spatial_rank(self.name))]
        return self.d.pick(self.sizes(*choices), tuple(pairs) if len(pairs) > 1 else pairs[0])

    def per_channel(self, low: float, high: float) -> Any:
        values = self.d.arrays.uniform(low, high, self.shape[-1] or 1).round(2)
        return self.d.pick(values[0].item(), 1, 2, values.tolist(), values)


def spatial_rank(name: str) -> int:
    found = re.search(r"(\d)D", name)
    return int(found[1]) if found else 0


def activation(site: Site) -> Any:
    d = site.d
    unusable = "^_|^get$|serialize|threshold"
    names = [name for name in dir(d.keras.activations) if not re.search(unusable, name)]
    name = d.pick(*names, *["relu", "tanh", "sigmoid", "linear"] * 3)
    if d.chance(0.8):
        return name
    library = d.keras.ops if d.version == 3 else importlib.import_module("tensorflow").nn
    layer = make(d, d.pick("ReLU", "LeakyReLU", "ELU", "Softmax"), site.shape)
    return d.pick(getattr(d.keras.activations, name), getattr(library, name, None), layer)


def target_shape(site: Site) -> Any:
    sizes = [size or -1 for size in site.shape[1:]] + [1] * site.d.pick(0, 1)
    site.d.rng.shuffle(sizes)
    return site.d.pick(tuple(sizes), (-1,), (-1, *sizes[1:]), (*sizes[:-2], -1))


# By a parameter's name, or by "PATTERN.name" for the classes that match. The first match wins.
CHOICES: dict[str, Sequence[Any] | Callable[[Site], Any]] = {
    "Adaptive.output_size": lambda s: s.sizes(1, 2, 3),
    "Conv1D$.padding": ("valid", "same", "causal"),
    "Zero.padding": lambda s: s.margins(0, 1, 2),
    "GroupNorm.groups": (1, 2, -1, 3),
    "(Layer|RMS|Unit)Norm.axis": Site.axes,
    "^Normalization.axis": lambda s: s.d.pick(-1, None, s.axes()),
    "BatchNorm.axis": lambda s: s.axes() if s.d.version == 2 and s.d.chance(0.3) else s.axis(),
    "Softmax.axis": lambda s: s.d.pick(s.axis(), s.axes()),
    "Normalization.scale": BOOLS,
    "Rescaling.scale offset": lambda s: s.per_channel(-2, 2),
    "Erasing.scale": ((0.1, 0.3),),
    "Hashing.mask_value": (None, 0, 2),
    "Discretization.epsilon": (0.01, 0.1),
    "Posterization.factor": (4, (2, 6)),
    "STFT.mode": ("log", "magnitude", "psd", "real", "imag", "angle", "stft"),
    "Resizing.interpolation": (
        *("bilinear", "nearest", "bicubic") * 2,
        *("area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"),
    ),
    "UpSampling.interpolation": ("bilinear", "nearest", "bicubic", "lanczos3", "area"),
    "Resizing.fill_mode": ("constant",),
    "Spectrogram.window": ("hann", "hamming", "hann", "hamming", "blackman", None),
    "MultiHead.output_shape": (None, 3, (2,), (2, 2)),
    "String.mask_token": (None, "", "-"),
    "String.oov_token": ("[UNK]", "?"),
    "Text.output_mode": ("int", "int", "multi_hot", "count", "tf_idf"),
    "Lookup.output_mode": ("int", "one_hot", "multi_hot", "count", "tf_idf"),
    "activation recurrent_activation": activation,
    "axis": Site.axis,
    "kernel_size pool_size size": lambda s: s.sizes(1, 2, 2, 3),
    "strides dilation_rate": lambda s: s.sizes(1, 1, 2, 2, 3),
    "output_padding cropping": lambda s: (s.margins if "Crop" in s.name else s.sizes)(0, 0, 1),
    "padding": ("valid", "same", "same"),
    "data_format": ("channels_last", "channels_first"),
    "groups depth_multiplier power_iterations implementation num_key_value_heads": (1, 2),
    "units filters output_dim n key_dim value_dim head_dim num_heads": (1, 2, 2, 3, 4),
    "num_query_heads": (2, 4),
    "height width": (1, 2, 3, 4, 5, 7),
    "input_dim num_tokens num_bins": (4, 5, 7),
    "target_shape": target_shape,
    "dims": lambda s: s.d.rng.sample(range(1, len(s.shape)), len(s.shape) - 1),
    "shared_axes": lambda s: s.d.pick(1, s.inner_axes(len(s.shape))),
    "attention_axes": lambda s: s.d.pick(1, -2, tuple(s.inner_axes(len(s.shape) - 1))),
    "projection_dim": lambda s: s.shape[-1],
    "epsilon": (0, 1e-5, 0.1, 1),
    "alpha negative_slope theta": (0, 0.2, 1, 1.5),
    "threshold": (0, 0.5, 1),
    "max_value logit_soft_cap": (None, 0, 1.5, 6),
    "mask_value fill_value": (0, 0.0, 1, -1.5),
    "rate stddev dropout recurrent_dropout drop_path_rate l1 l2": (0, 0.0, 0.3),
    "momentum renorm_momentum init_values scale sigma": (0.5, 0.9),
    "factor x_factor y_factor height_factor width_factor addition_factor threshold_factor": (0.2,),
    "brightness_factor contrast_factor saturation_factor hue_factor": (None, 0.2),
    "num_chains chain_depth num_ops sliding_window": (1, 2, 3),
    "value_range": ((0, 255), (0, 1), (-1, 1)),
    "bins": (256, 16),
    "clip_limit": (2.0, 4.0),
    "tile_grid_size": ((2, 2),),
    "mode": ("horizontal", "vertical", "horizontal_and_vertical"),
    "interpolation": ("bilinear", "nearest"),
    "fill_mode": ("reflect", "constant", "wrap", "nearest"),
    "score_mode": ("dot", "concat"),
    "merge_mode": ("concat", "sum", "mul", "ave", None),
    "use_cudnn": ("auto", False),
    "seed": (None, 7),
    "noise_shape": lambda s: s.d.pick(None, (None, *[1] * (len(s.shape) - 1))),
    "renorm_clipping": (None, {"rmax": 3, "rmin": 0.3, "dmax": 5}),
    "lora_rank": (None, 1, 2),
    "lora_alpha": (None, 1, 3),
    "reverse_dtype": (None, "float32"),
    "output_mode": ("int", "one_hot", "multi_hot", "count"),
    "max_tokens": (None, 7, 12),
    "num_oov_indices": (0, 1, 2, 3),
    "mask_token": (None, 0, 3),
    "oov_token": (-1, 99),
    "oov_method": ("floormod", "farmhash"),
    "salt": (None, None, 5, (3, 4)),
    "vocabulary_dtype": ("int64", "int32"),
    "encoding": ("utf-8",),
    "standardize": (None, None, "lower", "strip_punctuation", "lower_and_strip_punctuation"),
    "split": (None, "whitespace", "character"),
    "ngrams": (None, 1, 2, 3, (2,), (1, 3)),
    "output_sequence_length": (None, 1, 3, 9),
    "fft_length": (8, 16, 12),
    "frame_length sequence_length": (4, 5, 8),
    "frame_step sequence_stride num_mel_bins": (2, 3, 4),
    "sampling_rate": (8000, 22050),
    "min_freq": (0, 100.0),
    "max_freq": (None, 3000.0),
    "top_db": (10.0, 80),
    "mag_exp ref_power": (1, 2.0, 0.5),
    "min_power": (1e-5, 0.5),
    "scaling": ("density", "spectrum", None),
    """use_bias center unit_forget_bias reset_after return_sequences return_state go_backwards
    unroll zero_output_for_mask keepdims normalize use_scale use_gate mask_zero invert antialias
    crop_to_aspect_ratio pad_to_aspect_ratio pad_to_max_tokens power_to_db periodic expand_dims
    all_ops rms_scaling renorm tie_weights trainable""": BOOLS,
    "sparse ragged stateful time_major synchronized flash_attention fused": SELDOM,
    "autocast": (True, True, False),
    ".*_initializer": ("he_normal", "ones"),
    ".*_regularizer": ("l1", "l2"),
    ".*_constraint": ("non_neg", "max_norm"),
}
# What classes take from **kwargs, by the class's name and the version.
KEYWORDS = {
    "LayerNormalization3": "rms_scaling",
    "BatchNormalization2": "renorm fused",
    "(SimpleRNN|GRU|LSTM|ConvLSTM..)[23]|RNN2": "zero_output_for_mask",
    "(GRU|LSTM)(Cell)?[23]": "implementation",
    "(Additive)?Attention2": "dropout",
    "GlobalAveragePooling1D2": "keepdims",
    ".*": "trainable",
}
# Only a generator can choose these, or they follow from others.
SUPPLIED = set(
    """self name dtype dynamic layer layers backward_layer cell cells weights equation output_shape
    bias_axes axes mean variance vocabulary idf_weights bin_boundaries input_length
    quantization_config gptq_unpacked_column_size""".split()
)
# The parameters that were met and that have no choices, as "Class.parameter".
UNKNOWN: set[str] = set()


@functools.cache
def choices_for(name: str, parameter: str) -> Sequence[Any] | Callable[[Site], Any] | None:
    for key, choices in CHOICES.items():
        pattern, _, parameters = ("", "", key) if key.startswith(".") else key.rpartition(".")
        if re.search(pattern, name) and re.fullmatch("|".join(parameters.split()), parameter):
            return choices
    return None


def find_class(d: Draft, name: str) -> Any:
    """Returns None if this version has no such layer."""
    try:
        module = importlib.import_module(f"{d.keras.__name__}.{MODULES.get(name, 'layers')}")
    except ImportError:
        return None
    return getattr(module, name, None)


def parameters_of(d: Draft, name: str) -> dict[str, bool]:
    """Maps each of the constructor's parameters to whether it is required."""
    signature = inspect.signature(find_class(d, name).__init__)
    named = [p for p in signature.parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
    hidden = [words for key, words in KEYWORDS.items() if re.fullmatch(key, f"{name}{d.version}")]
    optional = dict.fromkeys(" ".join(hidden).split(), False)
    return optional | {p.name: p.default is p.empty for p in named}


def draw(d: Draft, name: str, shape: Sequence[int | None], required: str = "") -> dict[str, Any]:
    """Returns the settings that are required or are named so, and some of the others."""
    settings, share = {}, d.pick(0.15, 0.35, 0.6)
    for parameter, is_required in parameters_of(d, name).items():
        choices = choices_for(name, parameter)
        if choices is None and parameter not in SUPPLIED:
            UNKNOWN.add(f"{name}.{parameter}")
        is_for_training = parameter.endswith(("_initializer", "_regularizer", "_constraint"))
        is_drawn = d.chance(0.03 if is_for_training else share)
        if choices and (is_required or is_drawn or parameter in required.split()):
            site = Site(d, name, shape)
            settings[parameter] = choices(site) if callable(choices) else d.pick(*choices)
    if "strides" in settings and "dilation_rate" in settings and d.chance(0.9):
        del settings[d.pick("strides", "dilation_rate")]
    return settings


def construct(d: Draft, name: str, settings: dict[str, Any]) -> Any:
    layer = find_class(d, name)(**settings)
    d.note(layer, settings)
    return layer


def make(d: Draft, name: str, shape: Sequence[int | None], **fixed: Any) -> Any:
    """Returns a layer with random settings besides the fixed ones, and at times a dtype policy."""
    settings = draw(d, name, shape) | fixed
    if d.chance(0.05):
        settings["dtype"] = d.pick(*POLICIES)
        d.rounding = max(d.rounding, POLICIES[settings["dtype"]])
    return construct(d, name, settings)
