"""Unicode characters, single bytes, classes of characters, and feature crosses."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Build, Builder, main

TEXTS = ["né 猫\t!", "", "\U0001f60a\u07ff\u0800\ud7ff\ue000\U0010fffd", "a"]


def table(keys: list[bytes], values: Any, default: Any, queries: tf.Tensor) -> tf.Tensor:
    handle = R.HashTableV2(key_dtype=tf.string, value_dtype=tf.constant(values).dtype)
    filled = R.LookupTableImportV2(table_handle=handle, keys=keys, values=values)
    with tf.control_dependencies([filled]):
        return R.LookupTableFindV2(table_handle=handle, keys=queries, default_value=default)


def unicode_split(b: Builder) -> Any:
    x = b.feed(TEXTS, [None])
    characters = tf.strings.unicode_split(x, "UTF-8")
    vocabulary = [text.encode() for text in ("é", "a", "\U0001f60a")]
    ids = characters.with_values(table(vocabulary, [2, 3, 4], 1, characters.values))
    return [characters.values, ids.to_tensor(), tf.strings.length(x, "UTF8_CHAR")]


def unicode_nothing(b: Builder) -> Any:
    characters = tf.strings.unicode_split(b.feed(["", ""], [None]), "UTF-8")
    return tf.strings.to_hash_bucket_fast(characters, 9).to_tensor(7, shape=[None, 2])


def unicode_bytes(b: Builder) -> Any:
    """Each byte that well-formed text can hold."""
    leads = [*range(0xC0, 0x800, 0x40), 0x800, *range(0x1000, 0x10000, 0x1000)]
    codes = [*range(1, 0xC0), *leads, 0x10000, *range(0x40000, 0x110000, 0x40000)]
    return R.UnicodeDecode(input=b.feed([["".join(map(chr, codes))]]), input_encoding="UTF-8")


def unicode_malformed(b: Builder) -> Any:
    """Cutting at a byte leaves lone followers and unfinished characters."""
    x = b.feed(["é猫\t\U0001f60a.", "\u2029\U0001f629a", "ok"], [None])
    pieces = R.StringSplit(input=x, delimiter=b"\xa9\xe7\x8a").values
    return [
        R.UnicodeDecodeWithOffsets(input=pieces, input_encoding="utf-8", replacement_char=63),
        R.UnicodeDecodeWithOffsets(
            input=pieces, input_encoding="UTF-8", errors="ignore", replace_control_characters=True
        ),
    ]


def unicode_encode(b: Builder) -> Any:
    b.note(refused="cannot make text from code points")
    codes = b.feed(np.int32([65, 0xE9, 0x732B, 0x1F60A, -1, 0xD800, 0x110000, 0xFFFF, 0xFDD0]))
    options = {"input_splits": np.int64([0, 3, 3, 9]), "output_encoding": "UTF-8"}
    return [
        R.UnicodeEncode(input_values=codes, errors=errors, replacement_char=63, **options)
        for errors in ("replace", "ignore")
    ]


def fragile_keys(b: Builder) -> Any:
    """Keys that decoding would confuse: lone bytes, U+FFFD, and a byte order mark."""
    pieces = tf.strings.bytes_split(b.feed(["a—é", "b"], [None])).values
    words = b.feed(["\ufeffa", "a", "\ufeffb", "b"], [None])
    return [
        table([b"\xe2", b"\x80", b"a", "\ufffd".encode()], [1, 2, 3, 4], -1, pieces),
        table(["\ufeffa".encode(), b"a", "\ufeffb".encode()], [0.5, 1.5, 2.5], 0.0, words),
    ]


def regex_classes(b: Builder) -> Any:
    """RE2 reads these otherwise than PCRE2 or JavaScript does."""
    b.note(fails_on=["wasm"])
    x = b.feed(["a\vb\tc\nd-e+f", "x{,2} xx"])
    patterns = [r"\s", r"\S+", r"\v", r"[\s-a]", r"[\w-.]", r"[[:space:]-a]", r"x{,2}"]
    hidden = tf.constant(["a\vb\tc\n"])  # Folded, so JavaScript need not agree.
    return [
        [tf.strings.regex_replace(x, pattern, "_") for pattern in patterns],
        [tf.strings.regex_replace(hidden, p, "_") for p in (r"[^\S\t]", r"(?m)^", r"\Q\s\E|c")],
    ]


def cross_dense(b: Builder) -> Any:
    """What HashedCrossing does."""
    numbers = b.feed(np.int64([[0], [-3], [70000], [1]]), [None, 1])
    words = b.feed([["a"], [""], ["né 猫"], ["word " * 20]], [None, 1])
    return tf.sparse.to_dense(tf.sparse.cross_hashed([numbers, words], 1000))


def cross_sparse(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    sparse = tf.sparse.from_dense(b.feed(np.int64([[1, 0, 2**31 - 1], [0, 0, 0], [0, -2**31, 0]])))
    dense = b.feed(np.int64([[1, 2], [3, 4], [5, 16777217]]))
    crossed = tf.sparse.cross_hashed([sparse, dense], 8_000_009, hash_key=7)
    return [crossed.indices, crossed.values, crossed.dense_shape]


CASES: list[Build] = [
    *(unicode_split, unicode_nothing, unicode_bytes, unicode_malformed, unicode_encode),
    *(fragile_keys, regex_classes, cross_dense, cross_sparse),
]

if __name__ == "__main__":
    main("string", {build.__name__.replace("_", "-"): build for build in CASES})
