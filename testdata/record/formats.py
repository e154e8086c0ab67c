"""One small model for each way in which TensorFlow stores one."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from saved import Model, main, new_session, tensors, v1
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.distribute.sharded_variable import ShardedVariable

WORDS = ["ant", "bee", "café", "dog"]
QUERY = np.array([["bee", "fox"], ["café", "ant"]], object)


def read_saved_model(folder: str) -> Any:
    return saved_model_pb2.SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes())


def rewrite_as_text(folder: str) -> None:
    text = text_format.MessageToString(read_saved_model(folder), as_one_line=True)
    Path(folder, "saved_model.pbtxt").write_text(text + "\n")
    Path(folder, "saved_model.pb").unlink()


def signatures(m: Model) -> None:
    root = tf.Module()
    root.w, root.b = tf.Variable(m.floats(3, 2), name="w"), tf.Variable(m.floats(2), name="b")
    scale = tf.constant(m.floats(2))
    x = tf.TensorSpec([None, 3], name="x")

    @tf.function(input_signature=[x, tf.TensorSpec([], tf.int32, "unused")])
    def serve(x: tf.Tensor, unused: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"scores": (x @ root.w + root.b) * scale, "echo": x}

    @tf.function(input_signature=[x])
    def multiples(x: tf.Tensor) -> list[tf.Tensor]:
        return [x * float(k) for k in range(1, 12)]

    tf.saved_model.save(root, m.name, {"serving_default": serve, "multiples": multiples})
    inputs = {"x": m.floats(2, 3)}
    both = {"unused": np.int32(7)} | inputs
    m.case(both, m.load()(both), ordered=True)
    outputs = m.load("multiples")(inputs)
    in_order = {f"output_{k}": outputs[f"output_{k}"] for k in range(11)}
    m.case(inputs, in_order, "_other", read_args=["--signature=multiples"], ordered=True)


def no_signature(m: Model) -> None:
    """As TF Hub's TF2 modules are: only functions, traced for training and for inference."""
    root = tf.Module()
    root.a, root.b = tf.Variable(m.floats(3)), tf.Variable(m.floats(3))
    offset = tf.constant(m.floats(3))

    def call(x: tf.Tensor, extra: dict[str, tf.Tensor], training: bool) -> dict[str, tf.Tensor]:
        y = (x * root.b + offset) / extra["scale"]
        return {"z": y + root.a, "y": y * 0 if training else y - extra["bias"]}

    root.__call__, root.double = tf.function(call), tf.function(lambda x: [x * 2.0])
    x = tf.TensorSpec([None, 3], name="x")
    extra = {"scale": tf.TensorSpec([], name="scale"), "bias": tf.TensorSpec([3], name="bias")}
    root.double.get_concrete_function(x)
    for training in (True, False):
        root.__call__.get_concrete_function(x, extra, training)
    tf.saved_model.save(root, m.name, {})
    loaded, value = tf.saved_model.load(m.name), m.floats(2, 3)
    values = {"scale": np.float32(1.5), "bias": m.floats(3)}
    m.case({"x": value} | values, loaded(value, dict(tensors(values)), False))
    outputs = {"output_0": loaded.double(value)[0]}
    m.case({"x": value}, outputs, "_other", read_args=["--signature=double"])


def keras3_export(m: Model) -> None:
    keras.utils.set_random_seed(1)
    layers = [keras.layers.Dense(2), keras.layers.Dropout(0.5), keras.layers.BatchNormalization()]
    keras.Sequential([keras.Input([3], name="x"), *layers]).export(m.name, verbose=False)
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load()(inputs))


def keras3_saved(m: Model) -> None:
    """Its restore op fills only copies of the variables that the signature reads."""
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(2, bias_initializer="ones")])
    tf.saved_model.save(model, m.name)
    inputs = {"inputs": m.floats(2, 3)}
    m.case(inputs, m.load()(inputs))


