"""Random ops. No two runtimes draw the same numbers, so the cases fetch what all draws share."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main

R = tf.raw_ops
# A mean of this many is off by 0.05, and so rounds differently, once in 1e20 runs.
DRAWS = 40_000


def to_tenths(x: tf.Tensor, axis: int | None = None) -> tf.Tensor:
    return tf.round(tf.reduce_mean(tf.cast(x, tf.float32), axis) * 10)


def floats(b: Builder) -> Any:
    b.note(unverifiable=True)
    shape = b.feed(np.array([DRAWS // 4, 8], np.int32))
    uniform, normal = tf.random.uniform(shape), tf.random.normal(shape, seed=5)
    truncated = tf.random.truncated_normal(shape, seed=5)
    return [
        [tf.shape(uniform), to_tenths(uniform), to_tenths(uniform < 0.2)],
        [to_tenths(normal), to_tenths(normal * normal)],
        [to_tenths(truncated), tf.round(tf.reduce_max(truncated) * 10)],
    ]


def integers(b: Builder) -> Any:
    b.note(unverifiable=True)
    b.trap("RandomUniformInt", wrong=ALL)
    drawn = tf.random.uniform([DRAWS], -2, b.feed(np.int64(3)), tf.int64)
    return [tf.reduce_min(drawn), tf.reduce_max(drawn), to_tenths(tf.equal(drawn, 2))]


def multinomial(b: Builder) -> Any:
    b.note(unverifiable=True)
    b.trap("Multinomial", wrong=["cpu"])
    logits = b.feed(np.log(np.array([[1, 4, 5], [5, 4, 1], [5, 4, 1]], np.float32)))
    drawn = tf.random.categorical(logits, DRAWS)
    return [to_tenths(tf.equal(drawn, 0), 1), to_tenths(tf.equal(drawn[1], drawn[2]))]


def stateless(b: Builder, seed: tf.Tensor) -> list[tf.Tensor]:
    key, counter = R.StatelessRandomGetKeyCounter(seed=seed)
    key2, counter2, algorithm = R.StatelessRandomGetKeyCounterAlg(seed=seed)
    drawn = [
        R.StatelessRandomUniform(shape=[7], seed=seed),
        R.StatelessRandomNormal(shape=[7], seed=seed),
        R.StatelessRandomUniformV2(
            shape=[7], key=key, counter=counter, alg=R.StatelessRandomGetAlg()
        ),
        R.StatelessRandomNormalV2(shape=[7], key=key2, counter=counter2, alg=algorithm),
        tf.random.stateless_uniform([200], seed)[::30]
        + tf.random.stateless_normal([900], seed)[-7:],
    ]
    x = b.f(7)
    return [x + numbers for numbers in drawn]


def constant_seed(b: Builder) -> Any:
    return stateless(b, tf.constant([3, -8]))


def fed_seed(b: Builder) -> Any:
    b.note(refused="StatelessRandom")
    return stateless(b, b.i(2))


def large_draws(b: Builder) -> Any:
    """Too many numbers for constant folding, which does not let a model grow."""
    given = {"shape": [5000], "seed": [3, -8]}
    key, counter, algorithm = R.StatelessRandomGetKeyCounterAlg(seed=given["seed"])
    keyed = {"shape": [5000], "key": key, "counter": counter, "alg": algorithm}
    drawn = [
        *(R.StatelessRandomUniform(**given), R.StatelessRandomNormal(**given)),
        *(R.StatelessRandomUniformV2(**keyed), R.StatelessRandomNormalV2(**keyed)),
    ]
    places = b.i(6, lo=0, hi=5000)
    return [tf.gather(numbers, places) for numbers in drawn]


BUILDS: list[Build] = [floats, integers, multinomial, constant_seed, fed_seed, large_draws]

if __name__ == "__main__":
    main("random", {build.__name__.replace("_", "-"): build for build in BUILDS})
