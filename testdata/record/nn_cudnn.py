"""The recurrent layers that TensorFlow writes on a machine with a GPU.

CudnnRNN has no CPU kernel. Each case holds the op as it is exported, and expects what the Keras
layer with the same weights gives on its standard path.
"""

from collections.abc import Callable
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras.src.backend.tensorflow.rnn import _cudnn_gru, _cudnn_lstm
from layout import R
from case_file import CASES, write_case
from recorder import Builder
from tf_keras.src.layers.rnn import gru, lstm

BATCH, STEPS, INPUTS, UNITS = 3, 4, 3, 2
LENGTHS = np.int32([4, 1, 3])
MASK = np.arange(STEPS) < LENGTHS[:, None]


def run(b: Builder, layer: Any, x: Any, **arguments: Any) -> list[np.ndarray]:
    """Gives the layer seeded weights, and runs it eagerly."""
    layer.build(x.shape)
    layer.set_weights([b.uniform(w.shape, -1, 1) for w in layer.get_weights()])
    return [np.asarray(y) for y in layer(tf.constant(x), **arguments)]


def keras_3(b: Builder, graph: tf.Graph) -> Any:
    x, zeros = b.uniform((BATCH, STEPS, INPUTS), -2, 2), np.zeros((BATCH, UNITS), np.float32)
    options = {"return_sequences": True, "return_state": True, "zero_output_for_mask": True}
    first, second = keras.layers.LSTM(UNITS, **options), keras.layers.GRU(UNITS, **options)
    second.go_backwards = True
    expected = run(b, first, x) + run(b, second, x, mask=MASK)
    weights = [first.get_weights(), second.get_weights()]
    with graph.as_default():
        fed, mask = b.feed(x, [None, STEPS, INPUTS]), b.feed(MASK, [None, STEPS])
        _, y, states = _cudnn_lstm(fed, zeros, zeros, *weights[0], None, False, False, True)
        _, z, state = _cudnn_gru(fed, zeros, *weights[1], mask, False, True, True)
    return [y, *states, z, *state], expected


def keras_2(b: Builder, graph: tf.Graph) -> Any:
    x, state = b.uniform((BATCH, STEPS, INPUTS), -2, 2), b.uniform((BATCH, UNITS), -1, 1)
    first = tf_keras.layers.LSTM(UNITS, return_state=True)
    second = tf_keras.layers.GRU(UNITS, return_sequences=True, return_state=True)
    initial = tf.constant(state)
    expected = run(b, first, x, mask=tf.constant(MASK), initial_state=[initial, -initial])
    expected += run(b, second, x, initial_state=initial)
    weights = [first.get_weights(), second.get_weights()]
    with graph.as_default():
        fed, h, lengths = b.feed(x, [None, None, INPUTS]), b.feed(state), b.feed(LENGTHS)
        y = lstm.gpu_lstm(fed, h, -h, *weights[0], None, False, False, lengths, False)
        z = gru.gpu_gru(fed, h, *weights[1], None, False, False, None, True)
    return [y[0], y[2], y[3], z[1], z[2]], expected


def stacked(b: Builder, graph: tf.Graph, mode: str) -> Any:
    """Two bidirectional layers, time-major, with their weights in canonical form."""
    x = b.uniform((BATCH, STEPS, INPUTS), -2, 2)
    options: dict[str, Any] = {"return_sequences": True, "return_state": True}
    y, states, matrices, biases = x, [], [], []
    for _ in range(2):
        if mode == "lstm":
            inner, gates, mask = keras.layers.LSTM(UNITS, **options), 4, MASK
        else:
            inner, gates, mask = keras.layers.SimpleRNN(UNITS, mode[4:], **options), 1, None
        layer = keras.layers.Bidirectional(inner)
        y, *finals = run(b, layer, y, mask=mask)
        states += finals
        for side in (layer.forward_layer, layer.backward_layer):
            kernel, recurrent, bias = side.get_weights()
            matrices += np.split(kernel.T, gates) + np.split(recurrent.T, gates)
            biases += np.split(bias / 4, gates) + np.split(bias * 3 / 4, gates)
    sizes = {"num_layers": 2, "num_units": UNITS, "input_size": INPUTS}
    kind = {"rnn_mode": mode, "direction": "bidirectional"}
    with graph.as_default():
        fed, zeros = b.feed(x.transpose(1, 0, 2)), tf.zeros((4, BATCH, UNITS))
        if mode != "rnn_relu":
            biases = [tf.identity(b.feed(biases[0])), *biases[1:]]  # So that nothing folds.
        pack = R.CudnnRNNCanonicalToParamsV2 if mode == "lstm" else R.CudnnRNNCanonicalToParams
        params = pack(**sizes, weights=matrices, biases=biases, **kind)
        given = {"input": fed, "input_h": zeros, "input_c": zeros, "params": params, **kind}
        if mode == "lstm":
            results = R.CudnnRNNV3(**given, sequence_lengths=b.feed(LENGTHS))[:3]
            return results, [y.transpose(1, 0, 2), np.stack(states[::2]), np.stack(states[1::2])]
        results = (R.CudnnRNNV2 if mode == "rnn_tanh" else R.CudnnRNN)(**given)[:2]
        return results, [y.transpose(1, 0, 2), np.stack(states)]


def record(name: str, build: Callable[..., Any], *arguments: str) -> None:
    b, graph = Builder(name), tf.Graph()
    results, expected = build(b, graph, *arguments)
    with graph.as_default():
        outputs = [tf.identity(t, name=f"out{k}").op.name for k, t in enumerate(results)]
    inputs = {t.op.name: value for t, value in b.feeds.items()}
    path = CASES / "nn" / f"cudnn-{name}.pb"
    named = dict(zip(outputs, expected, strict=True))
    write_case(path.with_suffix(".case.json"), path.name, inputs, named)
    path.write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))


if __name__ == "__main__":
    # Keras puts a GRU's gates into cuDNN's order only in a build for CUDA.
    info = mock.Mock(return_value={"is_cuda_build": True, "is_rocm_build": False})
    with (
        mock.patch.object(tf.sysconfig, "get_build_info", info),
        mock.patch.object(tf.compat.v2.sysconfig, "get_build_info", info),
    ):
        record("keras-3", keras_3)
        record("keras-2", keras_2)
    for rnn_mode in ("lstm", "rnn_tanh", "rnn_relu"):
        record(f"stacked-{rnn_mode.removeprefix('rnn_')}", stacked, rnn_mode)
