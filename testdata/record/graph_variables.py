"""Variables that inference reads in every way, or writes."""

from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import state_ops
import tf_keras
from saved import Model, main, new_session, v1

RESET = ["--state=reset"]


def stateful_case(m: Model, call: Callable[[Any], Any], inputs: Any) -> None:
    m.case(inputs, call(inputs), convert_args=RESET)
    m.second_call(call(inputs))


def reads(m: Model) -> None:
    root = tf.Module()
    root.a, root.b = tf.Variable(m.floats(4, 2)), tf.Variable(m.floats(2, 4))

    def serve(ids: tf.Tensor) -> list[tf.Tensor]:
        handle = root.b.handle
        total = tf.zeros([2])
        for k in tf.range(ids[0, 0] % 3 + 1):
            total += root.a[k] if k > 0 else root.b[:, k]
        return [
            tf.gather(root.a, ids),
            tf.raw_ops.ResourceGather(resource=handle, indices=ids, dtype=tf.float32, batch_dims=1),
            root.a.gather_nd(ids[:, :1]),
            tf.raw_ops.VariableShape(input=handle),
            tf.raw_ops.VarIsInitializedOp(resource=handle),
            total,
        ]

    inputs = {"ids": np.array([[2, 0], [1, 3]], np.int32)}
    m.save(root, serve, inputs)
    m.case(inputs, m.load()(inputs))


def updates(m: Model) -> None:
    root = tf.Module()
    root.a, root.b = tf.Variable(m.floats(3), name="a"), tf.Variable(m.floats(3), name="b")

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        old = root.a.read_value()
        root.a.assign_add(x[0])
        root.a.scatter_update(tf.IndexedSlices(x[1, :1], tf.constant([2])))
        root.a.scatter_nd_add([[0]], x[1, 1:2])
        result = {"old": old * root.b, "new": root.a * x}
        root.b.assign(old)
        return result

    inputs = {"x": m.floats(2, 3)}
    m.save(root, serve, inputs)
    stateful_case(m, m.load(), inputs)


def writes_in_control_flow(m: Model) -> None:
    root = tf.Module()
    root.total, root.rises = tf.Variable(m.floats(3), name="total"), tf.Variable(1, name="rises")

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        for row in x:
            root.total.assign_sub(row * 0.5)
            if row[0] > 0:
                root.rises.assign_add(2)
        return {"y": root.total * tf.cast(root.rises, tf.float32)}

    inputs = {"x": np.array([[1, 2, 3], [-1, 0.5, 2], [0.25, -1, 1]], np.float32)}
    m.save(root, serve, inputs)
    stateful_case(m, m.load(), inputs)


def unread_counter(m: Model) -> None:
    root = tf.Module()
    root.calls, root.scratch = tf.Variable(0), tf.Variable(m.floats(3))

    def serve(x: tf.Tensor) -> tf.Tensor:
        root.calls.assign_add(1)
        root.scratch.assign(x[0])
        return x * root.scratch

    inputs = {"x": m.floats(2, 3)}
    m.save(root, serve, inputs)
    m.case(inputs, m.load()(inputs))


def tf1_state(m: Model) -> None:
    """A recurrent cell in a TF1 loop, whose state is a reference variable."""
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        state = v1.Variable(m.floats(3), use_resource=False, name="state")
        steps = v1.Variable(0.5, use_resource=True, name="steps")
        w = v1.Variable(m.floats(3), use_resource=True)

        def cell(k: tf.Tensor, h: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return k + 1, tf.tanh(h * w + x[k] * steps)

        _, h = v1.while_loop(lambda k, _: k < tf.shape(x)[0], cell, [0, state + 0])
        with tf.control_dependencies([h]):
            counted = steps.assign_add(1.0, read_value=False)
        with tf.control_dependencies([counted]):
            y = v1.assign_add(state, h) * 2
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"y": y})
    stateful_case(m, m.load_v1(), {"x": m.floats(2, 3)})


def tf1_scatters(m: Model) -> None:
    """Scatters into a resource variable, and asks whether a reference variable is initialized."""
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        state = v1.Variable(m.floats(3), use_resource=True, name="state")
        w = v1.Variable(m.floats(3), use_resource=False)
        place, value = tf.constant([[1]]), x[1, :1]
        with tf.control_dependencies([state.scatter_add(tf.IndexedSlices(x[0, :2], [2, 0])).op]):
            updated = state.scatter_nd_update(place, value)
        y = updated * w + tf.cast(v1.is_variable_initialized(w), tf.float32)
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"y": y})
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load_v1()(inputs), convert_args=RESET)


