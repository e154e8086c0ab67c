"""The ways of calling Keras layers and nested models: arguments, masks, dtypes and sharing."""

from typing import Any

import h5py
import keras
import numpy as np
import tf_keras
from keras_recorder import FOLDER, Case, Net, deflate, is_wanted, main
from tf_keras.src.applications.convnext import LayerScale

FLAGS = [[True, False, True, True, False], [False, True, True, False, True]]


def flags(n: Net) -> Any:
    return n.feed(np.array(FLAGS))


def pooled(n: Net, x: Any) -> Any:
    """Shows which mask the sequence has."""
    return n.layers.GlobalAveragePooling1D()(x)


def pooling_model(n: Net, dtype: str = "float32") -> Any:
    start = n.keras.Input((5, 3), dtype=dtype)
    return n.keras.Model(start, pooled(n, start))


def nested_calls(n: Net) -> Any:
    """The inputs' names are not in alphabetical order, so matching them by position goes wrong."""
    nn = n.layers
    user, item = n.keras.Input((5, 3), name="user"), n.keras.Input((5, 3), name="item")
    pair = n.keras.Model([user, item], nn.Subtract()([pooled(n, user), pooled(n, item)]))
    flat, column = n.keras.Input((3,)), n.keras.Input((3, 1))
    chain = n.keras.Sequential([n.keras.Input((5, 3)), nn.SimpleRNN(2)])
    marked = n.f(5, 3)
    return [
        pair({"user": n.padded(), "item": n.f(5, 3)}),
        pair([n.f(5, 3), n.padded()], mask=[flags(n), None]),
        chain(n.f(5, 3), mask=flags(n)),
        chain(n.padded(), mask=None),
        n.keras.Model(flat, nn.Softmax()(flat))(n.f(3, 1)),
        n.keras.Model(column, nn.Dense(2)(column))(n.f(3)),
        pooling_model(n, "float64")(n.padded()),
        # The model leaves its mask on the tensor, for the layers that run after it.
        pooled(n, marked),
        pooling_model(n)(marked, mask=flags(n)),
        pooled(n, marked),
    ]


def mask_arguments(n: Net) -> Any:
    nn, x, padded, mask = n.layers, n.f(5, 3), n.padded(), flags(n)
    weights = n.feed(np.array([[0.2, 0.7, 1, 0, 0.6], [1, 1, 0.4, 0.9, 0]], np.float32))
    rows = n.feed(np.array([FLAGS, FLAGS[::-1]]))
    cast = keras.ops.cast(padded, "float32") if n.version == 3 else nn.RandomFlip()(padded)
    return [
        nn.Softmax()(n.f(5), mask),
        nn.Softmax()(n.f(5), mask=weights),
        nn.GlobalAveragePooling1D()(x, mask=weights),
        nn.GlobalAveragePooling1D()(padded, mask=None),
        pooled(n, nn.BatchNormalization()(x, mask=mask)),
        pooled(n, nn.BatchNormalization()(padded, training=True)),
        pooled(n, cast),
        pooled(n, nn.TimeDistributed(nn.Dense(2))(x, mask=mask)),
        nn.TimeDistributed(nn.SimpleRNN(2))(n.f(2, 5, 3), mask=rows),
        nn.Multiply()([padded, n.f(3)]),
        nn.Maximum()([n.f(3), padded]),
    ]


def attention_calls(n: Net) -> Any:
    nn, x, mask = n.layers, n.f(5, 3), flags(n)
    soft = n.feed(np.round(n.rng.uniform(0, 1, (2, 5, 5)), 1).astype(np.float32))
    large, taken = nn.Rescaling(8.0)(x), n.padded()
    both = [
        pooled(n, nn.Attention()([x, x], [mask, mask])),
        nn.Attention()([large, large], mask=[None, mask], use_causal_mask=True),
        nn.MultiHeadAttention(2, 3)(x, x, attention_mask=soft),
        # Keras 3 takes the mask off the tensor, also as the Dropout's input.
        pooled(n, nn.Add()([nn.MultiHeadAttention(2, 3)(nn.Dropout(0.1)(taken), x), taken])),
    ]
    if n.version == 2:
        return both
    return both + [
        nn.MultiHeadAttention(2, 3)(x, x, query_mask=mask),
        nn.MultiHeadAttention(2, 3)(x, n.padded(), value_mask=mask),
        nn.MultiHeadAttention(2, 3, sliding_window=2, use_gate=True)(x, x),
        nn.GroupQueryAttention(3, 4, 2, dropout=0.1, use_gate=True, use_bias=False)(
            x, x, attention_mask=soft
        ),
    ]


def integers(n: Net) -> Any:
    nn = n.layers
    x = n.feed(n.rng.integers(-3, 6, (2, 4, 3)).astype(np.int32))
    image = n.feed(n.rng.integers(0, 256, (2, 2, 2, 1)).astype(np.int32))
    both = [
        nn.Dot(2)([x, x]),
        nn.ReLU()(x),
        nn.Masking(0)(x),
        nn.MaxPooling1D()(x),
        nn.GlobalMaxPooling1D()(x),
        nn.GlobalAveragePooling1D()(x),
        nn.UpSampling2D()(image),
        nn.RandomBrightness(0.1)(image),
        nn.Rescaling(2.5, 1, dtype="int32")(n.f(3)),
        nn.Concatenate()([flags(n), flags(n)]),
    ]
    if n.version == 2:
        return both
    return both + [
        nn.Add()([x, n.feed(n.rng.integers(0, 256, (2, 4, 3)).astype(np.uint8))]),
        nn.SpectralNormalization(nn.Embedding(5, 2))(n.ids([[1, 2], [4, 0]])),
    ]


