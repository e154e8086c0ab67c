"""Resizes, crops, transforms, colours and non-maximum suppression."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main
from windows import open_sized

R = tf.raw_ops
MODES: list[dict[str, bool]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
KERNELS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"


def resizes(op: str, modes: int = 3) -> Build:
    def build(b: Builder) -> Any:
        x, free, resize = b.batch(2, 3, 7, 1), open_sized(b, 1, 4, 2, 2), getattr(R, op)
        sized = [(x, [5, 3]), (x, [1, 8]), (free, tf.shape(free)[1:3] * 2 - 1)]
        return [resize(images=i, size=s, **mode) for mode in MODES[:modes] for i, s in sized]

    return build


def resize_integers(b: Builder) -> Any:
    b.trap("ResizeNearestNeighbor", wrong=["wasm"])
    x = b.i(1, 2, 3, 2, lo=0, hi=256, dtype=np.uint8)
    ops = (R.ResizeNearestNeighbor, R.ResizeBilinear, R.ResizeArea)
    return [op(images=x, size=[3, 2]) for op in ops]


def nearest_rounding(b: Builder) -> Any:
    b.trap("ResizeNearestNeighbor", wrong=["cpu"])
    return R.ResizeNearestNeighbor(images=b.f(1, 1, 26, 1), size=[2, 22])


def scale_and_translate(b: Builder) -> Any:
    x, free = b.batch(1, 9, 3, 1), open_sized(b, 2, 5, 6, 1)
    moves = {"size": [4, 5], "scale": [0.45, 1.7], "translation": [0.31, -0.87]}
    return [
        *(R.ScaleAndTranslate(images=x, kernel_type=name, **moves) for name in KERNELS.split()),
        R.ScaleAndTranslate(images=x, antialias=False, **moves),
        tf.image.resize(free, [3, 4], antialias=True),
    ]


def crops(b: Builder) -> Any:
    b.trap("CropAndResize", wrong=["webgl"])
    x = b.batch(2, 5, 6, 2)
    corners = [[0.1, 0.2, 0.8, 0.93], [-0.2, 0.05, 0.55, 1.1], [0.9, 0.72, 0.2, 0.15]]
    boxes, which = b.feed(np.array(corners, np.float32), [None, 4]), [1, 0, 1]
    return [
        tf.image.crop_and_resize(x, boxes, which, [3, 4], extrapolation_value=0.5),
        tf.image.crop_and_resize(x, boxes, which, [2, 3], "nearest"),
        tf.image.crop_and_resize(b.i(2, 3, 3, 1), boxes, which, [1, 1]),
        tf.image.crop_and_resize(b.f(1, 3, 4, 2), boxes, [0, 0, 0], [2, 2]),
        tf.image.crop_and_resize(open_sized(b, 2, 3, 4, 1), boxes, which, [2, 2]),
    ]


SKEW = [1.91, 0.43, -3.27, -0.61, 1.73, -1.19, 0.02, 0.01]


def transforms(b: Builder) -> Any:
    b.trap("ImageProjectiveTransformV3", wrong=["wasm"])
    common = {"images": b.f(1, 4, 5, 1), "transforms": [SKEW], "output_shape": [5, 6]}
    return [
        R.ImageProjectiveTransformV3(fill_value=0.5, interpolation=way, fill_mode=mode, **common)
        for way in ("NEAREST", "BILINEAR")
        for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    ]


def transform_batch(b: Builder) -> Any:
    b.trap("ImageProjectiveTransformV3", wrong=["cpu", "webgpu"])
    shift = [1, 0, 0.3, 0, 1, -0.6, 0, 0]
    common = {"images": b.batch(2, 3, 4, 2), "output_shape": [3, 3], "interpolation": "BILINEAR"}
    return [
        R.ImageProjectiveTransformV3(transforms=[SKEW, shift], fill_value=1.0, **common),
        R.ImageProjectiveTransformV2(transforms=[shift], **common),
        *(
            R.ImageProjectiveTransformV2(transforms=[SKEW], fill_mode=m, **common)
            for m in ("WRAP", "NEAREST")
        ),
    ]


def transform_integers(b: Builder) -> Any:
    b.trap("ImageProjectiveTransformV3", throws=ALL)
    return R.ImageProjectiveTransformV3(
        images=b.i(1, 4, 4, 1),
        transforms=[SKEW],
        output_shape=[4, 4],
        fill_value=7.0,
        interpolation="NEAREST",
    )


def colours(b: Builder) -> Any:
    pixels = b.uniform([2, 2, 3, 3], 0, 1)
    pixels[0, 0] = [[0, 0, 0], [0.5, 0.5, 0.5], [0.2, 0.7, 0.7]]
    x = b.feed(pixels, [None, 2, 3, 3])
    return [
        R.RGBToHSV(images=x),
        R.HSVToRGB(images=x),
        R.AdjustHue(images=x, delta=-0.3),
        R.AdjustSaturation(images=x, scale=1.4),
        R.AdjustContrastv2(images=x, contrast_factor=0.6),
    ]


def random_boxes(b: Builder, *shape: int) -> np.ndarray:
    corners = b.uniform([*shape, 2], -0.1, 0.5)
    return np.round(np.concatenate([corners, corners + b.uniform([*shape, 2], 0.3, 0.7)], -1), 3)


def detections(b: Builder, declared: int | None = None) -> dict[str, tf.Tensor]:
    boxes, scores = random_boxes(b, 12), b.uniform([12], 0, 1)
    boxes[3] = boxes[3, [2, 3, 0, 1]]
    scores[5] = scores[4]
    return {"boxes": b.feed(boxes, [declared, 4]), "scores": b.feed(scores, [declared])}


LIMITS = {"max_output_size": 8, "iou_threshold": 0.3, "score_threshold": 0.2}


def versions(b: Builder) -> Any:
    given = detections(b, 12)
    return [
        R.NonMaxSuppression(max_output_size=3, iou_threshold=0.4, **given),
        R.NonMaxSuppressionV2(max_output_size=20, iou_threshold=0.4, **given),
        R.NonMaxSuppressionV3(**LIMITS, **given),
        R.NonMaxSuppressionV3(**(LIMITS | {"score_threshold": 2.0}), **given),
        *R.NonMaxSuppressionV4(pad_to_max_output_size=True, **LIMITS, **given),
        *R.NonMaxSuppressionV5(soft_nms_sigma=0.0, **LIMITS, **given)[:2],
    ]


def suppression(version: int, outputs: int = 3, kind: str = "wrong", **attrs: Any) -> Build:
    def build(b: Builder) -> Any:
        op = f"NonMaxSuppressionV{version}"
        b.trap(op, **{kind: ALL})
        return tf.nest.flatten(getattr(R, op)(**(LIMITS | attrs), **detections(b)))[:outputs]

    return build


def soft_wide(b: Builder) -> Any:
    b.note(refused="soft_nms_sigma cannot be above 1")
    return R.NonMaxSuppressionV5(
        soft_nms_sigma=2.0, **(LIMITS | {"iou_threshold": 1.0}), **detections(b)
    )[:2]


def on_a_grid(threshold: float, *backends: str) -> Build:
    def build(b: Builder) -> Any:
        if backends:
            b.trap("NonMaxSuppressionV3", wrong=backends)
        boxes = b.feed(
            np.array([[0, 0, 2, 2], [0, 0, 1, 2], [0, 0, 2, 2], [5, 5, 6, 6]], np.float32)
        )
        return tf.image.non_max_suppression(
            boxes, b.feed(np.array([0.9, 0.8, 0.7, 0.6], np.float32)), 4, threshold
        )

    return build


def second_version_at_zero(b: Builder) -> Any:
    return R.NonMaxSuppressionV2(max_output_size=8, iou_threshold=0.0, **detections(b))


def combined(b: Builder) -> Any:
    scores = b.feed(b.uniform([2, 6, 3], 0, 1), [None, 6, 3])
    shared, own = (b.feed(random_boxes(b, 2, 6, q), [None, 6, q, 4]) for q in (1, 3))
    suppress = tf.image.combined_non_max_suppression
    return [
        *suppress(shared, scores, 2, 4, 0.3, 0.1),
        *suppress(own, scores, 2, 9, 0.4, 0.7, pad_per_class=True, clip_boxes=False),
        *suppress(shared, scores, 1, 5, 0.5, 2.0)[1:],
    ]


def combined_open(b: Builder) -> Any:
    boxes = b.feed(random_boxes(b, 1, 3, 1), [None, None, 1, 4])
    scores = b.feed(b.uniform([1, 3, 2], -1, 1), [None, None, None])
    return list(tf.image.combined_non_max_suppression(boxes, scores, 5, 8))


CASES: dict[str, Build] = {
    "bilinear": resizes("ResizeBilinear"),
    "nearest": resizes("ResizeNearestNeighbor"),
    "bicubic": resizes("ResizeBicubic"),
    "area": resizes("ResizeArea", 2),
    "resize-integers": resize_integers,
    "nearest-rounding": nearest_rounding,
    "scale-and-translate": scale_and_translate,
    "crops": crops,
    "transforms": transforms,
    "transform-batch": transform_batch,
    "transform-integers": transform_integers,
    "colours": colours,
    "nms-versions": versions,
    "nms-padded-beyond-boxes": suppression(4, max_output_size=15, pad_to_max_output_size=True),
    "nms-v5-padded": suppression(5, 2, soft_nms_sigma=0.0, pad_to_max_output_size=True),
    "nms-v5-count": suppression(5, kind="throws", soft_nms_sigma=0.0),
    "nms-soft": suppression(5, 2, soft_nms_sigma=0.5),
    "nms-soft-wide": soft_wide,
    "nms-threshold-0": on_a_grid(0.0, *ALL),
    "nms-threshold-1": on_a_grid(1.0, *ALL),
    "nms-v2-threshold-0": second_version_at_zero,
    "nms-tie": on_a_grid(0.5),
    "nms-combined": combined,
    "nms-combined-open": combined_open,
}

if __name__ == "__main__":
    main("image", CASES)
