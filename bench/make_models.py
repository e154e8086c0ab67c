"""Writes the benchmark's models as frozen graphs: make_models.py FOLDER [NAME...]

Needs TensorFlow 2.19 and tf_keras, and about 3 minutes, 9 GB of memory and 1.3 GB of disk.
"""

import json
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import networks
from networks import Arrays, Recipe, Rng, Tensors, application

BATCH = 2

MODELS: dict[str, Callable[[Rng], Recipe]] = {
    "unet": networks.unet,
    "bilstm": networks.bilstm,
    "gru": networks.gru,
    "ssd": networks.ssd,
    "audio_stft": networks.audio_stft,
    "mobilenet_v2": partial(application, name="MobileNetV2"),
    "mobilenet_v3_small": partial(application, name="MobileNetV3Small", peak=255.0),
    "efficientnet_b0": partial(application, name="EfficientNetB0", peak=255.0),
    "resnet50": partial(application, name="ResNet50"),
    "densenet121": partial(application, name="DenseNet121"),
    "convnext_tiny": partial(application, name="ConvNeXtTiny", peak=255.0),
    "vgg16": partial(application, name="VGG16"),
    "bert_small": partial(networks.bert, vocab=4000, width=128, depth=2, heads=4, length=64),
    "bert_base": partial(networks.bert, vocab=30522, width=768, depth=12, heads=12, length=32),
}


def save_tensors(folder: Path, side: str, ends: list[tf.Tensor], arrays: Arrays) -> dict[str, str]:
    files = {}
    for index, (end, array) in enumerate(zip(ends, arrays.values(), strict=True)):
        files[end.op.name] = f"{side}{index}.npy"
        np.save(folder / files[end.op.name], array)
    return files


def export(recipe: Recipe, folder: Path) -> None:
    """Writes frozen.pb, and frozen.case.json with the inputs and TensorFlow's outputs."""
    inputs = recipe.sample(BATCH)
    specs = [tf.TensorSpec((None, *x.shape[1:]), x.dtype, name) for name, x in inputs.items()]

    def serve(*args: tf.Tensor) -> Tensors:
        return recipe.serve(*args) if recipe.serve else {"logits": recipe.net(list(args))}

    function = tf.function(serve, input_signature=specs, autograph=False).get_concrete_function()
    results = function(*map(tf.constant, inputs.values()))
    outputs = {name: value.numpy() for name, value in sorted(results.items())}
    frozen = convert_variables_to_constants_v2(function, recipe.lower_control_flow)
    folder.mkdir(parents=True, exist_ok=True)
    graph = frozen.graph.as_graph_def()
    (folder / "frozen.pb").write_bytes(graph.SerializeToString(deterministic=True))
    case = {
        "inputs": save_tensors(folder, "in", frozen.inputs, inputs),
        "outputs": save_tensors(folder, "out", frozen.outputs, outputs),
    }
    (folder / "frozen.case.json").write_text(json.dumps(case, indent=1) + "\n")


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        sys.exit(f"{__doc__}\nThe names are: {' '.join(MODELS)}")
    for name in sys.argv[2:] or MODELS:
        seed = zlib.crc32(name.encode())
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        export(MODELS[name](np.random.default_rng(seed)), Path(sys.argv[1]) / name)


if __name__ == "__main__":
    main()
