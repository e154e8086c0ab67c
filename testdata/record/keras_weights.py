"""Keras weights that are stored in other forms: quantized, LoRA, bfloat16, shards."""

from typing import Any

import keras
from keras_recorder import FOLDER, Case, Net, is_wanted, main, randomize
from case_file import write_case

QUANTIZERS = keras.quantizers
WEIGHTS_ONLY = QUANTIZERS.Int8QuantizationConfig(activation_quantizer=None)


def projections(n: Net, equation: str = "abc,dce->abed") -> Any:
    """One of each layer that can be quantized, for each of four ways."""
    nn, x, ids = n.layers, n.f(2, 5), n.ids([[1, 0], [2, 3]])
    return [
        [
            nn.Dense(3, name=f"dense_{way}")(x),
            nn.Embedding(4, 5, name=f"embedding_{way}")(ids),
            nn.EinsumDense(equation, (2, 3, 2), bias_axes="d", name=f"einsum_{way}")(x),
            nn.EinsumDense("abc,bcd->ad", 3, name=f"summing_{way}")(x),
        ]
        for way in range(4)
    ]


def quantize(model: Any) -> None:
    ways = [
        QUANTIZERS.Int8QuantizationConfig(),
        WEIGHTS_ONLY,
        QUANTIZERS.Int4QuantizationConfig(block_size=2),
        QUANTIZERS.Int4QuantizationConfig(None, QUANTIZERS.AbsMaxQuantizer(), block_size=None),
    ]
    for layer in model.layers:
        if layer.weights:
            config = ways[int(layer.name[-1])]
            layer.quantize(config.mode, config=config)


def add_lora(model: Any) -> None:
    for layer in model._flatten_layers():
        if hasattr(layer, "enable_lora"):
            start = keras.initializers.RandomUniform(-1, 1, seed=1)
            layer.enable_lora(2, lora_alpha=3, a_initializer=start, b_initializer=start)
    model.layers[-1].trainable = False


def quantize_with_lora(model: Any) -> None:
    quantize(model)
    add_lora(model)


def adapted(n: Net) -> Any:
    nn = n.layers
    inner = keras.Sequential(
        [nn.Conv1D(2, 2), nn.BatchNormalization(), nn.Dense(3, use_bias=False)]
    )
    return nn.Dense(2)(inner(nn.Embedding(4, 3)(n.ids([[1, 0, 2], [2, 3, 3]]))))


def renorm(n: Net) -> Any:
    return n.layers.Dense(2)(n.layers.BatchNormalization(renorm=True)(n.f(3)))


def bfloat16(n: Net) -> Any:
    nn, x = n.layers, n.f(2, 3)
    outputs = [
        nn.Dense(3, "relu", dtype="bfloat16")(nn.Dense(4, dtype="bfloat16")(x)),
        nn.EinsumDense("abc,cd->abd", (2, 3), bias_axes="d", dtype="bfloat16")(x),
        nn.Embedding(3, 2, dtype="bfloat16")(n.ids([[1], [2]])),
    ]
    return [nn.Rescaling(2.0)(y) for y in outputs]


def record_shards() -> None:
    """The Dense layer's kernel and bias land in different shards."""
    n = Net("shards", 3)
    y = n.layers.Dense(3, name="head")(n.layers.Embedding(2, 4)(n.ids([[1], [0]])))
    model, folder = keras.Model(n.inputs, y), FOLDER / "sharded"
    randomize(model, n.rng)
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(model.to_json())
    model.save_weights(folder / "model.weights.json", max_shard_size=84 / 2**30)
    outputs = {"head": model.predict(n.feeds[0], verbose=0)}
    write_case(FOLDER / "sharded.case.json", folder.name, {"in0": n.feeds[0]}, outputs)


if is_wanted("sharded"):
    record_shards()

main(
    {
        "quantized": Case(projections, "3.keras", {"layers": "--to graph"}, finish=quantize),
        "quantized_lora": Case(
            lambda n: projections(n, "abc,cde->abde"), "3.h5", finish=quantize_with_lora
        ),
        "lora": Case(adapted, "3.h5 3.keras", {"layers": True}, finish=add_lora),
        "renorm": Case(renorm, keys={"layers": True}),
        "bfloat16": Case(bfloat16, "3.keras", {"layers": "bfloat16"}),
    }
)
