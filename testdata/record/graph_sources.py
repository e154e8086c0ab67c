"""Graphs that take their data from iterators, queues, parsers and decoders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from saved import Model, main, new_session, v1

SPEC = {
    "size": tf.io.FixedLenFeature([2], tf.float32),
    "unused": tf.io.FixedLenFeature([], tf.int64, 0),
    "ids": tf.io.VarLenFeature(tf.int64),
}


def frozen_case(m: Model, session: Any, y: tf.Tensor, feeds: Any, inputs: Any, **keys: Any) -> None:
    outputs = {"y": session.run(tf.identity(y, "y"), feeds)}
    Path(f"{m.name}.pb").write_bytes(session.graph_def.SerializeToString(deterministic=True))
    m.case(inputs, outputs, model=f"{m.name}.pb", **keys)


def iterator(m: Model) -> None:
    with new_session() as session:
        dataset = tf.data.Dataset.from_tensors((np.int32(1), m.floats(3))).batch(2)
        _, x = v1.data.make_initializable_iterator(dataset).get_next()
        value = m.floats(2, 3)
        frozen_case(m, session, x @ m.floats(3, 2), {x: value}, {x.name: value})


def queue(m: Model) -> None:
    with new_session() as session:
        fifo = tf.queue.FIFOQueue(8, [tf.float32, tf.int32], [[3], []])
        (x, _), (_, k) = fifo.dequeue_many(2), fifo.dequeue()
        feeds = {x: m.floats(2, 3), k: np.int32(3)}
        inputs = {x.op.name: feeds[x], k.name: feeds[k]}
        frozen_case(m, session, x * tf.cast(k, tf.float32), feeds, inputs)


def features(m: Model) -> dict[str, np.ndarray]:
    return {"ids": np.array([[3, 1, 4], [1, 5, 9]]), "size": m.floats(2, 2)}


def examples(columns: Mapping[str, np.ndarray]) -> list[bytes]:
    def feature(row: np.ndarray) -> tf.train.Feature:
        kind = "float_list" if row.dtype == np.float32 else "int64_list"
        return tf.train.Feature(**{kind: {"value": row.tolist()}})

    rows = [{key: feature(column[k]) for key, column in columns.items()} for k in range(2)]
    return [tf.train.Example(features={"feature": row}).SerializeToString() for row in rows]


def combine(size: tf.Tensor, indices: tf.Tensor, ids: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    parts = [size, indices, ids, shape]
    return tf.concat([tf.cast(tf.reshape(part, [-1]), tf.float32) for part in parts], 0)


def parse_example(m: Model) -> None:
    """A SavedModel whose signature takes serialized examples."""
    root, columns = tf.Module(), features(m) | {"ragged": m.floats(2, 3)}

    def serve(examples: tf.Tensor) -> dict[str, tf.Tensor]:
        parsed = tf.io.parse_example(examples, SPEC | {"ragged": tf.io.RaggedFeature(tf.float32)})
        ids, ragged = parsed["ids"], parsed["ragged"]
        y = combine(parsed["size"], ids.indices, ids.values, ids.dense_shape)
        return {"y": y, "values": ragged.values, "splits": ragged.row_splits}

    serialized = {"examples": examples(columns)}
    m.save(root, serve, serialized)
    m.case(columns, m.load()(serialized))


def parse_example_v1(m: Model) -> None:
    with new_session() as session:
        serialized, columns = v1.placeholder(tf.string, [None]), features(m)
        indices, ids, shape, dense = tf.raw_ops.ParseExample(
            serialized=serialized,
            names=tf.constant([], tf.string),
            sparse_keys=["ids"],
            dense_keys=["size"],
            dense_defaults=[tf.constant([])],
            sparse_types=[tf.int64],
            dense_shapes=[[2]],
        )
        y = combine(dense[0], indices[0], ids[0], shape[0])
        frozen_case(m, session, y, {serialized: examples(columns)}, columns)


def parse_single_example(m: Model) -> None:
    with new_session() as session:
        serialized, columns = v1.placeholder(tf.string, []), features(m)
        indices, ids, shape, dense = tf.raw_ops.ParseSingleExample(
            serialized=serialized,
            num_sparse=1,
            sparse_keys=["ids"],
            dense_keys=["size"],
            dense_defaults=[tf.constant([])],
            sparse_types=[tf.int64],
            dense_shapes=[[2]],
        )
        y = combine(dense[0], indices[0], ids[0], shape[0])
        first = {key: column[0] for key, column in columns.items()}
        frozen_case(m, session, y, {serialized: examples(columns)[0]}, first)


def pixels(m: Model, *shape: int) -> np.ndarray:
    return m.rng.integers(0, 256, shape).astype(np.uint8)


def decode_jpeg(m: Model) -> None:
    with new_session() as session:
        image = tf.io.decode_jpeg(v1.placeholder(tf.string, []), 3)
        y, value = tf.cast(image, tf.float32) / 255, pixels(m, 2, 2, 3)
        frozen_case(
            m,
            session,
            y,
            {image: value},
            {"DecodeJpeg": value},
            convert_args=["--inputs=DecodeJpeg"],
        )


def decode_in_loop(m: Model) -> None:
    with new_session() as session:
        files = v1.placeholder(tf.string, [None])
        images = tf.map_fn(
            lambda file: tf.io.decode_png(file, 1), files, fn_output_signature=tf.uint8
        )
        y, value, name = tf.cast(images, tf.float32) / 255, pixels(m, 1, 2, 2, 1), images.op.name
        frozen_case(
            m, session, y, {images: value}, {name: value}, convert_args=[f"--inputs={name}"]
        )


def decode_wav(m: Model) -> None:
    with new_session() as session:
        audio, rate = tf.audio.decode_wav(v1.placeholder(tf.string, []), 1, 4)
        y, value = audio * tf.cast(rate, tf.float32), m.floats(4, 1)
        keys = {
            "training_inputs": {rate.name: 16000},
            "convert_args": ["--inputs=DecodeWav", f"--set={rate.name}=16000"],
        }
        frozen_case(m, session, y, {audio: value, rate: 16000}, {"DecodeWav": value}, **keys)


main(
    "graph",
    iterator,
    queue,
    parse_example,
    parse_example_v1,
    parse_single_example,
    decode_jpeg,
    decode_in_loop,
    decode_wav,
)
