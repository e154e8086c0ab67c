"""Records SavedModels and checkpoints as cases. TensorFlow loads each again to give its outputs."""

import contextlib
import json
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from case_file import CASES, tensor_json, write_case

v1 = tf.compat.v1


class Model:
    """One model's folder, which is `name` in the working directory, and its cases."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))

    def floats(self, *shape: int) -> np.ndarray:
        return np.asarray(np.round(self.rng.uniform(-1, 1, shape), 3), np.float32)

    def case(self, inputs: Any, outputs: Any, suffix: str = "", **keys: Any) -> None:
        path = Path(f"{self.name}{suffix}.case.json")
        write_case(path, keys.pop("model", self.name), inputs, outputs, **keys)

    def second_call(self, outputs: Mapping[str, Any]) -> None:
        """What a stateful model gives when it is called again with the same inputs."""
        tensors = {name: tensor_json(value) for name, value in outputs.items()}
        Path(f"{self.name}.second.json").write_text(json.dumps(tensors) + "\n")

    def save(self, root: Any, function: Callable[..., Any], inputs: Any, **keys: Any) -> None:
        """Saves a TF2 object whose signature is `function`, with an open batch size."""
        specs = {k: tf.TensorSpec([None, *v.shape[1:]], v.dtype, k) for k, v in tensors(inputs)}
        signature = tf.function(function).get_concrete_function(**specs)
        tf.saved_model.save(root, self.name, signature, **keys)

    def load(self, signature: str = "serving_default") -> Callable[[Any], dict[str, Any]]:
        loaded = tf.saved_model.load(self.name)
        return lambda inputs: dict(
            sorted(loaded.signatures[signature](**dict(tensors(inputs))).items())
        )

    def save_v1(self, session: Any, inputs: Any, outputs: Any, **keys: Any) -> None:
        builder = v1.saved_model.Builder(self.name)
        signature = v1.saved_model.predict_signature_def(inputs, outputs)
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, **keys
        )
        builder.save()

    def load_v1(self, tags: tuple[str, ...] = ("serve",)) -> Callable[[Any], dict[str, Any]]:
        session = v1.Session(graph=tf.Graph())
        with session.graph.as_default():
            signature = v1.saved_model.load(session, tags, self.name).signature_def[
                "serving_default"
            ]
        fetches = {key: info.name for key, info in sorted(signature.outputs.items())}
        return lambda inputs: session.run(
            fetches, {signature.inputs[k].name: v for k, v in inputs.items()}
        )


def tensors(inputs: Mapping[str, Any]) -> list[tuple[str, tf.Tensor]]:
    return [(name, tf.constant(value)) for name, value in inputs.items()]


def new_session(**config: Any) -> Any:
    """For a `with`, inside which a new graph is the default."""
    return v1.Session(graph=tf.Graph(), config=v1.ConfigProto(**config))


def main(topic: str, *models: Callable[[Model], None]) -> None:
    """Works inside the topic's folder, so that no file records a path from outside it."""
    (CASES / topic).mkdir(parents=True, exist_ok=True)
    v1.disable_control_flow_v2()  # for graphs in a session; functions keep the new form
    with contextlib.chdir(CASES / topic):
        for build in models:
            if re.search(sys.argv[1] if len(sys.argv) > 1 else "", build.__name__):
                shutil.rmtree(build.__name__, ignore_errors=True)
                build(Model(build.__name__))
