"""Trains a small detector and a segmenter on drawn shapes, for the loader's tests.

Writes testdata/pictures: the models, a picture that training never saw, and Python's numbers.
"""

import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from case_file import tensor_json

FOLDER = Path(__file__).resolve().parent.parent / "pictures"
CLASSES = ["circle", "square", "triangle"]
SIDE, STRIDE, OVERSAMPLING = 96, 8, 2
SCENES, DETECTOR_EPOCHS, SEGMENTER_EPOCHS = 3000, 30, 6
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
# Those of the inputs into which the picture is fitted.
FIT_SIZES = [(7, 7), (5, 13), (12, 5), (9, 17)]

Colour = tuple[int, ...]
# The class, the left and top, the side, and the ink.
Shape = tuple[int, float, float, float, Colour]


def draw_shape(pen: Any, shape: Shape, scale: float, fill: Colour | int) -> None:
    label, left, top, side = shape[0], *(scale * place for place in shape[1:4])
    right, bottom = left + side, top + side
    if CLASSES[label] == "triangle":
        pen.polygon([(left, bottom), (right, bottom), (left + side / 2, top)], fill=fill)
    else:
        draw = pen.ellipse if CLASSES[label] == "circle" else pen.rectangle
        draw((left, top, right, bottom), fill=fill)


def draw_scene(size: tuple[int, int], ground: Colour, shapes: list[Shape]) -> tuple[Any, Any]:
    """Gives the picture, and the class of each pixel, with 0 for the ground."""
    image = Image.new("RGB", (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING), ground)
    mask = Image.new("L", size)
    for shape in shapes:
        draw_shape(ImageDraw.Draw(image), shape, OVERSAMPLING, shape[4])
        draw_shape(ImageDraw.Draw(mask), shape, 1, shape[0] + 1)
    return np.array(image.reduce(OVERSAMPLING)), np.array(mask)


def random_scene(rng: np.random.Generator) -> tuple[Any, Any, list[Shape]]:
    """Shapes that do not touch, between the black bars of a letterbox."""
    ground, bar = rng.integers(0, 256, 3), int(rng.integers(0, SIDE // 4))
    shapes: list[Shape] = []
    for _ in range(8):
        side = rng.uniform(14, 34)
        left, top = rng.uniform(0, SIDE - side), rng.uniform(bar, SIDE - bar - side)
        ink = tuple((ground + rng.integers(70, 186, 3)) % 256)
        if all(
            max(left - x - s, x - left - side, top - y - s, y - top - side) > 2
            for _, x, y, s, _ in shapes
        ):
            shapes.append((int(rng.integers(len(CLASSES))), left, top, side, ink))
    image, mask = draw_scene((SIDE, SIDE), tuple(ground), shapes)
    image[:bar] = image[SIDE - bar:] = 0
    return image, mask, shapes


def cell_targets(shapes: list[Shape]) -> Any:
    """For each cell near a shape's middle: its class, and how many cells away its edges are."""
    cells = SIDE // STRIDE
    targets = np.zeros((cells, cells, len(CLASSES) + 4), np.float32)
    y, x = (np.mgrid[:cells, :cells] + 0.5) * STRIDE
    for label, left, top, side, _ in shapes:
        is_near = np.maximum(abs(x - left - side / 2), abs(y - top - side / 2)) < 0.75 * STRIDE
        edges = np.stack([y - top, x - left, top + side - y, left + side - x], -1) / STRIDE
        targets[is_near, label] = 1
        targets[is_near, len(CLASSES):] = edges[is_near]
    return targets


def conv(x: Any, channels: int, stride: int = 1) -> Any:
    x = keras.layers.Conv2D(channels, 3, stride, "same", use_bias=False)(x)
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))


def encode(x: Any) -> list[Any]:
    half = conv(x, 12, 2)
    quarter = conv(conv(half, 16, 2), 16)
    return [half, quarter, conv(conv(conv(quarter, 24, 2), 24), 24)]


def train(model: Any, loss: Any, inputs: Any, targets: Any, epochs: int) -> None:
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * SCENES // 32)
    trainer = keras.Model(model.input, model.output)  # So that the model is saved without Adam.
    trainer.compile(keras.optimizers.Adam(rate), loss)
    trainer.fit(inputs, targets, batch_size=32, epochs=epochs, verbose=2)


def detector_loss(targets: Any, outputs: Any) -> Any:
    count = len(CLASSES)
    classes = tf.nn.sigmoid_cross_entropy_with_logits(targets[..., :count], outputs[..., :count])
    edges = tf.reduce_mean(tf.abs(targets[..., count:] - outputs[..., count:]), -1)
    return tf.reduce_sum(classes, -1) + 2 * edges * tf.reduce_max(targets[..., :count], -1)


