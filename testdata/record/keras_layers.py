"""Every Keras layer, from each version that has it. A case has one output for each use.

Cases with AS_LAYERS hold what a TF.js layers model can express; the others hold the rest.
"""

from importlib import import_module
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf
from keras_recorder import Case, Net, main

AS_LAYERS = {"layers": True}
FIRST = {"data_format": "channels_first"}


def dense(n: Net) -> Any:
    nn, x, ids = n.layers, n.f(3, 4), n.ids([[1, 0, 4], [2, 2, 3]])
    penalties = {
        "kernel_regularizer": n.keras.regularizers.L2(0.02),
        "bias_regularizer": n.keras.regularizers.L1(0.01),
        "activity_regularizer": n.keras.regularizers.L2(0.01),
        "kernel_constraint": n.keras.constraints.MaxNorm(3),
    }
    return [
        nn.Dense(2, "relu", **penalties)(x),
        nn.Dense(2, use_bias=False)(nn.Flatten()(x)),
        nn.Dense(2, nn.LeakyReLU(0.1))(x),
        nn.Embedding(5, 2)(ids),
        nn.Masking(0.5)(x),
        n.each(x, "Identity ActivityRegularization"),
        n.each(x, "Dropout SpatialDropout1D AlphaDropout GaussianDropout GaussianNoise", 0.3),
        nn.SpatialDropout2D(0.3)(n.f(2, 1, 2)),
        nn.SpatialDropout3D(0.3)(n.f(1, 2, 1, 2)),
    ]


def einsum(n: Net) -> Any:
    nn, x = n.layers, n.f(3, 4)
    return [
        nn.EinsumDense("abc,cde->abde", (3, 2, 2), "tanh", bias_axes="de")(x),
        nn.EinsumDense("...c,cd->...d", 2, bias_axes="d")(x),
        nn.EinsumDense("abc,bd->adc", (2, 4), bias_axes="d")(x),
        nn.EinsumDense("abc,bcd->ad", 2)(x),
    ]


def applications(n: Net) -> Any:
    package = "keras.src.applications." if n.version == 3 else "tf_keras.src.applications."
    convnext, inception = (import_module(package + m) for m in ("convnext", "inception_resnet_v2"))
    x = n.f(2, 2, 3)
    scaled = convnext.LayerScale(0.1, 3)(x)
    return [convnext.StochasticDepth(0.2)(scaled), inception.CustomScaleLayer(0.17)([x, scaled])]


def activations(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 3)
    names = "linear relu elu selu sigmoid hard_sigmoid softplus softsign tanh softmax log_softmax"
    names += " gelu mish swish leaky_relu" + (" relu6 hard_silu" if n.version == 3 else "")
    return [
        [nn.Activation(name)(x) for name in names.split()],
        n.each(x, "ReLU LeakyReLU ELU PReLU Softmax ThresholdedReLU"),
        nn.ReLU(1.5)(x),
        nn.ReLU(negative_slope=0.1)(x),
        nn.ReLU(threshold=0.7)(x),
        nn.PReLU(shared_axes=[1])(x),
        nn.Softmax(axis=1)(x),
    ]


def rare_activations(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 4)
    names = "exponential"
    if n.version == 3:
        names += " celu glu log_sigmoid hard_tanh sparse_sigmoid sparse_plus squareplus tanh_shrink"
        names += " soft_shrink hard_shrink"
    mask = n.feed(np.array([[[1, 0, 1, 1], [0, 1, 1, 0]]] * 2, bool))
    return [
        [nn.Activation(name)(x) for name in names.split()],
        nn.ReLU(2.0, 0.1, 0.5)(x),
        nn.ReLU(6.0, 0.2)(x),
        nn.ELU(0.4)(x),
        nn.PReLU(shared_axes=[2])(x),
        nn.Softmax(axis=(1, 2))(x),
        nn.Softmax()(x, mask=mask),
    ]


