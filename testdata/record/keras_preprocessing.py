"""Keras layers that prepare text, categories, audio and images."""

from typing import Any

import numpy as np
import tensorflow as tf
from keras_recorder import FOLDER, Case, Net, deflate, is_wanted, main
from case_file import write_case

CORPUS = ["The cat sat, and the DOG sat.", "A dog's café: the end", "the cat"]
ENCODINGS = ("one_hot", "multi_hot", "count")


def adapted(layer: Any, data: Any) -> Any:
    layer.adapt(tf.constant(data))
    return layer


def text(n: Net) -> Any:
    x = n.text([["The CAT, a  dog's\tcafé ... bird"], [""], ["sat the sat"]])

    def vectorize(**settings: Any) -> Any:
        return adapted(n.layers.TextVectorization(**settings), CORPUS)(x)

    return [
        vectorize(output_sequence_length=4),
        vectorize(standardize="lower", ngrams=2, max_tokens=9),
        vectorize(standardize=None, output_mode="count", ngrams=(1, 3)),
        vectorize(standardize="strip_punctuation", output_mode="tf_idf"),
        vectorize(standardize=None, output_mode="multi_hot", max_tokens=16, pad_to_max_tokens=True),
    ]


def text_without_regex(n: Net) -> Any:
    """Its vocabularies are settings, so an .h5 file holds them too."""
    x, words = n.text(["né € a", "", "b a b"]), n.text([["a", "b", ""], ["b", "c", "a"], ["a"] * 3])
    blank = n.text([" ", "", ""])

    def layer(vocabulary: list[str], **settings: Any) -> Any:
        return n.layers.TextVectorization(vocabulary=vocabulary, standardize=None, **settings)

    return [
        layer(["a", "b"], output_mode="tf_idf", idf_weights=[0.5, 2.0])(x),
        layer(["", "[UNK]", "é", "€", " ", "a"], split="character")(x),
        layer(["a", "b"], split=None)(words),
        layer(["a", "b"], split=None, output_sequence_length=5)(words),
        layer(["a", "b"], split=None, output_mode="count")(words),
        layer(["a b", "b c"], split=None, ngrams=(2,))(words),
        layer(["a"], output_sequence_length=2)(blank),
        layer(["a"], output_mode="count")(blank),
    ]


def lookups(n: Net) -> Any:
    strings, integers = n.layers.StringLookup, n.layers.IntegerLookup
    words = n.text([["a", "zoo", "-"], ["", "b", "b"]])
    numbers, one = n.ids([[7, -5, 0], [12, 12, 100]]), n.ids([[7], [3]])
    seen = [["b", "", "a"], ["b", "c", "a"]]
    outputs = [
        adapted(strings(), seen)(words),
        adapted(strings(num_oov_indices=3, mask_token="-"), seen)(words),
        adapted(strings(output_mode="tf_idf", max_tokens=7, pad_to_max_tokens=True), seen)(words),
        strings(vocabulary=["a", "b"], mask_token="", output_mode="count")(words),
        strings(vocabulary=["[UNK]", "a"], output_mode="multi_hot")(words),
        strings(vocabulary=["a", "b", "c"], mask_token="", invert=True)(n.ids([[0, 1], [4, 9]])),
        adapted(integers(num_oov_indices=3, mask_token=0), [12, 7, 7])(numbers),
        integers(vocabulary=[7, 3], num_oov_indices=0)(one),
        integers(vocabulary=[70, -30, 50], oov_token=-9, invert=True)(one),
        [integers(vocabulary=[7, 12], output_mode=mode)(one) for mode in ENCODINGS],
    ]
    if n.version == 3:
        outputs.append(integers(vocabulary=[7], num_oov_indices=5, oov_method="farmhash")(numbers))
        outputs.append(integers(vocabulary=[7], mask_token=0, output_mode="one_hot")(numbers))
    return outputs


def categories(n: Net) -> Any:
    nn, words, ids = n.layers, n.text([["a"], [""]]), n.ids([[1, 0, 1], [2, 3, 0]])
    x, one = n.feed(np.array([[-1, 0.5, 0], [2, 7, 1.5]], np.float32)), n.ids([[-17], [40]])
    outputs = [
        nn.Hashing(7)(ids),
        nn.Hashing(5, mask_value=0, output_mode="count")(ids),
        nn.Hashing(4, mask_value="", output_mode="one_hot")(words),
        nn.HashedCrossing(11)((words, one)),
        nn.HashedCrossing(5, output_mode="one_hot")((one, one)),
        nn.Discretization([0.0, 1.5, 3.0])(x),
        nn.Discretization([0.0, 2.0], output_mode="count")(ids),
        adapted(nn.Discretization(num_bins=7), np.arange(-2, 8, 0.5, np.float32))(x),
        nn.CategoryEncoding(4, "count")(ids, count_weights=x),
    ]
    if n.version == 3:
        outputs.append(nn.CategoryEncoding(4)(n.ids([[[1, 0, 3], [2, 0, 3]]] * 2)))
        outputs.append(nn.Hashing(9)(x))
    return outputs


