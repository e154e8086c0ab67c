"""Cases for what conversion strips: checks, dropout in each spelling, and training switches."""

from typing import Any

import numpy as np
import tensorflow as tf

from recorder import Build, Builder, main

v1 = tf.compat.v1
raw = tf.raw_ops


def pass_through(b: Builder) -> Any:
    x = b.batch(2, 3)
    check = tf.debugging.assert_less(x, 100.0)
    with tf.control_dependencies([check, tf.print(x), raw.ControlTrigger(), tf.no_op()]):
        y = tf.identity(x)
    y = raw.Snapshot(input=tf.stop_gradient(raw.PreventGradient(input=y)))
    y = raw.DeepCopy(x=raw.GuaranteeConst(input=tf.ensure_shape(y, [None, 3])))
    y = raw.CheckNumericsV2(tensor=tf.debugging.check_numerics(y, "y"), message="y")
    y = raw.Print(input=y, data=[x], first_n=0)
    return [*tf.identity_n([tf.sin(y), x]), b.as_op(x * 2, "RefIdentity", [x * 2])]


def optional_input(b: Builder) -> Any:
    return b.batch(2, 3) * v1.placeholder_with_default([1.0, 2.0, 3.0], [3], "gains")


def setting(b: Builder, name: str, value: Any, default: Any = None) -> tf.Tensor:
    dtype = tf.constant(value).dtype
    if default is None:
        return b.training_input(v1.placeholder(dtype, name=name), value)
    return b.training_input(v1.placeholder_with_default(default, [], name), value)


def old_dropout(x: tf.Tensor, keep: Any) -> tf.Tensor:
    """As TensorFlow spelled it until 1.12."""
    return v1.div(x, keep) * tf.floor(keep + tf.random.uniform(tf.shape(x)))


def cast_dropout(x: tf.Tensor, rate: Any) -> tf.Tensor:
    """From 1.14 to 2.6."""
    return x * (1 / (1 - rate)) * tf.cast(tf.random.uniform(tf.shape(x)) >= rate, tf.float32)


def stateless_dropout(x: tf.Tensor, rate: Any) -> tf.Tensor:
    return tf.nn.experimental.stateless_dropout(x, rate, [1, 2])


def dropouts(b: Builder) -> Any:
    x = b.batch(2, 3, 4)
    keep, rate = setting(b, "keep", 1.0), setting(b, "p", 0.0, default=0.5)
    keep.set_shape([])
    first = tf.math.reciprocal(keep) * x * tf.floor(keep + tf.random.uniform(tf.shape(x)))
    spatial = tf.nn.dropout(x, rate, noise_shape=[tf.shape(x)[0], 1, 4])
    layers = [first, old_dropout(x, keep), cast_dropout(x, rate), stateless_dropout(x, rate)]
    return [tf.tanh(y) for y in [*layers, spatial, v1.nn.dropout(x, keep_prob=keep)]]


def moments_norm(x: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, [0])
    return tf.nn.batch_normalization(x, mean, variance, None, None, 1e-3)


def in_both_forms(name: str, build: Build) -> dict[str, Build]:
    """With Switch and Merge, and with If."""

    def flat(b: Builder) -> Any:
        v1.disable_control_flow_v2()
        try:
            return build(b)
        finally:
            v1.enable_control_flow_v2()

    return {f"{name}-v1": flat, f"{name}-v2": build}


def switch_that_defaults_to_true(b: Builder) -> Any:
    x, training = b.batch(3, 4), setting(b, "flag", False, default=True)
    hidden = x @ b.w(4, 5)
    hidden = tf.cond(training, lambda: moments_norm(hidden), lambda: hidden * b.w(5) + b.w(5))
    return tf.cond(training, lambda: tf.nn.dropout(hidden, 0.5), lambda: hidden) @ b.w(5, 2)


def switch_that_picks_the_rate(b: Builder) -> Any:
    phase = tf.cast(setting(b, "phase", 0), tf.bool)
    keep = tf.cond(phase, lambda: tf.constant(0.7), lambda: tf.constant(1.0))
    return tf.tanh(old_dropout(b.batch(2, 4), keep))


def switch_that_is_true_for_inference(b: Builder) -> Any:
    x, rate = b.batch(2, 4), setting(b, "rate", 0.0)
    frozen = setting(b, "deterministic", True)
    return tf.tanh(tf.cond(frozen, lambda: x, lambda: cast_dropout(x, rate)))


def switch_of_the_model(b: Builder) -> Any:
    x = b.batch(2, 4)
    return tf.cond(b.feed(True), lambda: tf.sin(x), lambda: tf.cos(x))


def dropout_in_a_loop(b: Builder) -> Any:
    keep, weights = setting(b, "keep_prob", 1.0), b.w(4, 4)
    keep.set_shape([])

    def step(i: tf.Tensor, state: tf.Tensor) -> Any:
        return i + 1, tf.tanh(old_dropout(state, keep) @ weights)

    count = b.feed(np.int32(3))
    return tf.while_loop(lambda i, _: i < count, step, [0, b.batch(2, 4)])[1]


CASES: dict[str, Build] = {
    "pass-through": pass_through,
    "optional-input": optional_input,
    "dropouts": dropouts,
    **in_both_forms("switch-defaults-to-true", switch_that_defaults_to_true),
    **in_both_forms("switch-picks-the-rate", switch_that_picks_the_rate),
    **in_both_forms("switch-true-for-inference", switch_that_is_true_for_inference),
    **in_both_forms("switch-of-the-model", switch_of_the_model),
    **in_both_forms("dropout-in-a-loop", dropout_in_a_loop),
}

if __name__ == "__main__":
    main("training", CASES)