def convolutions(n: Net) -> Any:
    nn, line, image, volume = n.layers, n.f(6, 2), n.f(4, 5, 2), n.f(3, 2, 3, 2)
    return [
        nn.Conv1D(2, 3, 2, "same", activation="relu")(line),
        nn.Conv1D(2, 2, padding="causal", dilation_rate=2)(line),
        nn.Conv2D(2, (2, 3), (2, 1), activation="hard_sigmoid")(image),
        nn.Conv2D(1, 2, padding="same", dilation_rate=2, use_bias=False)(image),
        nn.Conv2D(4, 3, groups=2)(image),
        nn.Conv2D(6, 2, groups=2)(n.f(2, 3, 4)),
        nn.Conv1D(1, 2, dilation_rate=2)(line),
        nn.Conv1DTranspose(1, 2, 3, "same", use_bias=False)(line),
        nn.Conv3D(2, 2, (1, 2, 2), "same")(volume),
        n.each(line, "Conv1DTranspose SeparableConv1D", 2, 3, 2),
        nn.Conv2DTranspose(1, 3, 2, "same", activation="tanh")(image),
        nn.Conv2DTranspose(1, (1, 2), (2, 1))(image),
        nn.DepthwiseConv1D(3, depth_multiplier=2)(line),
        nn.DepthwiseConv2D(3, 2, "same", 2)(image),
        nn.DepthwiseConv2D(2, dilation_rate=2)(image),
        nn.SeparableConv2D(3, 3, depth_multiplier=2, activation="swish")(image),
        nn.SeparableConv2D(1, 2, padding="same", dilation_rate=2)(image),
    ]


def rare_convolutions(n: Net) -> Any:
    nn, line, image = n.layers, n.f(6, 2), n.feed(n.floats(3, 4, 4), (None, None, 4))
    return [
        nn.Conv2DTranspose(1, 3, 2, "same", output_padding=(0, 1))(image),
        nn.Conv2DTranspose(1, 2, 2, output_padding=1)(image),
        nn.Conv2DTranspose(1, 2, dilation_rate=2)(image),
        n.each(line, "LocallyConnected1D", 2, 3, 2),
        n.each(n.f(3, 4, 2), "LocallyConnected2D", 2, 2, (1, 2), activation="relu"),
    ]


def wrong_on_wasm(n: Net) -> Any:
    """As layers, which keras.test.mjs tries on both back ends."""
    volume = n.feed(-abs(n.floats(2, 2, 3, 2)))
    return [
        n.layers.Conv3DTranspose(1, 2, (1, 2, 1))(volume),
        n.layers.MaxPooling3D(2)(volume),
        n.layers.PReLU(shared_axes=[4])(volume),
    ]


def channels_first(n: Net) -> Any:
    """No output is as wide as it has channels: XLA then adds the bias along the wrong axis."""
    nn, line, image, volume = n.layers, n.f(2, 5), n.f(2, 2, 6), n.f(2, 2, 3, 2)
    return [
        n.each(line, "Conv1D SeparableConv1D Conv1DTranspose", 3, 2, **FIRST),
        n.each(image, "Conv2D SeparableConv2D Conv2DTranspose", 3, 2, **FIRST),
        nn.Conv2D(5, (2, 1), activation="softmax", **FIRST)(image),
        nn.Conv3D(1, 2, **FIRST)(volume),
        nn.DepthwiseConv2D(2, **FIRST)(image),
        n.each(line, "MaxPooling1D GlobalAveragePooling1D", **FIRST),
        nn.AveragePooling2D(2, **FIRST)(image),
        n.each(image, "GlobalMaxPooling2D ZeroPadding2D UpSampling2D Flatten", **FIRST),
        nn.Cropping2D(((1, 0), (0, 1)), **FIRST)(image),
        nn.GlobalAveragePooling3D(keepdims=True, **FIRST)(volume),
        nn.BatchNormalization(axis=1)(image),
    ]


def pooling(n: Net) -> Any:
    line, image, volume = n.f(5, 2), n.f(3, 5, 2), n.f(2, 3, 4, 2)
    return [
        [
            n.each(x, f"MaxPooling{rank}D AveragePooling{rank}D", 2)
            + n.each(x, f"GlobalMaxPooling{rank}D GlobalAveragePooling{rank}D", keepdims=rank == 2)
            for rank, x in ((1, line), (2, image), (3, volume))
        ],
        n.each(line, "MaxPooling1D AveragePooling1D", 3, 2, "same"),
        n.each(image, "MaxPooling2D AveragePooling2D", (2, 3), (1, 2), "same"),
    ]


def adaptive_pooling(n: Net) -> Any:
    return [
        n.each(x, f"AdaptiveMaxPooling{rank}D AdaptiveAveragePooling{rank}D", size)
        for rank, x, size in ((1, n.f(7, 2), 3), (2, n.f(5, 4, 1), (3, 2)), (3, n.f(2, 3, 5, 1), 2))
    ]


