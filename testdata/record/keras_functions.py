"""Functions between a model's layers: their arguments, dtypes and masks."""

import importlib
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras_recorder import Case, Net, main

ops = keras.ops


def pixels(n: Net, dtype: str = "uint8") -> Any:
    return n.feed(np.array([[0, 7, 128, 250], [255, 100, 3, 200]]).astype(dtype))


def promotion(n: Net) -> Any:
    """A literal's kind decides the dtype, even where its value is whole."""
    ids, x = n.ids([[1, -4, 0, 3], [2, 2, 5, -1]]), n.f(4)
    if n.version == 2:
        return [
            [tf.reduce_mean(tf.where(x > 0, 3, 0), 1), tf.where(x > 0, 1.0, 0.0), ids / 2],
            [tf.nn.relu6(ids * 2), tf.fill(tf.shape(x), 2.0), tf.fill(tf.shape(x), 2)],
            [tf.one_hot(ids, 3, on_value=0, off_value=7), tf.shape(x, tf.int64), tf.round(ids)],
        ]
    u8, i8 = pixels(n), pixels(n, "int8")
    return [
        [(u8 - 128.0) / 128, u8 - 128, u8 + 300, u8 / 300, u8 > 300, u8 + i8, ids * 2.0],
        [u8 * np.array([1, 2, 3, 4], np.int32), ids * np.ones(4), (x > 0) * 2, (x > 0) * 2.0],
        [ops.sum(u8, 1), ops.sum(x > 0, 1), ops.prod(i8[:, :3], 1), ops.max(x > 2, 1)],
        [ops.where(x > 0, 1, 0), ops.where(x > 0, 1.0, 0), ops.concatenate([ids, x, u8], 1)],
        [ops.cumsum(ids, 1, "float32"), ops.relu(ids), ops.saturate_cast(x * 100, "uint8")],
        [ops.matmul(i8, np.full((4, 1), 2, np.int8)), ops.matmul(i8, np.ones((4, 1), bool))],
    ]


def masks_through_functions(n: Net) -> Any:
    """A mask survives only where Python returns the very tensor that it was given."""
    x = n.padded()
    if n.version == 3:
        results = [ops.cast(x, "float32"), ops.convert_to_tensor(x), ops.swapaxes(x, 1, 1)]
        results += [ops.copy(x), x * 1]
    else:
        results = [tf.cast(x, tf.float32), tf.add_n([x]), tf.identity(x), x * 1]
    return [n.layers.GlobalAveragePooling1D()(result) for result in results]


def preprocess_input(n: Net) -> Any:
    """These four families show all the modes."""
    applications = importlib.import_module(f"{n.keras.__name__}.applications")
    images = n.feed(n.rng.integers(0, 256, (2, 3, 2, 3)).astype(np.float32))
    results = [
        applications.mobilenet_v2.preprocess_input(images),
        applications.densenet.preprocess_input(images),
        applications.efficientnet.preprocess_input(images) * 1,
    ]
    return results + [applications.densenet.preprocess_input(images * 1, "channels_first")]


def preprocess_bgr(n: Net) -> Any:
    """Keras 2 cannot save its ellipsis in a .keras file."""
    resnet = importlib.import_module(f"{n.keras.__name__}.applications").resnet50
    images = n.feed(n.rng.integers(0, 256, (2, 3, 2, 3)).astype(np.float32))
    return [resnet.preprocess_input(images, f"channels_{end}") for end in ("last", "first")]