def no_saver(m: Model) -> None:
    """Has no restore op, and its checkpoint numbers the objects in another order."""

    def build(names: str) -> Any:
        root = tf.Module()
        for name in names:
            setattr(root, name, tf.Variable(m.floats(2)))
        root.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
        root.table.insert(WORDS, m.floats(4))
        return root

    root, inputs = build("ab"), {"words": QUERY}
    options = tf.saved_model.SaveOptions(experimental_skip_saver=True)
    m.save(root, lambda words: root.table.lookup(words) * root.a + root.b, inputs, options=options)
    other = build("ab")
    tf.train.Checkpoint(other, A=tf.Variable(0.0)).write(f"{m.name}/variables/variables")
    m.case(inputs, m.load()(inputs))


def sharded_variable(m: Model) -> None:
    """Traced before saving, so that the signature captures each shard. Outputs are from then."""
    root = tf.Module()
    root.w = ShardedVariable([tf.Variable(m.floats(rows, 2)) for rows in (3, 2, 2)])
    inputs = {"ids": np.array([6, 0, 4, 2], np.int32)}

    def serve(ids: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"last": root.w.variables[-1] * 2, "rows": tf.gather(root.w + 0, ids)}

    m.save(root, serve, inputs)
    m.case(inputs, serve(tf.constant(inputs["ids"])))


def table_without_signature(m: Model) -> None:
    root = tf.Module()
    source = tf.lookup.KeyValueTensorInitializer(WORDS, m.floats(4))
    root.table = tf.lookup.StaticHashTable(source, -1.0)
    spec = tf.TensorSpec([None, 2], tf.string, "words")
    root.__call__ = tf.function(lambda words: root.table.lookup(words), input_signature=[spec])
    tf.saved_model.save(root, m.name, {})
    m.case({"words": QUERY}, {"output_0": tf.saved_model.load(m.name)(QUERY)})


def shape_input(m: Model) -> None:
    """TensorFlow folds the static shape of `like`, so no edge leads from it to the output."""
    inputs = {"x": m.floats(6), "like": m.floats(2, 3)}
    with new_session() as session:
        x, like = (v1.placeholder(tf.float32, v.shape, name) for name, v in inputs.items())
        y = tf.reshape(x, tf.shape(like), "y")
        Path(f"{m.name}.pb").write_bytes(session.graph_def.SerializeToString(deterministic=True))
        m.case(inputs, {"y": session.run(y, {x: inputs["x"]})}, model=f"{m.name}.pb")


def sliced_shards(m: Model) -> None:
    root = tf.Module()
    root.w = tf.Variable(m.floats(3, 70))
    policy = tf.train.experimental.MaxShardSizePolicy(400)
    inputs = {"x": m.floats(1, 3)}
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    m.save(root, lambda x: x @ root.w, inputs, options=options)
    m.case(inputs, m.load()(inputs))