def normalization(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 3, 4)
    return [
        nn.BatchNormalization(epsilon=0.1)(x),
        nn.BatchNormalization(scale=False)(n.f(3)),
        nn.BatchNormalization(center=False)(n.f(1, 2, 2, 3)),
        nn.LayerNormalization()(x),
        nn.LayerNormalization(axis=(1, 3), center=False)(x),
        nn.Normalization()(x),
        nn.Normalization(axis=None, mean=1.5, variance=4.0)(x),
        nn.Normalization(axis=2, mean=[1, 2, 3], variance=[2, 3, 4], invert=True)(x),
        nn.Rescaling(1 / 127.5, -1)(x),
        nn.Rescaling([0.5, 1.0, 2.0, 4.0])(x),
    ]


def rare_normalization(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 3, 4)
    outputs = [
        nn.GroupNormalization(2)(x),
        nn.GroupNormalization(-1, scale=False)(x),
        nn.GroupNormalization(3, axis=2)(x),
        nn.UnitNormalization()(x),
        nn.UnitNormalization((1, 2))(x),
        nn.BatchNormalization()(x, training=True),
        n.each(x, "RMSNormalization"),
    ]
    if n.version == 3:
        outputs += [
            nn.LayerNormalization(rms_scaling=True)(x),
            nn.SpectralNormalization(nn.Dense(2))(x),
        ]
    else:
        outputs += [
            nn.experimental.SyncBatchNormalization()(x),
            nn.BatchNormalization(axis=(1, 3))(x),
        ]
        # This layer looks for its own library under the name tf.keras.
        with mock.patch.object(tf.compat.v2, "keras", n.keras):
            outputs += [nn.SpectralNormalization(nn.Conv2D(2, 1))(x)]
    return outputs


def merging(n: Net) -> Any:
    nn, x, y, row = n.layers, n.f(2, 3), n.f(2, 3), n.f(3)
    z = nn.Activation("tanh")(x)
    return [
        n.each([x, y, z], "Add Multiply Average Maximum Minimum Concatenate"),
        nn.Subtract()([x, y]),
        nn.Multiply()([x, row]),
        nn.Add()([z, z]),
        nn.Concatenate(-2)([x, y]),
        nn.Dot(-1)([x, y]),
        nn.Dot(1, normalize=True)([x, y]),
        nn.Dot((2, 1))([x, row]),
        nn.Dot((1, 2))([row, x]),
        nn.Dot(1)([row, nn.Dense(3)(row)]),
    ]


def reshaping(n: Net) -> Any:
    nn, row, line, image = n.layers, n.f(3), n.f(4, 2), n.f(3, 2, 1)
    return [
        nn.Flatten()(nn.Reshape((-1, 2, 2))(line)),
        nn.Flatten()(row),
        nn.Permute((3, 1, 2))(image),
        nn.RepeatVector(2)(row),
        n.each(line, "ZeroPadding1D Cropping1D", (1, 2)),
        n.each(image, "ZeroPadding2D Cropping2D", ((0, 1), (1, 0))),
        nn.UpSampling1D(3)(line),
        nn.UpSampling2D((2, 3))(image),
        nn.UpSampling2D(2, interpolation="bilinear")(image),
        nn.UpSampling2D((3, 1), interpolation="bilinear")(image),
    ]


def open_shapes(n: Net) -> Any:
    nn, volume = n.layers, n.f(2, 3, 2, 1)
    image, line = n.feed(n.floats(3, 4, 2), (None, None, 2)), n.feed(n.floats(4, 3), (None, 3))
    return [
        n.each(volume, "ZeroPadding3D Cropping3D", ((1, 0), (0, 1), (1, 0))),
        nn.UpSampling3D((1, 2, 2))(volume),
        nn.UpSampling2D(2, interpolation="bicubic")(image),
        nn.Reshape((-1, 2))(image),
        n.each(image, "Flatten GlobalAveragePooling2D"),
        nn.GroupNormalization(2)(image),
        nn.Dense(2)(image),
        nn.UpSampling1D()(line),
        nn.GRU(2, return_sequences=True)(line),
        nn.TimeDistributed(nn.Dense(2))(line),
        nn.MultiHeadAttention(2, 2)(line, line, use_causal_mask=True),
    ]


def images(n: Net) -> Any:
    nn, image, ids = n.layers, n.f(5, 4, 1), n.ids([[1, 0, 1], [2, 3, 0]])
    methods = ["bilinear", "nearest", "bicubic"] + (["area"] if n.version == 2 else [])
    return [
        [nn.Resizing(3, 6, method)(image) for method in methods],
        nn.Resizing(2, 3, crop_to_aspect_ratio=True)(image),
        nn.CenterCrop(2, 3)(image),
        nn.CenterCrop(6, 3)(image),
        nn.RandomCrop(*((3, 3) if n.version == 2 else (5, 4)))(image),
        [nn.CategoryEncoding(4, mode)(ids) for mode in ("multi_hot", "count")],
        nn.CategoryEncoding(4, "one_hot")(n.ids([[1], [3]])),
    ]