def more_tensorflow_functions(n: Net) -> Any:
    x, y, ids, image = n.f(2, 3), n.f(2, 3), n.ids([[1, 0], [1, 1]]), n.f(3, 2, 3)
    unit, weights = tf.sigmoid(x), n.floats(3)
    return [
        [tf.asinh(x), tf.acosh(unit + 1), tf.atanh(unit), tf.math.erfc(x), tf.math.is_inf(x)],
        [tf.math.multiply_no_nan(x, y), tf.atan2(x, y), tf.math.logical_xor(x > 0, y > 0)],
        [tf.compat.v1.where(x[:, 0, 0] > 0, x, y), tf.nn.silu(x, beta=0.0), tf.nn.softsign(x)],
        [tf.nn.leaky_relu(x, 0), tf.nn.bias_add(x, [1.0, 2], "NCW"), tf.ensure_shape(x, [2, 2, 3])],
        [tf.nn.moments(x, [1]), tf.reduce_logsumexp(x, -1), tf.math.count_nonzero(ids, 1)],
        [tf.norm(x, 1), tf.norm(x, np.inf, 1), tf.norm(x, 3, -1), tf.math.l2_normalize(x, dim=1)],
        [tf.tensordot(x, weights, [[2, 1], [1, 0]]), tf.linalg.matrix_transpose(x)],
        [tf.nn.max_pool(x, 2, 1, "VALID"), tf.nn.avg_pool2d(image, 2, [1, 2, 1, 1], "SAME")],
        [tf.strided_slice(x, [0, 1], [2, 2], shrink_axis_mask=2), tf.gather_nd(x, ids)],
        [tf.nn.embedding_lookup(weights, ids), tf.linalg.band_part(x, 0, 1), tf.roll(x, 1, -1)],
        [list(tf.math.top_k(x, 2)), tf.sort(x, 1), tf.argsort(x, direction="DESCENDING")],
        [tf.size(x) + tf.rank(x), tf.sequence_mask(ids, 2), tf.repeat(x, [2, 0, 1], 2)],
        [tf.image.transpose(image), tf.image.flip_left_right(image), tf.image.flip_up_down(x)],
        [tf.image.grayscale_to_rgb(tf.image.rgb_to_grayscale(image)), tf.image.resize(x, (1, 3))],
        [tf.image.extract_patches(image, [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID")],
    ]


def more_keras_functions(n: Net) -> Any:
    x, y = n.f(2, 3), n.f(2, 3)
    ids, image = n.feed(np.array([[[1], [-1]], [[0], [2]]], np.int32)), n.f(2, 2, 4)
    unit, weights = ops.sigmoid(x), n.floats(3)
    unary = """arcsinh arctanh erfc isinf log2 log10 exp2 trunc hard_silu squareplus soft_shrink
        ravel size sort argsort tril triu diff rms_normalization logsumexp count_nonzero"""
    return [
        [getattr(ops, name)(unit) for name in unary.split()],
        [getattr(ops, name)(x, y) for name in "arctan2 logaddexp logical_xor append".split()],
        [ops.arccosh(unit + 1), ops.round(x, 1), ops.nan_to_num(ops.log(x), 2.0)],
        [ops.max(x, 1, initial=0), ops.average(x, 1), ops.average(x, -1, abs(weights[0]))],
        [ops.moments(x, [1]), ops.norm(x, 0, 1), ops.normalize(x, order=1), ops.softmax(x, None)],
        [ops.argmax(x, keepdims=True), ops.threshold(x, 0, -1.0), ops.glu(x, 1)],
        [ops.layer_normalization(x, weights[0], weights[1]), ops.full_like(x, 0.5)],
        [ops.tensordot(x, weights), ops.dot(x, weights.T), ops.matmul(x, weights[0])],
        [ops.einsum("bij,bkj", x, y), ops.einsum("bij,bkj,bkl->bil", x, y, x)],
        [ops.outer(ids, y[:, 0]), ops.take_along_axis(x, ids, -1), ops.top_k(x, 2)],
        [ops.slice(x, [0, 1, 0], [2, 1, 2]), ops.roll(x, 1), ops.moveaxis(x, 0, -1)],
        [ops.hstack([x, y]), ops.expand_dims(x, (1, -1)), ops.tile(x, (2, 1, 1, 1))],
        [ops.dot_product_attention(image, image / 2, -image, is_causal=True)],
        [ops.max_pool(image, 2), ops.average_pool(x, 2, 1, "same", "channels_first")],
        [ops.depth_to_space(image, 2), ops.space_to_depth(image, 2)],
        [ops.image.rgb_to_grayscale(image[..., 1:]), ops.image.extract_patches(image, (1, 2))],
        [ops.image.resize(ops.cast(abs(image) * 80, "uint8"), (1, 4), "nearest", False, True)],
    ]


def bias_against_broadcasting(n: Net) -> Any:
    """On TensorFlow, Keras 3 adds this column along the last axis."""
    return n.f(2, 2) + np.array([[1], [10]], np.float32)


main(
    {
        "promotion": Case(promotion, "2.keras 3.keras"),
        "masks_through_functions": Case(masks_through_functions),
        "preprocess_input": Case(preprocess_input, "2.keras 3.keras"),
        "preprocess_bgr": Case(preprocess_bgr, "2.h5 3.h5"),
        "more_functions": Case(more_tensorflow_functions, "2.h5"),
        "more_ops": Case(more_keras_functions, "3.keras"),
        "bias_against_broadcasting": Case(bias_against_broadcasting, "3.keras"),
    }
)