def make_detector(images: Any, scenes: list[list[Shape]]) -> Any:
    """It scales its own pixels, and has the outputs of TensorFlow's Object Detection API."""
    image = keras.Input((SIDE, SIDE, 3))
    features = encode(keras.layers.Rescaling(1 / 255)(image))[-1]
    model = keras.Model(image, keras.layers.Conv2D(len(CLASSES) + 4, 1)(features))
    targets = np.stack([cell_targets(shapes) for shapes in scenes])
    train(model, detector_loss, images, targets, DETECTOR_EPOCHS)
    centres = (np.mgrid[: SIDE // STRIDE, : SIDE // STRIDE].reshape(2, -1).T + 0.5).astype("f4")

    def detect(image: Any) -> list[Any]:
        logits, before, after = tf.split(
            tf.reshape(model(image), [len(centres), -1]), [len(CLASSES), 2, 2], -1
        )
        boxes = tf.concat([centres - before, centres + after], -1) * (STRIDE / SIDE)
        scores = tf.sigmoid(tf.reduce_max(logits, -1))
        kept = tf.image.non_max_suppression(boxes, scores, 10, 0.3, 0.1)
        classes = tf.cast(tf.argmax(logits, -1) + 1, tf.float32)
        found = {"boxes": boxes, "scores": scores, "classes": classes}
        return [
            tf.identity(tf.gather(values, kept)[None], f"detection_{name}")
            for name, values in found.items()
        ] + [tf.identity(tf.cast(tf.shape(kept), tf.float32), "num_detections")]

    spec = tf.TensorSpec((1, SIDE, SIDE, 3), name="image")
    return convert_variables_to_constants_v2(tf.function(detect).get_concrete_function(spec))


def make_segmenter(images: Any, masks: Any) -> Any:
    image = keras.Input((SIDE, SIDE, 3), name="image")
    *skips, x = encode(image)
    for skip in reversed(skips):
        x = conv(keras.layers.Concatenate()([keras.layers.UpSampling2D()(x), skip]), 12)
    x = keras.layers.UpSampling2D(interpolation="bilinear")(keras.layers.Conv2D(4, 1)(x))
    model = keras.Model(image, keras.layers.Softmax(name="classes")(x))
    train(model, "sparse_categorical_crossentropy", standardized(images), masks, SEGMENTER_EPOCHS)
    return model


def make_classifier(*first: Any) -> Any:
    """It is not trained. Its answer only has to depend on the scale of the pixels."""
    layers = [keras.layers.Conv2D(4, 3, 2, activation="tanh"), keras.layers.Flatten()]
    last = keras.layers.Dense(len(CLASSES), "softmax", name="probabilities")
    x = image = keras.Input((24, 24, 3), name="image")
    for layer in [*first, *layers, last]:
        x = layer(x)
    return keras.Model(image, x)


def standardized(pixels: Any) -> Any:
    return (pixels / np.float32(255) - MEAN) / DEVIATION


def fitted(picture: Any, fit: str, size: tuple[int, int]) -> Any:
    batch = picture[None].astype(np.float32)
    if fit == "letterbox":
        return tf.image.resize_with_pad(batch, *size).numpy()
    return keras.ops.image.resize(batch, size, crop_to_aspect_ratio=fit == "crop").numpy()


def save_models(detector: Any, keras_models: dict[str, Any]) -> None:
    needed = [f"detection_{name}" for name in ("boxes", "scores", "classes")] + ["num_detections"]
    graph = tf.compat.v1.graph_util.extract_sub_graph(detector.graph.as_graph_def(), needed)
    (FOLDER / "detector.pb").write_bytes(graph.SerializeToString(deterministic=True))
    for name, model in keras_models.items():
        model.save(FOLDER / f"{name}.keras")
    for file, names in (("labels.txt", CLASSES), ("mask_labels.txt", ["background", *CLASSES])):
        (FOLDER / file).write_text("".join(name + "\n" for name in names))


def save_scene(detector: Any, models: dict[str, Any]) -> None:
    # As in training, each ink differs from the ground in every channel.
    shapes: list[Shape] = [
        (0, 34, 40, 130, (160, 90, 40)),
        (2, 190, 130, 120, (40, 130, 90)),
        (1, 340, 30, 104, (70, 90, 200)),
    ]
    picture, mask = draw_scene((480, 270), (236, 232, 220), shapes)
    Image.fromarray(picture).save(FOLDER / "scene.png", optimize=True)
    boxed = fitted(picture, "letterbox", (SIDE, SIDE))
    segmented = models["segmenter"](standardized(boxed)).numpy()
    expected = {
        "shapes": [
            {"label": CLASSES[label], "x": x, "y": y, "width": side, "height": side}
            for label, x, y, side, _ in shapes
        ],
        "mask_every_10": ["".join(map(str, row)) for row in mask[5::10, 5::10]],
        "detection_scores": tensor_json(detector(tf.constant(boxed))[1].numpy()),
        "segmenter_middle_row": tensor_json(segmented[0, SIDE // 2]),
        "scaled": tensor_json(models["scaled"](fitted(picture, "stretch", (24, 24))).numpy()),
        "standardized": tensor_json(
            models["standardized"](standardized(fitted(picture, "crop", (24, 24)))).numpy()
        ),
        "fits": [
            {"fit": fit, **tensor_json(fitted(picture, fit, size))}
            for fit in ("crop", "letterbox")
            for size in FIT_SIZES
        ],
    }
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


def main() -> None:
    keras.utils.set_random_seed(1)
    rng = np.random.default_rng(1)
    images, masks, scenes = zip(*(random_scene(rng) for _ in range(SCENES)), strict=True)
    detector = make_detector(np.stack(images), list(scenes))
    models = {
        "segmenter": make_segmenter(np.stack(images), np.stack(masks)),
        "scaled": make_classifier(keras.layers.Rescaling(1 / 255)),
        "standardized": make_classifier(),
    }
    FOLDER.mkdir(exist_ok=True)
    save_models(detector, models)
    save_scene(detector, models)


if __name__ == "__main__":
    main()
