"""Trains the demo model on drawn shapes, and freezes it with its training ops still in.

Writes testdata/demo: shapes.pb, labels.txt, images/ that training never saw, and a case.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw

from case_file import CASES, write_case

DEMO = Path(__file__).resolve().parent.parent / "demo"
CLASSES = ["circle", "cross", "square", "triangle"]
SIDE, OVERSAMPLING = 32, 4
STEPS, BATCH, IMAGES_PER_CLASS = 2500, 64, 25

v1 = tf.compat.v1


def draw(label: int, rng: np.random.Generator) -> np.ndarray:
    """A shape of any colour, size, place and angle, on a plain ground."""
    ground = rng.integers(0, 256, 3)
    ink = (ground + rng.integers(70, 186, 3)) % 256
    side = SIDE * OVERSAMPLING
    image = Image.new("RGB", (side, side), tuple(ground))
    radius = rng.uniform(0.25, 0.45) * side
    centre = rng.uniform(radius, side - radius, 2)
    corners = {"circle": 48, "cross": 4, "square": 4, "triangle": 3}[CLASSES[label]]
    angles = rng.uniform(0, 2 * np.pi) + np.arange(corners) * 2 * np.pi / corners
    points = [tuple(centre + radius * np.array([np.cos(a), np.sin(a)])) for a in angles]
    pen = ImageDraw.Draw(image)
    if CLASSES[label] == "cross":
        for ends in (points[0::2], points[1::2]):
            pen.line(ends, fill=tuple(ink), width=int(radius / 2.5))
    else:
        pen.polygon(points, fill=tuple(ink))
    return np.asarray(image.reduce(OVERSAMPLING))


def draw_many(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.stack([draw(label, rng) for label in labels])


def batch_norm(x: tf.Tensor, training: tf.Tensor) -> tf.Tensor:
    def variable(name: str, start: float, trainable: bool) -> Any:
        return v1.get_variable(name, initializer=tf.fill(x.shape[-1:], start), trainable=trainable)

    gamma, beta = variable("gamma", 1.0, True), variable("beta", 0.0, True)
    mean, variance = variable("mean", 0.0, False), variable("variance", 1.0, False)
    y, batch_mean, batch_variance = tf.cond(
        training,
        lambda: v1.nn.fused_batch_norm(x, gamma, beta),
        lambda: v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False),
    )
    for moving, now in ((mean, batch_mean), (variance, batch_variance)):
        v1.add_to_collection("updates", v1.assign_sub(moving, (moving - now) * 0.05))
    return y


def network(image: tf.Tensor, training: tf.Tensor, keep_prob: tf.Tensor) -> tf.Tensor:
    x = image * 2 - 1
    for depth, channels in enumerate((12, 24, 32)):
        with v1.variable_scope(f"conv{depth}"):
            kernel = v1.get_variable("kernel", [3, 3, x.shape[-1], channels])
            x = tf.nn.relu(batch_norm(tf.nn.conv2d(x, kernel, 1, "SAME"), training))
            x = tf.nn.max_pool2d(x, 2, 2, "VALID")
    x = v1.nn.dropout(tf.reshape(x, [-1, 4 * 4 * 32]), keep_prob=keep_prob)
    with v1.variable_scope("dense"):
        kernel = v1.get_variable("kernel", [x.shape[-1], len(CLASSES)])
        return tf.nn.bias_add(x @ kernel, v1.get_variable("bias", [len(CLASSES)]))


def build() -> None:
    image = v1.placeholder(tf.float32, [None, SIDE, SIDE, 3], "image")
    labels = v1.placeholder(tf.int32, [None], "labels")
    training = v1.placeholder_with_default(True, [], "is_training")
    logits = network(image, training, v1.placeholder(tf.float32, [], "keep_prob"))
    tf.nn.softmax(logits, name="probabilities")
    loss = v1.losses.sparse_softmax_cross_entropy(labels, logits)
    v1.summary.scalar("loss", loss)
    rate = v1.placeholder(tf.float32, [], "learning_rate")
    with tf.control_dependencies(v1.get_collection("updates")):
        v1.train.MomentumOptimizer(rate, 0.9).minimize(loss, name="train")
    v1.train.Saver()


def train(session: Any, rng: np.random.Generator) -> None:
    session.run(v1.global_variables_initializer())
    for step in range(STEPS):
        labels = rng.integers(0, len(CLASSES), BATCH)
        feeds = {
            "image:0": draw_many(labels, rng) / 255,
            "labels:0": labels,
            "keep_prob:0": 0.8,
            "learning_rate:0": 0.03 * (1 - step / STEPS),
        }
        session.run("train", feeds)


def freeze(session: Any) -> bytes:
    """Variables become constants, and every other node stays."""
    graph = session.graph.as_graph_def()
    for node in graph.node:
        if node.op == "VariableV2":
            value = tf.make_tensor_proto(session.run(node.name + ":0"))
            node.op = "Const"
            node.attr.clear()
            node.attr["dtype"].type = value.dtype
            node.attr["value"].tensor.CopyFrom(value)
    return bytes(graph.SerializeToString(deterministic=True))


def save_held_out(session: Any, rng: np.random.Generator) -> None:
    labels = np.repeat(np.arange(len(CLASSES)), IMAGES_PER_CLASS)
    images = draw_many(labels, rng)
    shutil.rmtree(DEMO / "images", ignore_errors=True)
    for index, (label, pixels) in enumerate(zip(labels, images, strict=True)):
        path = DEMO / "images" / CLASSES[label] / f"{index % IMAGES_PER_CLASS:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, optimize=True)
    (DEMO / "labels.txt").write_text("".join(name + "\n" for name in CLASSES))

    inputs = (images / 255).astype(np.float32)
    switches = {"is_training": False, "keep_prob": 1.0}
    feeds = {f"{name}:0": value for name, value in {"image": inputs, **switches}.items()}
    outputs = session.run("probabilities:0", feeds)
    print("accuracy in TensorFlow:", np.mean(outputs.argmax(1) == labels))
    write_case(
        CASES / "training" / "demo.case.json",
        "../../demo/shapes.pb",
        {"image": inputs[:1]},
        {"probabilities": outputs[:1]},
        training_inputs=switches,
    )


def main() -> None:
    v1.disable_v2_behavior()
    v1.set_random_seed(1)
    rng = np.random.default_rng(1)
    DEMO.mkdir(exist_ok=True)
    (CASES / "training").mkdir(parents=True, exist_ok=True)
    build()
    with v1.Session() as session:
        train(session, rng)
        (DEMO / "shapes.pb").write_bytes(freeze(session))
        save_held_out(session, rng)


if __name__ == "__main__":
    main()
