"""Writes testdata/samples: data for --data, beside what TensorFlow's own pipeline makes of it."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
HEIGHT, WIDTH = 6, 8


def picture(rng: np.random.Generator, height: int, width: int) -> Image.Image:
    coarse = Image.fromarray(rng.integers(0, 256, (3, 3, 4), np.uint8))
    return coarse.resize((width, height), Image.Resampling.BILINEAR)


def write_images(rng: np.random.Generator) -> list[Path]:
    """Every kind of pixel, smaller and larger than the target, in the order of their paths."""
    deep = rng.integers(0, 65536, (5, 9), np.uint16)
    images: dict[str, tuple[Image.Image, dict[str, Any]]] = {
        "cat/UPPER.JPG": (picture(rng, 19, 23).convert("RGB"), {}),
        "cat/cmyk.jpg": (picture(rng, 9, 9).convert("CMYK"), {}),
        "cat/grey.jpeg": (picture(rng, 4, 5).convert("L"), {}),
        "cat/more/progressive.jpg": (picture(rng, 17, 8).convert("RGB"), {"progressive": True}),
        "dog/bits.png": (picture(rng, 7, 11).convert("1"), {}),
        "dog/deep.png": (Image.fromarray(deep), {}),
        "dog/grey-alpha.png": (picture(rng, 6, 8).convert("LA"), {}),
        "dog/palette.png": (picture(rng, 12, 3).convert("RGB").quantize(16), {"transparency": 0}),
        "dog/rgba.png": (picture(rng, 13, 21), {}),
    }
    for name, (image, options) in images.items():
        (SAMPLES / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(SAMPLES / "images" / name, **options)
    (SAMPLES / "images" / "dog" / "notes.txt").write_text("A stray file.\n")
    return [SAMPLES / "images" / name for name in images]


def resized(paths: list[Path], channels: int) -> np.ndarray:
    decoded = [tf.io.decode_image(path.read_bytes(), channels) for path in paths]
    return np.stack([tf.image.resize(image, (HEIGHT, WIDTH)) for image in decoded])


def example(**features: Any) -> bytes:
    message = tf.train.Example()
    for key, values in features.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(message.features.feature[key], kind).value.extend(values)
    return bytes(message.SerializeToString(deterministic=True))


def write_records(name: str, compression: str, examples: list[bytes]) -> None:
    with tf.io.TFRecordWriter(str(SAMPLES / name), compression) as writer:
        for record in examples:
            writer.write(record)


def write_arrays(rng: np.random.Generator) -> None:
    x = rng.uniform(-1, 1, (5, 2, 3)).astype(np.float32)
    ids, label = rng.integers(-300, 300, (5, 2)), np.array([2, 0, 1, 5, 4])
    np.save(SAMPLES / "x.npy", x)
    np.save(SAMPLES / "ids.npy", ids.astype(np.int32))
    np.save(SAMPLES / "x-big-endian-double.npy", x.astype(">f8"))
    np.save(SAMPLES / "x-fortran.npy", np.asfortranarray(x))
    np.savez(SAMPLES / "named.npz", ids=ids, x=x, label=label)
    np.savez_compressed(SAMPLES / "compressed.npz", x)
    examples = [
        example(x=a.ravel().tolist(), raw=[a.tobytes()], tokens=b.tolist(), word=[b"w%d" % c])
        for a, b, c in zip(x, ids, label, strict=True)
    ]
    write_records("numbers-0.tfrecord", "", examples[:2])
    write_records("numbers-1.tfrecord.gz", "GZIP", examples[2:4])
    write_records("numbers-2.tfrecord.z", "ZLIB", examples[4:])


def main() -> None:
    shutil.rmtree(SAMPLES, ignore_errors=True)
    rng = np.random.default_rng(7)
    paths = write_images(rng)
    np.save(SAMPLES / "images-rgb.npy", resized(paths, 3))
    # TensorFlow cannot turn CMYK into grey.
    np.save(SAMPLES / "dog-grey.npy", resized(paths[4:], 1))
    examples = [
        example(photo=[path.read_bytes()], name=[path.name.encode()], label=[int(i >= 4)])
        for i, path in enumerate(paths)
    ]
    write_records("images.tfrecord", "", examples)
    write_arrays(rng)


if __name__ == "__main__":
    main()
