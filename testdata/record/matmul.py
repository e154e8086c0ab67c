"""Matrix products, Einsum and the recurrent block ops."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Backends, Build, Builder, main

R = tf.raw_ops
STEPS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "Relu": tf.nn.relu,
    "Relu6": tf.nn.relu6,
    "Elu": tf.nn.elu,
    "Sigmoid": tf.sigmoid,
    "Tanh": tf.tanh,
    "LeakyRelu": lambda x: tf.nn.leaky_relu(x, 0.3),
    "GeluExact": tf.nn.gelu,
    "GeluApproximate": lambda x: tf.nn.gelu(x, approximate=True),
}


def plain(b: Builder) -> Any:
    row, rows = b.batch(1, 37), b.f(7, 5)
    return [
        row @ b.w(37, 11),
        tf.matmul(row, b.w(3, 37), transpose_b=True),
        rows @ b.w(5, 19),
        tf.matmul(rows, b.f(7, 2), transpose_a=True),
        tf.matmul(rows, b.w(3, 7), transpose_a=True, transpose_b=True),
        tf.matmul(rows, b.w(5, 2), a_is_sparse=True),
        tf.cast(rows, tf.float64) @ tf.cast(b.w(5, 2), tf.float64),
    ]


def batched(b: Builder) -> Any:
    x, y = b.batch(2, 3, 2, 4), b.batch(2, 3, 5, 4)
    return [
        R.BatchMatMul(x=x, y=y, adj_y=True),
        R.BatchMatMulV2(x=x, y=b.w(4, 3)),
        R.BatchMatMulV2(x=b.w(2, 3), y=x, adj_x=True),
        R.BatchMatMulV2(x=x, y=b.w(1, 1, 3, 4), adj_y=True),
        R.BatchMatMulV3(x=x, y=y, Tout=tf.float32, adj_y=True),
        R.BatchMatMulV2(x=b.feed(b.uniform([2, 2, 4], -1, 1), "any"), y=b.w(4, 3)),
    ]


def broadcast(b: Builder) -> Any:
    b.trap("BatchMatMulV2", throws=["webgl"], wrong=["cpu", "wasm"])
    x = b.batch(2, 1, 2, 3)
    return [x @ b.f(3, 3, 2), b.batch(2, 3, 1, 2) @ x, b.batch(2, 3, 1, 2) @ b.w(3, 2, 2)]


def shared_operand(b: Builder) -> Any:
    b.trap("MatMul", wrong=["wasm"])
    y = b.f(4, 3)
    return [b.f(2, 4) @ y, b.f(2, 3) @ tf.reshape(y, [3, 4]), b.f(2, 6) @ tf.reshape(y, [6, 2])]


def integers(b: Builder) -> Any:
    b.trap("MatMul", throws=["wasm"])
    small = b.i(2, 2, 3, lo=-128, hi=128, dtype=np.int8)
    return [
        tf.matmul(b.i(4, 3), b.i(2, 4), transpose_a=True, transpose_b=True),
        b.i(2, 3, dtype=np.int64) @ b.i(3, 2, dtype=np.int64),
        R.BatchMatMulV3(x=small, y=small, Tout=tf.int32, adj_y=True),
    ]


def complex_numbers(b: Builder) -> Any:
    b.trap("MatMul", throws=["cpu", "webgl"])
    x, y = tf.complex(b.f(3, 2), b.f(3, 2)), tf.complex(b.f(3, 4), b.f(3, 4))
    results = [R.MatMul(a=x, b=y, transpose_a=True), R.BatchMatMulV2(x=y, y=y, adj_y=True)]
    return [part(z) for z in results for part in (tf.math.real, tf.math.imag)]


def empty(b: Builder) -> Any:
    return [b.f(2, 0) @ b.f(0, 3) + b.f(3), b.f(0, 2) @ b.w(2, 3)]


def batched_empty(b: Builder) -> Any:
    x, y = b.f(2, 3, 0), b.f(2, 0, 2)
    return [op(x=x, y=y) + b.f(2) for op in (R.BatchMatMul, R.BatchMatMulV2)]


def batched_shared_operand(b: Builder) -> Any:
    def pair(op: Any) -> list[tf.Tensor]:
        y = b.f(1, 4, 3)
        return [op(x=b.f(1, 2, 4), y=y), op(x=b.f(1, 2, 3), y=tf.reshape(y, [1, 3, 4]))]

    return [pair(R.BatchMatMul), pair(R.BatchMatMulV2)]


def batched_v1_dtypes(b: Builder) -> Any:
    x = tf.complex(b.f(2, 3, 2), b.f(2, 3, 2))
    z = R.BatchMatMul(x=x, y=x, adj_x=True)
    return [tf.math.real(z), tf.math.imag(z), R.BatchMatMul(x=b.i(2, 2, 3), y=b.i(2, 3, 2))]


def fused(b: Builder, x: tf.Tensor, names: list[str], transpose_b: bool = False) -> tf.Tensor:
    inputs = [x, b.w(3, 3, lo=-2, hi=2)]
    y = tf.matmul(*inputs, transpose_b=transpose_b)
    for name in names:
        if name in ("BiasAdd", "Prelu"):
            inputs.append(b.w(3))
            y = y + inputs[-1] if name == "BiasAdd" else tf.nn.relu(y) - inputs[-1] * tf.nn.relu(-y)
        elif name != "NoOp":
            y = STEPS[name](y)
    attrs = {"num_args": len(inputs) - 2, "leakyrelu_alpha": 0.3, "transpose_b": transpose_b}
    return b.as_op(y, "_FusedMatMul", inputs, fused_ops=names, **attrs)


def fused_forms(b: Builder) -> Any:
    x = b.batch(5, 3)
    activations = ("Relu", "Relu6", "Elu", "Sigmoid", "LeakyRelu", "Prelu")
    forms = [["BiasAdd"], ["NoOp", "Relu"], *(["BiasAdd", name] for name in activations)]
    return [fused(b, x, names) for names in forms]


def fused_trap(
    shape: list[int], forms: list[list[str]], transpose_b: bool = False, **kinds: Backends
) -> Build:
    def build(b: Builder) -> Any:
        b.trap("_FusedMatMul", **kinds)
        x = b.f(*shape)
        return [fused(b, x, names, transpose_b) for names in forms]

    return build


def einsum(*equations: str, **kinds: Backends) -> Build:
    sizes = {"a": 2, "b": 3, "c": 2, "d": 4, "e": 3, "B": 3}

    def build(b: Builder) -> Any:
        b.trap("Einsum", **kinds)
        results = []
        for equation in equations:
            terms = equation.split("->")[0].replace("...", "ab").split(",")
            shapes = [[sizes[label] for label in term] for term in terms]
            operands = [b.batch(*s) if s else b.f() for s in shapes]
            results.append(R.Einsum(inputs=operands, equation=equation))
        return results

    return build


def einsum_weights(b: Builder) -> Any:
    x = b.feed(b.uniform([2, 3, 4], -2, 2), [None, None, 4])
    heads = tf.einsum("abc,cde->abde", x, b.w(4, 2, 3))
    return [
        tf.einsum("abcd,cde->abe", heads, b.w(2, 3, 2)),
        tf.einsum("dc,abc->adb", b.w(2, 4), x),
        tf.einsum("...c,...cd->...d", x, b.w(3, 4, 2)),
        tf.einsum("...c,...c->...", x, b.f(2, 1, 4)),
        tf.einsum("ab,bc->ac", b.i(2, 3), b.i(3, 2)),
    ]


def computed_bias(b: Builder) -> Any:
    x, shift = b.f(2, 3), b.f(1, 1, 4)
    return [
        x @ b.w(3, 4) + tf.reshape(tf.tanh(shift), [4]),
        x @ b.w(3, 4) + tf.reduce_sum(b.f(2, 4, 3), [0, 2]),
        x @ b.w(3, 4) + b.f(4) * b.w(4),
    ]


def lstm_weights(b: Builder) -> dict[str, tf.Tensor]:
    states = {"cs_prev": b.batch(2, 3), "h_prev": b.batch(2, 3)}
    return states | {"w": b.w(5, 12), "b": b.w(12), "wci": b.w(3), "wcf": b.w(3), "wco": b.w(3)}


def cells(b: Builder) -> Any:
    x, weights = b.batch(2, 2), lstm_weights(b)
    gru = {"w_ru": b.w(5, 6), "w_c": b.w(5, 3), "b_ru": b.w(6), "b_c": b.w(3)}
    return [
        *R.LSTMBlockCell(x=x, use_peephole=True, cell_clip=0.5, **weights),
        R.LSTMBlockCell(x=x, forget_bias=0.0, cell_clip=-1.0, **weights).h,
        *R.GRUBlockCell(x=x, h_prev=weights["h_prev"], **gru),
    ]


def sequences(b: Builder) -> Any:
    x, weights = b.feed(b.uniform([4, 2, 2], -2, 2), [None, None, 2]), lstm_weights(b)
    short = R.BlockLSTMV2(seq_len_max=tf.constant(3, tf.int64), x=x, use_peephole=True, **weights)
    length = tf.shape(x, tf.int64)[0]
    return [*R.BlockLSTM(seq_len_max=length, x=x, cell_clip=0.7, **weights), short.cs, short.h]


CASES: dict[str, Build] = {
    "plain": plain,
    "batched": batched,
    "broadcast": broadcast,
    "shared-operand": shared_operand,
    "integers": integers,
    "complex": complex_numbers,
    "empty": empty,
    "batched-empty": batched_empty,
    "batched-shared-operand": batched_shared_operand,
    "batched-v1-dtypes": batched_v1_dtypes,
    "computed-bias": computed_bias,
    "fused": fused_forms,
    "fused-other-activations": fused_trap(
        [2, 3], [["BiasAdd", name] for name in ("Tanh", "GeluExact", "GeluApproximate")], throws=ALL
    ),
    "fused-prelu-without-bias": fused_trap(
        [2, 3], [["NoOp", "Prelu"]], throws=ALL[:3], wrong=["webgpu"]
    ),
    "fused-transposed": fused_trap([2, 3], [["BiasAdd", "Relu"]], transpose_b=True, wrong=["wasm"]),
    "fused-batched": fused_trap([2, 2, 3], [["BiasAdd"]], wrong=["wasm"]),
    "einsum": einsum(
        *("aecd,abcd->acbe", "acbe,aecd->abcd", "abc->ca", "ab,cd->da", "a,a->"),
        *("ab,b->ab", "a,bc->bac", ",ab->ba", "abd,ad->ab"),
        throws=["wasm"],
    ),
    "einsum-ellipsis": einsum("...c,cd->...d", "c...,...->...c", "...c->c...", throws=ALL),
    "einsum-diagonals": einsum("aa->", "bab->ab", "bb,bc->cb", "ab->aba", throws=ALL),
    "einsum-capitals": einsum("aB,ab->Bb", throws=["wasm"], wrong=["cpu", "webgl"]),
    "einsum-weights": einsum_weights,
    "recurrent-cells": cells,
    "recurrent-sequences": sequences,
}

if __name__ == "__main__":
    main("matmul", CASES)
