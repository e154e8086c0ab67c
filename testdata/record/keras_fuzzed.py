"""One small model for each kind of fault that tests/fuzz/keras has found in layers."""

from typing import Any

import numpy as np
from keras_recorder import Case, Net, main


def masked_recurrence(n: Net) -> Any:
    """An unrolled layer zeroes by the unreversed mask, and Keras 2's ConvLSTM zeroes nothing."""
    nn, mask = n.layers, n.feed(np.array([[True, True, False], [False, True, False]]))
    convolutional = nn.ConvLSTM1D(1, 2, return_sequences=True)
    return [
        nn.Bidirectional(nn.SimpleRNN(2, return_sequences=True, unroll=True))(n.padded(2)),
        nn.Bidirectional(convolutional)(n.f(3, 2, 1), mask=mask),
    ]


def idle_augmentation(n: Net) -> Any:
    """A layer that returns its input keeps the mask, and some keep integers."""
    nn, pixels = n.layers, n.ids([[[[3], [200]]], [[[0], [7]]]])
    outputs = [nn.UpSampling2D((1, 2))(pixels), nn.RandomFlip()(pixels)]
    pooled = nn.GlobalAveragePooling1D()(nn.RandomRotation(0.1)(n.padded(2)))
    return [outputs, nn.RandomHeight(0.1)(pixels), pooled]


def misplaced_bias(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 3)
    return [
        nn.Conv1D(3, 1, data_format="channels_first", activation="tanh")(x),
        nn.Conv2D(2, 1, data_format="channels_first")(n.f(1, 3, 2)),
    ]


def misplaced_einsum_bias(n: Net) -> Any:
    return n.layers.EinsumDense("abc,cde->abde", (2, 2, 1), bias_axes="d")(n.f(2, 3))


def reversible_embedding(n: Net) -> Any:
    ids = n.ids([[1, 0, 3], [2, 2, 0]])
    tied = n.layers.ReversibleEmbedding(4, 2, mask_zero=True)
    untied = n.layers.ReversibleEmbedding(4, 3, tie_weights=False, logit_soft_cap=0.5)
    vectors = tied(ids)
    pooled = n.layers.GlobalAveragePooling1D()(vectors)
    return [pooled, tied(vectors, reverse=True), untied(untied(ids), reverse=True)]


def later_call_as_output(n: Net) -> Any:
    """The output has the name of a layer whose first call is no output."""
    shared = n.layers.Activation("tanh")
    return shared(n.layers.Dense(2)(shared(n.f(3))))


def integer_images(n: Net) -> Any:
    """Some layers keep integers and booleans, and others cast them."""
    image = n.ids(
        [[[[(7 * (9 * y + 3 * x + c)) % 10 for c in range(3)] for x in range(4)] for y in range(4)]]
    )
    layers = [n.layers.AdaptiveMaxPooling2D(2), n.layers.RandomSaturation(0.2)]
    flags = n.layers.GlobalMaxPooling2D()(image > 8)
    return [*(layer(image) for layer in layers), n.layers.RandomFlip()(image), flags]


def promoted_dtypes(n: Net) -> Any:
    flags = n.feed(np.array([[[1, 0], [0, 0], [1, 1]], [[0, 1], [0, 1], [0, 0]]], bool))
    mean = n.layers.GlobalAveragePooling1D()(flags)
    if n.version == 2:
        return mean
    return [mean, n.layers.Masking()(flags), n.layers.LeakyReLU(0)(n.ids([[1, -2], [-3, 4]]))]


def nested_mixed_policy(n: Net) -> Any:
    """Keras gives the inner model a float16 input."""
    inner = n.keras.Sequential([n.layers.Dense(8, dtype="mixed_float16")])
    return n.layers.Rescaling(1000)(inner(n.f(16)))


def unfrozen_normalization(n: Net) -> Any:
    """Inside a frozen model, a trainable layer still normalizes by the batch."""
    x, normalization = n.keras.Input((3,)), n.layers.BatchNormalization()
    inner = n.keras.Model(x, normalization(x))
    inner.trainable = False
    normalization.trainable = True
    return inner(n.f(3), training=True)


def huge_bfloat16(n: Net) -> Any:
    rounded = n.layers.ReLU(dtype="bfloat16")(n.layers.Rescaling(3e36)(n.f(4)))
    return n.layers.Rescaling(1e-36)(rounded)


def time_major_backward(n: Net) -> Any:
    """Keras reverses the backward layer's outputs along the forward layer's time axis."""
    backward = n.layers.SimpleRNN(2, return_sequences=True, go_backwards=True, time_major=True)
    forward = n.layers.SimpleRNN(2, return_sequences=True)
    return n.layers.Bidirectional(forward, backward_layer=backward)(n.f(3, 2))


main(
    {
        "time_major_backward": Case(time_major_backward, "2.h5"),
        "integer_images": Case(integer_images, "3.keras"),
        "promoted_dtypes": Case(promoted_dtypes),
        "nested_mixed_policy": Case(
            nested_mixed_policy, "3.keras", {"layers": True, "tolerance": 2e-3}
        ),
        "unfrozen_normalization": Case(unfrozen_normalization),
        "huge_bfloat16": Case(huge_bfloat16, "3.keras"),
        "masked_recurrence": Case(masked_recurrence),
        "idle_augmentation": Case(idle_augmentation, "2.h5"),
        "misplaced_bias": Case(
            misplaced_bias, "3.keras", {"layers": "bias along the width"}, needs_xla=True
        ),
        "misplaced_einsum_bias": Case(misplaced_einsum_bias, "3.h5"),
        "reversible_embedding": Case(reversible_embedding, "3.keras"),
        "later_call_as_output": Case(later_call_as_output, "2.h5", {"layers": True}),
        "wrapping_average": Case(
            lambda n: n.layers.Average()([n.feed(np.uint8([[200], [7]])) for _ in range(2)]),
            "2.h5",
            {"layers": "wraps around as uint8"},
        ),
        "integer_output": Case(
            lambda n: n.layers.RepeatVector(2)(n.ids([[1], [2]])),
            "3.keras",
            {"layers": "no output of this dtype"},
        ),
    }
)