def vocabulary(m: Model) -> None:
    words = Path("words.txt")
    words.write_text("\n".join(WORDS) + "\n", encoding="utf-8")
    root, index = tf.Module(), tf.lookup.TextFileIndex
    source = tf.lookup.TextFileInitializer(
        str(words), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    root.table = tf.lookup.StaticHashTable(source, -1)
    m.save(root, lambda words: root.table.lookup(words), {"words": QUERY})
    words.unlink()
    m.case({"words": QUERY}, m.load()({"words": QUERY}), unverifiable=True)


def restored_table(m: Model) -> None:
    root = tf.Module()
    root.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    root.table.insert(WORDS, tf.range(4, dtype=tf.int64))
    m.save(root, lambda words: root.table.lookup(words), {"words": QUERY})
    m.case({"words": QUERY}, m.load()({"words": QUERY}), unverifiable=True)


def partitioned(m: Model, parts: int, axis: int, **keys: Any) -> tf.Tensor:
    def initial(shape: Any, **_: Any) -> np.ndarray:
        return m.floats(*shape)

    partitioner = v1.fixed_size_partitioner(parts, axis)
    return tf.convert_to_tensor(
        v1.get_variable("w", [4, 3], initializer=initial, partitioner=partitioner, **keys)
    )


def tf1_tags(m: Model) -> None:
    """Two graphs, partitioned reference variables, and a shard for each of two devices."""
    with new_session(device_count={"CPU": 2}) as session:
        x = v1.placeholder(tf.float32, [None, 4], "features")
        with tf.device("/cpu:0"):
            w = partitioned(m, 2, 0, use_resource=False)
        with tf.device("/cpu:1"):
            b = v1.Variable(m.floats(3), use_resource=False)
        logits = x @ w + b
        session.run(v1.global_variables_initializer())

        def serving(y: tf.Tensor) -> dict[str, Any]:
            return {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}

        builder, saver = v1.saved_model.Builder(m.name), v1.train.Saver(sharded=True)
        keys = {"saver": saver, "clear_devices": True}
        builder.add_meta_graph_and_variables(session, ["gpu", "serve"], serving(logits), **keys)
        builder.add_meta_graph(["serve"], serving(tf.nn.softmax(logits)), **keys)
        builder.save()
    inputs = {"x": m.floats(2, 4)}
    m.case(inputs, m.load_v1()(inputs))
    m.case(inputs, m.load_v1(("gpu", "serve"))(inputs), "_other", read_args=["--tags=serve,gpu"])


def tf1_text(m: Model) -> None:
    """As text, with an asset and with a local variable that only the main op gives a value."""
    words = Path("words.txt")
    words.write_text("\n".join(WORDS) + "\n", encoding="utf-8")
    with new_session() as session:
        x, index = v1.placeholder(tf.string, [None, 2]), tf.lookup.TextFileIndex
        source = tf.lookup.TextFileInitializer(
            str(words), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
        )
        ids = v1.lookup.StaticHashTable(source, 0).lookup(x)
        local = v1.Variable(tf.fill([2], 3.0), collections=[v1.GraphKeys.LOCAL_VARIABLES])
        y = tf.gather(v1.Variable(m.floats(4, 2), use_resource=True), ids) + local
        session.run(v1.global_variables_initializer())
        main_op = tf.group(v1.local_variables_initializer(), v1.tables_initializer())
        assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        m.save_v1(session, {"words": x}, {"y": y}, main_op=main_op, assets_collection=assets)
    words.unlink()
    rewrite_as_text(m.name)
    m.case({"words": QUERY}, m.load_v1()({"words": QUERY}))


def hub_module(m: Model) -> None:
    """TF Hub's TF1 layout: no tags, no saver, and a signature named "default"."""
    inputs = {"default": m.floats(2, 4)}
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 4])
        y = x @ partitioned(m, 3, 1, use_resource=True) + v1.Variable(m.floats(3), name="b")
        module = saved_model_pb2.SavedModel(meta_graphs=[v1.train.export_meta_graph()])
        signature = v1.saved_model.predict_signature_def({"default": x}, {"default": y})
        module.meta_graphs[0].signature_def["default"].CopyFrom(signature)
        session.run(v1.global_variables_initializer())
        Path(m.name, "variables").mkdir(parents=True)
        v1.train.Saver().save(
            session, f"{m.name}/variables/variables", write_meta_graph=False, write_state=False
        )
        m.case(inputs, {"default": session.run(y, {x: inputs["default"]})})
    Path(m.name, "saved_model.pb").write_bytes(module.SerializeToString(deterministic=True))
    Path(m.name, "tfhub_module.pb").write_bytes(b"\x08\x03")