def augmentation(n: Net) -> Any:
    x = n.f(2, 2, 3)
    with_factor = """RandomBrightness RandomColorDegeneration RandomContrast RandomElasticTransform
        RandomErasing RandomGaussianBlur RandomGrayscale RandomHeight RandomHue RandomInvert
        RandomPerspective RandomRotation RandomSaturation RandomSharpness RandomShear RandomWidth
        RandomZoom"""
    plain = "AugMix CutMix MixUp RandAugment RandomColorJitter RandomFlip Solarization"
    return [
        n.each(x, with_factor, 0.2),
        n.each(x, plain),
        n.each(x, "RandomPosterization", 4),
        n.each(x, "RandomTranslation", 0.2, 0.2),
        n.each(x, "Resizing", 2, 2),
        n.each(x, "Pipeline", [n.layers.RandomFlip(), n.layers.Rescaling(0.5)]),
    ]


def attention(n: Net) -> Any:
    nn, query, value, key = n.layers, n.f(3, 4), n.f(2, 4), n.f(2, 4)
    visible = n.feed(np.array([[[1, 0], [1, 1], [0, 1]]] * 2, bool))
    grid, text, other = n.f(2, 3, 2), n.padded(4), n.padded(4)
    outputs = [
        nn.Attention()([query, value]),
        nn.Attention(True)([query, value, key], return_attention_scores=True),
        nn.Attention(True, "concat")([query, query], use_causal_mask=True),
        n.each([query, value], "AdditiveAttention"),
        n.each([text, other], "Attention AdditiveAttention"),
        nn.MultiHeadAttention(2, 3, 2, output_shape=(2, 2))(
            query, value, key, attention_mask=visible
        ),
        nn.MultiHeadAttention(1, 2, use_bias=False)(
            query=query, value=value, return_attention_scores=True
        ),
        nn.MultiHeadAttention(2, 2)(grid, grid),
        nn.MultiHeadAttention(2, 2, attention_axes=(1,))(grid, grid, return_attention_scores=True),
        nn.GlobalAveragePooling1D()(nn.MultiHeadAttention(2, 2)(text, other)),
        nn.MultiHeadAttention(2, 2, dropout=0.1)(text, text),
    ]
    if n.version == 3:
        outputs += [nn.GroupQueryAttention(2, 4, 2)(text, other, use_causal_mask=True)]
    return outputs


def recurrent(n: Net) -> Any:
    nn, x = n.layers, n.f(4, 3)
    cells = [nn.LSTMCell(3), nn.GRUCell(2, reset_after=False), nn.SimpleRNNCell(2)]
    encoded = nn.LSTM(2, return_state=True)(x)
    return [
        nn.SimpleRNN(2, "relu", return_sequences=True, go_backwards=True)(x),
        nn.GRU(2, reset_after=False, use_bias=False)(x),
        nn.LSTM(2, return_sequences=True, dropout=0.2)(x, initial_state=list(encoded[1:])),
        nn.RNN(cells)(x),
        nn.RNN(nn.LSTMCell(2), return_sequences=True)(x),
        [nn.Bidirectional(nn.SimpleRNN(2), mode)(x) for mode in ("sum", "mul", "ave")],
        nn.Bidirectional(nn.LSTM(2, return_sequences=True))(x),
        nn.TimeDistributed(nn.Dense(2, "hard_sigmoid"))(x),
        nn.TimeDistributed(nn.Conv1D(1, 2))(n.f(2, 3, 2)),
        nn.ConvLSTM2D(2, 2, return_sequences=True)(n.f(2, 3, 2, 1)),
    ]


def rare_recurrent(n: Net) -> Any:
    nn, x, state = n.layers, n.f(4, 3), n.f(2)
    backward = nn.GRU(3, go_backwards=True)
    outputs = [
        nn.GRU(2, return_sequences=True, return_state=True)(x, initial_state=state),
        nn.GRU(2, recurrent_activation="hard_sigmoid", use_bias=False, unroll=True)(x),
        nn.Bidirectional(nn.GRU(2), backward_layer=backward)(x),
        nn.Bidirectional(nn.GRU(2, return_state=True), None)(x, initial_state=[state, n.f(2)]),
        nn.RNN(nn.StackedRNNCells([nn.GRUCell(2), nn.GRUCell(3)]), return_state=True)(x),
        nn.ConvLSTM1D(2, 2, 2, "same", return_state=True)(n.f(3, 4, 1)),
        nn.ConvLSTM3D(1, 2, go_backwards=True)(n.f(2, 2, 3, 2, 1)),
    ]
    if n.version == 2:
        outputs += [nn.LSTM(2, time_major=True, return_sequences=True)(x)]
    return outputs