def adapted_space(n: Net, output_mode: str) -> tuple[Any, dict[str, np.ndarray]]:
    space = n.keras.utils.FeatureSpace
    data = {
        "a": np.array([[1.5], [-2]], np.float32),
        "b": np.array([[3.0], [8]], np.float32),
        "c": np.array([[4], [2]], np.int32 if n.version == 3 else np.int64),
        "d": np.array([["red"], ["green"]], object),
        "e": np.array([[0.5], [6]], np.float32),
    }
    kinds = {
        "e": "float_normalized",
        "d": "string_categorical",
        "a": "float",
        "b": space.float_discretized(num_bins=3),
        "c": "integer_categorical",
    }
    features = space(kinds, output_mode, crosses=[("c", "d")], crossing_dim=4)
    features.adapt(tf.data.Dataset.from_tensor_slices(data).batch(2))
    return features, data


def feature_space(n: Net) -> Any:
    features, data = adapted_space(n, "concat")
    n.inputs, n.feeds = [features.get_inputs()[key] for key in data], list(data.values())
    return n.layers.Dense(2)(features.get_encoded_features())


def record_lone_space(version: int, output_mode: str) -> None:
    """A FeatureSpace has a save() of its own, and is no model."""
    features, data = adapted_space(Net("space", version), output_mode)
    path = FOLDER / f"lone_feature_space_keras{version}.keras"
    features.save(path)
    deflate(path, Case(feature_space), features)
    results = features({key: tf.constant(value) for key, value in data.items()})
    names = "a_preprocessor b_one_hot c_one_hot d_one_hot e_preprocessor c_X_d_one_hot".split()
    outputs = (
        dict(zip(names, results.values(), strict=True))
        if output_mode == "dict"
        else {"concat": results}
    )
    write_case(FOLDER / f"{path.stem}_keras.case.json", path.name, data, outputs, ordered=True)


def audio(n: Net) -> Any:
    mel, stft = n.layers.MelSpectrogram, n.layers.STFTSpectrogram
    wave, stereo = n.feed(n.floats(21), [None]), n.f(9, 2)
    return [
        mel(16, 8, num_mel_bins=3, top_db=12.0, ref_power=2.0)(wave),
        mel(12, 5, 7, "hamming", 100, 2, 5.0, 40.0, power_to_db=False, mag_exp=1.0)(wave),
        mel(8, 9, window=None, num_mel_bins=2)(wave),
        [stft(mode, 4, 3)(stereo) for mode in "log magnitude psd real angle stft".split()],
        stft("imag", 4, padding="same", expand_dims=True)(stereo),
    ]


def resizing(n: Net) -> Any:
    nn, image = n.layers, n.f(7, 4, 1)
    any_size = n.feed(n.floats(4, 5, 1), [None, None, 1])
    outputs = [
        nn.Resizing(3, 5, "lanczos3")(image),
        [nn.CenterCrop(*size)(any_size) for size in [(2, 3)] + [(6, 3)] * (n.version == 2)],
    ]
    if n.version == 2:
        blurred = nn.Resizing(7, 4, "gaussian")(image)
        return [outputs, blurred, nn.Resizing(2, 3, "mitchellcubic")(image)]
    pixels = np.array([[[[0], [255], [9]], [[255], [0], [70]]]] * 2, np.uint8)
    ways = ("bilinear", "bicubic", "lanczos5")
    return [
        outputs,
        [nn.Resizing(3, 2, way, antialias=True)(image) for way in ways],
        nn.Resizing(3, 3, pad_to_aspect_ratio=True, fill_value=2.5)(image),
        nn.Resizing(4, 2, "nearest", pad_to_aspect_ratio=True)(any_size),
        nn.Resizing(2, 2, crop_to_aspect_ratio=True, antialias=True)(any_size),
        nn.Resizing(3, 2, "bicubic")(n.feed(pixels)),
        nn.RandomCrop(3, 3)(image),
        nn.AutoContrast((-1, 2))(image),
    ]


GRAPH_ONLY = {"layers": "--to graph"}

if is_wanted("lone_feature_space"):
    record_lone_space(2, "dict")
    record_lone_space(3, "concat")

main(
    {
        "text": Case(text, "2.keras 3.keras", {"fails_on": ["wasm"]}),
        "text_without_regex": Case(text_without_regex, "2.h5 3.h5"),
        "lookups": Case(lookups, "2.keras 3.keras"),
        "categories": Case(categories, keys={"fails_on": ["wasm"]}),
        "feature_space": Case(feature_space, "3.keras"),
        "audio": Case(audio, "3.keras", GRAPH_ONLY),
        "resizing": Case(resizing),
    }
)