def sparse_signature(m: Model) -> None:
    with new_session() as session:
        x = v1.sparse_placeholder(tf.float32, [None, 3])
        m.save_v1(session, {"x": x}, {"y": tf.sparse.to_dense(x)})
        parts = [np.array([[0, 1], [1, 2]]), m.floats(2), np.array([2, 3])]
        inputs = dict(zip(["x/indices", "x/values", "x/dense_shape"], parts, strict=True))
        y = session.run(tf.sparse.to_dense(x), {x: tuple(parts)})
    m.case(inputs, {"y": y}, unverifiable=True)


def checkpoint(m: Model) -> None:
    """A training job's folder. One variable is too large to be checked at once."""
    inputs = {"x": m.floats(2, 3)}
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        w = v1.Variable(m.floats(3, 2), use_resource=False, name="w")
        large = np.resize(m.floats(7), [16500])
        table = v1.get_variable(
            "table", [16500], trainable=False, initializer=tf.zeros_initializer()
        )
        y = tf.nn.tanh(x @ w + tf.reduce_max(table * x[0, 0]), name="y")
        train = v1.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_sum(y))
        saver = v1.train.Saver(save_relative_paths=True)
        session.run(v1.global_variables_initializer())
        table.load(large, session)
        session.run(train, {x: inputs["x"]})
        saver.save(session, f"{m.name}/model.ckpt", 1)
        outputs = {"y": session.run(y, {x: inputs["x"]})}
        Path(m.name, "graph.pbtxt").write_text(
            text_format.MessageToString(session.graph_def, as_one_line=True) + "\n"
        )
    m.case(inputs, outputs, model=f"{m.name}/model.ckpt-1.meta")


def repartitioned(m: Model) -> None:
    """Saved in rows and restored in columns, with a variable of each kind of dtype."""
    values: list[Any] = [
        [True, False],
        np.array([3, -4]),
        np.array([0.5, 2], np.float16),
        ["a", "née"],
    ]
    with new_session() as session:
        partitioned(m, 2, 0)
        for k, value in enumerate(values):
            v1.Variable(value, name=f"v{k}")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, f"{m.name}/model", write_meta_graph=False, write_state=False)
    inputs = {"x": m.floats(2, 4)}
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        outputs = {"y": tf.matmul(x, partitioned(m, 2, 1), name="y")}
        for k, value in enumerate(values):
            variable = v1.Variable(value[::-1], name=f"v{k}")
            outputs[f"out{k}"] = tf.identity(variable, f"out{k}")
        saver = v1.train.Saver()
        saver.export_meta_graph(f"{m.name}/model.meta")
        saver.restore(session, f"{m.name}/model")
        m.case(inputs, session.run(outputs, {x: inputs["x"]}), model=f"{m.name}/model.meta")


def text_graph(m: Model) -> None:
    """One frozen graph in both forms, with every way of spelling a constant."""
    inputs = {"x": m.floats(2, 3)}
    with new_session() as session:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        y = tf.maximum(x @ m.floats(3, 3) * 1.5e-3, -np.inf) + tf.constant(-0.25, shape=[3])
        y = tf.where([True, False, True], y, tf.cast(tf.constant(-3, tf.int64), tf.float32))
        outputs = {
            "y": tf.nn.leaky_relu(y, 0.1, "y"),
            "label": tf.constant('a "é"\n', name="label"),
        }
        values = session.run(outputs, {x: inputs["x"]})
        Path(f"{m.name}.pb").write_bytes(session.graph_def.SerializeToString(deterministic=True))
        Path(f"{m.name}.pbtxt").write_text(
            text_format.MessageToString(session.graph_def, as_utf8=False)
        )
    m.case(inputs, values, model=f"{m.name}.pbtxt")


main(
    "formats",
    signatures,
    no_signature,
    keras3_export,
    keras3_saved,
    no_saver,
    sharded_variable,
    table_without_signature,
    shape_input,
    sliced_shards,
    vocabulary,
    restored_table,
    tf1_tags,
    tf1_text,
    hub_module,
    sparse_signature,
    checkpoint,
    repartitioned,
    text_graph,
)