def masked_text(n: Net) -> Any:
    nn = n.layers
    x = nn.Bidirectional(nn.LSTM(2, return_sequences=True))(nn.Dropout(0.1)(n.padded()))
    x = nn.SimpleRNN(2, return_sequences=True)(nn.Dense(3)(x))
    return nn.Dense(2)(nn.Bidirectional(nn.GRU(2, reset_after=False))(x))


def masked_tagger(n: Net) -> Any:
    nn = n.layers
    x = nn.Bidirectional(nn.LSTM(2, return_sequences=True))(n.padded())
    return nn.TimeDistributed(nn.Dense(2, "softmax"))(x)


def masked_autoencoder(n: Net) -> Any:
    """TF.js would give the decoder the encoder's mask."""
    nn = n.layers
    return nn.LSTM(2, return_sequences=True)(nn.RepeatVector(5)(nn.LSTM(2)(n.padded())))


def masked_series(n: Net) -> Any:
    series = n.floats(4, 2)
    series[0, 2:] = series[1, 0] = -1
    return n.layers.LSTM(2, return_sequences=True)(n.layers.Masking(-1)(n.feed(series)))


def masks(n: Net) -> Any:
    nn, x, y, plain, state = n.layers, n.padded(), n.padded(), n.f(5, 3), n.f(2)
    merged = [
        n.each([x, y], "Add Multiply Maximum Concatenate"),
        n.each([x, plain], "Add Multiply Concatenate"),
        nn.Concatenate(1)([x, y]),
        nn.TimeDistributed(nn.Dense(2))(x),
        nn.Conv1D(2, 1)(x),
        nn.Rescaling(2.0)(x),
    ]
    return [
        [
            nn.GlobalAveragePooling1D()(z)
            for group in merged
            for z in (group if isinstance(group, list) else [group])
        ],
        nn.LSTM(2, return_sequences=True, return_state=True, go_backwards=True)(x),
        nn.SimpleRNN(2, return_sequences=True, zero_output_for_mask=True)(y),
        nn.GRU(2, return_sequences=True)(x, initial_state=state),
        nn.Bidirectional(nn.GRU(2, return_sequences=True))(y),
        nn.GRU(2)(plain, mask=n.feed(np.array([[1, 0, 1, 1, 0]] * 2, bool))),
    ]


main(
    {
        "dense": Case(dense, keys=AS_LAYERS),
        "einsum": Case(einsum, keys={"layers": "EinsumDense"}),
        "applications": Case(applications, keys=AS_LAYERS),
        "activations": Case(activations, keys=AS_LAYERS),
        "rare_activations": Case(rare_activations, keys={"layers": "exponential"}),
        "convolutions": Case(convolutions, keys=AS_LAYERS),
        "rare_convolutions": Case(
            rare_convolutions, keys={"layers": "output_padding"}, needs_xla=True
        ),
        "wrong_on_wasm": Case(wrong_on_wasm),
        "channels_first": Case(channels_first, keys=AS_LAYERS, needs_xla=True),
        "pooling": Case(pooling, keys=AS_LAYERS),
        "adaptive_pooling": Case(adaptive_pooling, "3.keras"),
        "normalization": Case(normalization, keys=AS_LAYERS),
        "rare_normalization": Case(rare_normalization, keys={"layers": "GroupNormalization"}),
        "merging": Case(merging, "2.h5 3.h5", AS_LAYERS),
        "reshaping": Case(reshaping, keys=AS_LAYERS),
        "open_shapes": Case(open_shapes),
        "images": Case(images, keys={"layers": "Resizing"}),
        "augmentation": Case(augmentation, keys=AS_LAYERS),
        "attention": Case(attention, "2.keras 3.keras", {"layers": "--to graph"}),
        "recurrent": Case(recurrent, "2.h5 2.keras 3.keras", AS_LAYERS),
        "rare_recurrent": Case(rare_recurrent, keys={"layers": "reset_after"}),
        "masked_text": Case(masked_text, "2.h5 3.h5 3.keras", AS_LAYERS),
        "masked_tagger": Case(masked_tagger, keys=AS_LAYERS),
        "masked_autoencoder": Case(masked_autoencoder, "3.keras", {"layers": "another mask"}),
        "masked_series": Case(masked_series, keys=AS_LAYERS),
        "masks": Case(masks, "2.keras 3.keras", {"layers": "mask"}),
    }
)