def tf1_data_edges(m: Model) -> None:
    """Only data edges say that each access comes after the write before it."""
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        total, scale, rows = (
            v1.Variable(m.floats(3), use_resource=is_resource)
            for is_resource in (False, False, True)
        )
        twice = v1.assign_add(total, v1.assign_add(total, x[0]) * 2)
        written = v1.assign(scale, x[1]) * 3
        product = tf.raw_ops.Mul(x=scale._ref(), y=written)
        place = tf.argmax(rows.assign(x[0]))
        picked = tf.raw_ops.ResourceGather(resource=rows.handle, indices=place, dtype=tf.float32)
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"picked": picked, "product": product, "twice": twice + 0})
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load_v1()(inputs), convert_args=RESET)


def written_back(m: Model) -> None:
    """As in a JAX export, the state goes through the call and is stored again unchanged."""
    root = tf.Module()
    root.mean = tf.Variable(m.floats(3))

    def serve(x: tf.Tensor) -> tf.Tensor:
        y, mean = tf.identity_n([x - root.mean, root.mean])
        root.mean.assign(tf.identity(mean))
        return y

    inputs = {"x": m.floats(2, 3)}
    m.save(root, serve, inputs)
    m.case(inputs, m.load()(inputs))


def tf0_variable(m: Model) -> None:
    """The op that variables were before TensorFlow 1.0."""

    def old_op(shape: Any, dtype: tf.DType, name: str) -> tf.Tensor:
        return tf.raw_ops.Variable(shape=shape, dtype=dtype, name=name)

    with new_session() as session, mock.patch.object(state_ops, "variable_op_v2", old_op):
        x = v1.placeholder(tf.float32, [None, 3])
        y = v1.assign_add(v1.Variable(m.floats(3), use_resource=False), x[0])
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"y": y * 2})
    stateful_case(m, m.load_v1(), {"x": m.floats(2, 3)})


def tf1_moving_average(m: Model) -> None:
    """Writes only on the training branch, so inference needs no --state."""
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        mean = v1.Variable(m.floats(3), use_resource=False)

        def while_training() -> tf.Tensor:
            batch_mean, variance = tf.nn.moments(x, [0])
            with tf.control_dependencies([v1.assign_sub(mean, (mean - batch_mean) * 0.1)]):
                return batch_mean * tf.math.rsqrt(variance)

        training = v1.placeholder_with_default(False, [], "is_training")
        y = x - v1.cond(training, while_training, lambda: tf.identity(mean))
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"y": y})
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load_v1()(inputs))


def tf1_conditional_write(m: Model) -> None:
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        peak = v1.Variable(0.0, use_resource=False, name="peak")
        top = tf.reduce_max(x)
        y = x / v1.cond(top > peak, lambda: v1.assign(peak, top) + 1, lambda: peak + 1)
        session.run(v1.global_variables_initializer())
        m.save_v1(session, {"x": x}, {"y": y})
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load_v1()(inputs), convert_args=RESET, refused="writes the variable peak")


def stateful_lstm(m: Model) -> None:
    tf_keras.utils.set_random_seed(1)
    root = tf.Module()
    layer = tf_keras.layers.LSTM(2, stateful=True, recurrent_activation="hard_sigmoid")
    inputs = {"x": m.floats(1, 3, 2)}
    layer(inputs["x"])
    root.variables_in_use = layer.variables + list(layer.states)
    m.save(root, lambda x: {"y": layer(tf.ensure_shape(x, [1, 3, 2]))}, inputs)
    stateful_case(m, m.load(), inputs)


def trains(m: Model) -> None:
    """No case: its `train` signature must be refused."""
    root = tf.Module()
    root.w = tf.Variable(2.0, name="w")
    x = tf.TensorSpec([], name="x")

    @tf.function(input_signature=[x])
    def train(x: tf.Tensor) -> tf.Tensor:
        tf.raw_ops.ResourceApplyGradientDescent(var=root.w.handle, alpha=0.1, delta=x)
        return root.w * x

    predict = tf.function(lambda x: root.w * x).get_concrete_function(x)
    tf.saved_model.save(root, m.name, {"train": train, "predict": predict})


main(
    "graph",
    reads,
    updates,
    writes_in_control_flow,
    unread_counter,
    tf1_state,
    tf1_scatters,
    tf1_data_edges,
    written_back,
    tf0_variable,
    tf1_moving_average,
    tf1_conditional_write,
    stateful_lstm,
    trains,
)