def odd_settings(n: Net) -> Any:
    nn, shared = n.layers, n.layers.Dense(2)
    statistics = [1.0, 2.0, 3.0]
    return [
        nn.Normalization((1, 2), statistics, statistics)(n.f(3, 3)),
        nn.TimeDistributed(shared)(n.f(2, 3)),
        nn.TimeDistributed(shared)(n.f(2, 3)),
        nn.Conv1D(2, 2, padding="causal")(n.f(2, 4, 3))
        if n.version == 2
        else nn.LayerNormalization(scale=False, rms_scaling=True)(n.f(3)),
    ]


def short_vectors(n: Net) -> Any:
    """Each library has another least length that it divides by."""
    lengths = np.array([[1e-4], [1e-7]], np.float32)
    return n.layers.Dot(1, normalize=True)([n.feed(n.floats(3) * lengths) for _ in range(2)])


def mixed_precision(n: Net) -> Any:
    """Keras 2 loses the mask of a tensor that it casts. The values are exact in float16."""
    nn = n.layers
    steps = n.feed(np.array([[[4] * 3, [0] * 3, [2] * 3, [0] * 3, [9] * 3]] * 2, np.float32))
    return pooling_model(n)(nn.Masking(dtype="mixed_float16")(steps))


def frozen_parts(n: Net) -> Any:
    """An .h5 file lists the trained weights of a wrapper first."""
    nn, x = n.layers, n.f(3, 2)
    outputs = []
    for forward, backward, both in [(False, True, True), (True, False, True), (False, True, False)]:
        outputs.append(
            nn.Bidirectional(
                nn.SimpleRNN(2, trainable=forward),
                backward_layer=nn.SimpleRNN(2, go_backwards=True, trainable=backward),
                trainable=both,
            )(x)
        )
    return outputs


def record_doubtful() -> None:
    """Files that are refused or warned of, for tests/cli/keras_unknown.test.mjs."""
    folder = FOLDER.parent.parent / "keras"
    keras.backend.clear_session()
    tf_keras.backend.clear_session()

    def swish(x: Any) -> Any:
        return x * keras.ops.sigmoid(x)

    def block(layer: Any, name: str) -> Any:
        return keras.Sequential([keras.Input((2,)), layer], name=name)

    block(keras.layers.Dense(2, swish, name="dense"), "net").save(folder / "own_swish.h5")

    first, second = keras.layers.Dense(2, name="dense"), keras.layers.Dense(2, name="dense")
    blocks = [block(first, "a"), block(second, "b"), block(second, "c")]
    keras.Sequential([keras.Input((2,)), *blocks]).save(folder / "namesakes.keras")

    block(keras.layers.Softmax(name="softmax"), "net").save(folder / "stray_weight.keras")
    deflate(folder / "namesakes.keras", Case(flags), None)
    deflate(folder / "stray_weight.keras", Case(flags, edit=add_weight), None)

    cell = keras.layers.ConvLSTM1D(2, 1, activation="softmax", data_format="channels_first")
    keras.Sequential([keras.Input((2, 1, 3)), cell]).save(folder / "softmax_cell.keras")
    steps, mask = keras.Input((3, 2)), keras.Input((3,), dtype="bool")
    piped = keras.layers.Pipeline([keras.layers.Dense(2)])(steps, mask=mask)
    keras.Model([steps, mask], piped).save(folder / "masked_pipeline.keras")
    pixels, mask = tf_keras.Input((3, 2), dtype="uint8"), tf_keras.Input((3,), dtype="bool")
    pooled = tf_keras.layers.GlobalAveragePooling1D()(pixels, mask=mask)
    tf_keras.Model([pixels, mask], pooled).save(folder / "masked_bytes.h5")
    tf_keras.Model(mask, LayerScale(0.5, 3)(mask)).save(folder / "scaled_booleans.h5")
    sloped = tf_keras.layers.ReLU(6, negative_slope=0.2)
    counts = tf_keras.Input((2,), dtype="int32")
    tf_keras.Model(counts, sloped(counts)).save(folder / "sloped_integers.h5")
    rounding = keras.Sequential([keras.Input((2,), dtype="int16"), keras.layers.Dense(2)])
    rounding.quantize("int8")
    rounding.save(folder / "quantized_integers.h5")

    class_map = keras.Sequential([keras.Input((300, 300, 2)), keras.layers.Softmax()])
    class_map.save(folder / "class_map.h5")

    inner = block(keras.layers.Softmax(), "inner")
    keras.Sequential([keras.Input((2, 1)), inner]).save(folder / "nested_squeeze.h5")

    class Classifier(tf_keras.Model):
        pass

    start = tf_keras.Input((2,))
    model = Classifier(start, tf_keras.layers.Dense(2, name="dense")(start))
    model.save(folder / "subclass.h5")
    model.add_weight("temperature", ())
    model.save(folder / "subclass_with_weight.h5")


def add_weight(file: h5py.File, _: Any) -> None:
    file["layers/softmax/vars/0"] = np.float32(2)


if is_wanted("doubtful"):
    record_doubtful()
main(
    {
        "nested_calls": Case(nested_calls, "2.keras 3.keras"),
        "mask_arguments": Case(mask_arguments, "2.keras 3.keras"),
        "attention_calls": Case(attention_calls, "2.keras 3.h5 3.keras"),
        "integers": Case(integers, "2.keras 3.keras"),
        "odd_settings": Case(odd_settings, "2.keras 3.keras"),
        "short_vectors": Case(short_vectors, "2.keras 3.keras", {"layers": True}),
        "mixed_precision": Case(mixed_precision, "2.keras 3.keras"),
        "frozen_parts": Case(frozen_parts, "2.h5 3.h5"),
    }
)
