"""Pieces of models as people write them with TensorFlow's and Keras's helpers."""

from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras
from case_file import CASES
from recorder import Build, Builder, record
from saved import Model, main, new_session

v1 = tf.compat.v1
VOCABULARY = ["the", "cat", "sat"]


def ctc_greedy(b: Builder) -> Any:
    scores = b.feed(b.uniform((6, 3, 3), -2, 2), [None, None, 3])
    lengths = b.feed(np.array([6, 0, 4], np.int32), [None])
    options = [(True, -1), (False, 0)]
    decode = tf.raw_ops.CTCGreedyDecoder
    return [
        [
            decode(inputs=scores, sequence_length=lengths, merge_repeated=merges, blank_index=blank)
            for merges, blank in options
        ],
        tf.sparse.to_dense(tf.nn.ctc_greedy_decoder(scores, lengths)[0][0], -1),
    ]


def ctc_all_blank(b: Builder) -> Any:
    scores = b.feed(b.uniform((3, 2, 2), 0, 1) + np.array([0, 2], np.float32), [None, None, 2])
    decoded, cost = tf.nn.ctc_greedy_decoder(scores, tf.fill([2], tf.shape(scores)[0]))
    return [tf.sparse.to_dense(decoded[0]), cost]


def printed_integers(b: Builder) -> Any:
    b.note(fails_on=["wasm"], skip_on=["webgl", "webgpu"])
    x = b.feed(np.array([[0, 7, -10], [2**31 - 1, -(2**31), 100_005]]), [None, 3])
    return [tf.as_string(x), tf.strings.to_hash_bucket_fast(tf.as_string(x[0, 1]), 50)]


def missing_strings(b: Builder) -> Any:
    x = b.feed([["", "a"], ["né", ""]], [None, 2])
    return [tf.equal(x, ""), tf.not_equal("", x)]


def labels(b: Builder) -> Any:
    """As classifiers and detectors name their results. One threshold lets nothing through."""
    scores, names = b.batch(2, 3), tf.constant(["Cat", "né", ""])
    return [
        [tf.gather(names, tf.where(scores > least)[:, 1]) for least in (-1.0, 9.0)],
        [
            tf.tile(names[None], [tf.shape(scores)[0], 1]),
            tf.gather_nd(names, tf.where(scores[0] < 9)),
        ],
        tf.as_string(tf.argmax(scores, 1) * 11),
    ]


def division_near_the_limits(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    x = b.feed(np.array([[-(2**31)], [5 - 2**31], [2**31 - 1]], np.int32))
    return x // b.feed(np.array([3, 10, -7, 1_000_000_000], np.int32))


def signal_shorter_than_a_frame(b: Builder) -> Any:
    x = b.feed(b.uniform((2, 20), -1, 1), [None, None])
    return [tf.abs(tf.signal.stft(signal, 32, 8)) for signal in (x, x[0])]


def bag_of_words(m: Model) -> None:
    """Keras gives the mask token the largest int64. The second case has no word to look up."""
    root = tf.Module()
    root.layer = tf_keras.layers.TextVectorization(
        standardize=None, vocabulary=VOCABULARY, output_mode="count"
    )
    texts = {"text": np.array(["the cat the dog", "", "sat"])}
    m.save(root, lambda text: {"counts": root.layer(text)}, texts)
    m.case(texts, m.load()(texts))
    nothing = {"text": np.array([""])}
    m.case(nothing, m.load()(nothing), "-of-none")


def masked_ids(m: Model) -> None:
    root = tf.Module()
    root.any, root.one = (
        tf_keras.layers.IntegerLookup(vocabulary=[1, 2, 7], mask_token=0, output_mode=mode)
        for mode in ("multi_hot", "one_hot")
    )
    ids = {"ids": np.array([[7, 0, 0], [2, 9, 2]])}
    m.save(root, lambda ids: {"any": root.any(ids), "last": root.one(ids[:, -1])}, ids)
    m.case(ids, m.load()(ids))


def feature_columns(m: Model) -> None:
    columns = tf.feature_column
    words = columns.categorical_column_with_vocabulary_list("word", VOCABULARY, num_oov_buckets=2)
    root = tf.Module()
    root.layer = tf_keras.layers.DenseFeatures([columns.indicator_column(words)])
    features = {"word": np.array([["cat"], [""], ["dog"]])}
    m.save(root, lambda word: {"dense": root.layer({"word": word})}, features)
    m.case(features, m.load()(features))


def averages_in_a_branch(m: Model) -> None:
    """A batch norm that updates its reference variables in the training branch, as slim's can."""

    def variable(value: np.ndarray, trainable: bool = True) -> Any:
        return v1.Variable(value, trainable, use_resource=False)

    with new_session() as session:
        x, labels = (v1.placeholder(tf.float32, [None, 3], name) for name in "xy")
        phase = v1.placeholder(tf.bool, name="phase")
        hidden = x @ variable(m.floats(3, 3))
        batch = tf.nn.moments(hidden, [0])
        moving = variable(m.floats(3), False), variable(m.floats(3) + 2, False)

        def update() -> Any:
            with tf.name_scope("AssignMovingAvg"):
                writes = [v1.assign_sub(a, (a - b) / 9) for a, b in zip(moving, batch, strict=True)]
            with tf.control_dependencies(writes):
                return [tf.identity(value) for value in batch]

        mean, variance = tf.cond(phase, update, lambda: [tf.identity(v) for v in moving])
        y = tf.tanh((hidden - mean) * tf.math.rsqrt(variance) @ variable(m.floats(3, 3)))
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean((y - labels) ** 2))
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(
            session, f"{m.name}/model", write_state=False, strip_default_attrs=True
        )
        value = m.floats(2, 3)
        outputs = {y.op.name: session.run(y, {x: value, phase: False})}
    m.case({"x": value}, outputs, model=f"{m.name}/model.meta", training_inputs={"phase": False})


GRAPHS: list[Build] = [
    ctc_greedy,
    ctc_all_blank,
    printed_integers,
    missing_strings,
    labels,
    division_near_the_limits,
    signal_shorter_than_a_frame,
]

if __name__ == "__main__":
    for build in GRAPHS:
        record(CASES / "recipes", build.__name__.replace("_", "-"), build)
    main("recipes", bag_of_words, masked_ids, feature_columns, averages_in_a_branch)
