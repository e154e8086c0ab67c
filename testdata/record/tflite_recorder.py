"""Builds small TFLite models op by op, and records what the interpreter makes of them."""

import re
import sys
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from case_file import CASES, write_case

FOLDER = CASES / "tflite"
OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def filled(kind: str, **fields: Any) -> Any:
    """Gives one of the schema's objects."""
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        getattr(made, name)
        setattr(made, name, value)
    return made


class Tensor(int):
    pass


class Model:
    """`m.ADD(x, y, Add={...})` adds that op with AddOptions. Other operands become constants."""

    def __init__(self, name: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.graph = filled("SubGraph", tensors=[], inputs=[], operators=[])
        self.model = filled("Model", version=3, operatorCodes=[], subgraphs=[self.graph])
        self.model.buffers = [filled("Buffer")]
        self.feeds: dict[str, Any] = {}
        self.switches: dict[str, Any] = {}  # inputs that only serve training
        self.keys: dict[str, Any] = {}

    def weights(self, *shape: int) -> Any:
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def tensor(self, name: str, dtype: Any, shape: Any = (), buffer: int = 0) -> Tensor:
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        name += str(len(self.graph.tensors))
        tensor = filled("Tensor", name=name, type=kind, shape=shape, buffer=buffer)
        self.graph.tensors.append(tensor)
        return Tensor(len(self.graph.tensors) - 1)

    def feed(self, value: Any) -> Tensor:
        array = narrowed(value)
        self.graph.inputs.append(self.tensor("in", array.dtype, array.shape))
        self.feeds[self.graph.tensors[-1].name] = array
        return Tensor(self.graph.inputs[-1])

    def x(self, *shape: int) -> Tensor:
        return self.feed(self.weights(*shape) * 2)

    def operand(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        array = narrowed(value)
        self.model.buffers.append(filled("Buffer", data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor("weight", array.dtype, array.shape, len(self.model.buffers) - 1)

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*operands: Any, gives: str = "f", custom: bytes = b"", **options: Any) -> Any:
            """`gives` has NumPy's letter for the dtype of each output."""
            number = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
            code = filled("OperatorCode", builtinCode=number)
            code.deprecatedBuiltinCode = min(number, 127)
            code.customCode, code.version = op if custom else None, 2 if op == "BROADCAST_TO" else 1
            node = filled("Operator", opcodeIndex=len(self.model.operatorCodes))
            node.inputs = [self.operand(value) for value in operands]
            node.outputs = [self.tensor(op.lower(), letter) for letter in gives]
            node.customOptions = list(custom) or None
            for kind, fields in options.items():
                node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{kind}Options")
                node.builtinOptions = filled(f"{kind}Options", **fields)
            self.model.operatorCodes.append(code)
            self.graph.operators.append(node)
            return node.outputs[0] if len(gives) == 1 else node.outputs

        return add

    def shaped(self, tensor: Tensor, *shape: int) -> Tensor:
        """The interpreter works most shapes out, but not those of custom ops and sparse tensors."""
        self.graph.tensors[tensor].shape = shape
        return tensor

    def finish(self, outputs: Any) -> bytes:
        self.graph.outputs = tf.nest.flatten(outputs)
        builder = flatbuffers.Builder(0)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def narrowed(value: Any) -> Any:
    array = np.asarray(value)
    return array.astype({"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype))


def interpret(content: bytes, feeds: Mapping[str, Any], has_custom_ops: bool) -> dict[str, Any]:
    """Only the default delegate, XNNPACK, has MediaPipe's ops."""
    resolvers = tf.lite.experimental.OpResolverType
    resolver = resolvers.AUTO if has_custom_ops else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    if interpreter.get_signature_list():
        return dict(interpreter.get_signature_runner("serving_default")(**feeds))
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], feeds[detail["name"]])
    interpreter.invoke()
    return {d["name"]: interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()}


def record(name: str, build: Callable[[Model], Any]) -> None:
    """`build` gives the outputs, or a whole file that TensorFlow's converter made."""
    m = Model(name)
    built = build(m)
    content = built if isinstance(built, bytes) else m.finish(built)
    codes = schema.ModelT.InitFromPackedBuf(content).operatorCodes
    ops = {(code.customCode or b"").decode() or OP_NAMES[code.builtinCode] for code in codes}
    results = interpret(content, m.feeds | m.switches, any(code.customCode for code in codes))
    if m.switches:
        m.keys["training_inputs"] = {key: value.item() for key, value in m.switches.items()}
    path = FOLDER / f"{name}.case.json"
    write_case(path, f"{name}.tflite", m.feeds, results, ops=sorted(ops), **m.keys)
    (FOLDER / f"{name}.tflite").write_bytes(content)


def main(cases: Mapping[str, Any]) -> None:
    """Records each function named case_NAME that matches the script's argument."""
    for key, build in cases.items():
        name = key.removeprefix("case_").replace("_", "-")
        if key.startswith("case_") and re.search("".join(sys.argv[1:2]), name):
            record(name, build)
