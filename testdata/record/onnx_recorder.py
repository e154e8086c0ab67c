"""Builds small ONNX models, and records what onnxruntime makes of them."""

import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from case_file import CASES, write_case

FOLDER = CASES / "onnx"


class Graph:
    """`g.Add(x, y)` adds that op. An array or a number as an operand becomes an initializer."""

    def __init__(self, name: str, outer: "Graph | None" = None) -> None:
        self.name, self.opset = name, 23
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.prefix = f"{name}_" if outer else ""
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.initializers: list[Any] = []
        self.functions: list[Any] = []
        self.feeds: dict[str, Any] = {}
        self.keys: dict[str, Any] = {}
        self.has_external_data = False

    def weights(self, *shape: int) -> Any:
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def feed(self, value: Any, open_axes: tuple[int, ...] = ()) -> str:
        value, name = np.asarray(value), f"{self.prefix}in{len(self.inputs)}"
        shape = [f"size{i}" if i in open_axes else size for i, size in enumerate(value.shape)]
        dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        self.feeds[name] = value
        return name

    def x(self, *shape: int, open_axes: tuple[int, ...] = ()) -> str:
        return self.feed(self.weights(*shape) * 2, open_axes)

    def operand(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        name = f"{self.prefix}weight{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*operands: Any, results: int = 1, **attributes: Any) -> Any:
            names = [f"{self.prefix}{op}{len(self.nodes)}_{i}" for i in range(results)]
            inputs = [self.operand(value) for value in operands]
            self.nodes.append(helper.make_node(op, inputs, names, **attributes))
            return names[0] if results == 1 else names

        return add

    def finish(self, *outputs: str) -> Any:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self.nodes, self.name, self.inputs, results, self.initializers)


def flattened(items: Any) -> Iterator[str]:
    for item in [items] if isinstance(items, str) else items:
        yield from [item] if isinstance(item, str) else flattened(item)


def ops_in(nodes: Any) -> Iterator[str]:
    for node in nodes:
        yield node.op_type
        for attribute in node.attribute:
            yield from ops_in(attribute.g.node)


def record(name: str, build: Callable[[Graph], Any]) -> None:
    g = Graph(name)
    outputs = list(flattened(build(g)))
    opsets = [helper.make_opsetid("", g.opset)]
    opsets += [helper.make_opsetid(function.domain, 1) for function in g.functions]
    model = helper.make_model(
        g.finish(*outputs), opset_imports=opsets, functions=g.functions, ir_version=10
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    values = onnxruntime.InferenceSession(model.SerializeToString(), options).run(outputs, g.feeds)
    results = dict(zip(outputs, values, strict=True))
    ops = sorted(set(ops_in(g.nodes)))
    write_case(FOLDER / f"{name}.case.json", f"{name}.onnx", g.feeds, results, ops=ops, **g.keys)
    (FOLDER / f"{name}.onnx.data").unlink(missing_ok=True)
    onnx.save(
        model,
        FOLDER / f"{name}.onnx",
        save_as_external_data=g.has_external_data,
        location=f"{name}.onnx.data",
        size_threshold=64,
    )


def main(cases: Mapping[str, Any]) -> None:
    """Records each function named case_NAME that matches the script's argument."""
    for key, build in cases.items():
        name = key.removeprefix("case_").replace("_", "-")
        if key.startswith("case_") and re.search("".join(sys.argv[1:2]), name):
            record(name, build)
