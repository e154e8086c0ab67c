"""String ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R, ints, words
from recorder import ALL, Build, Builder, main


def sentences(b: Builder) -> tf.Tensor:
    return b.feed([" The Cat,  sat! ", "", "né 猫,,b\tC\u00a0d", "a_1"], [None])


def replace(x: tf.Tensor, pattern: str, rewrite: str, everywhere: bool = True) -> tf.Tensor:
    return R.StaticRegexReplace(
        input=x, pattern=pattern, rewrite=rewrite, replace_global=everywhere
    )


def ngrams(b: Builder, widths: list[int], left: str, padding: int, short: bool) -> Any:
    return R.StringNGrams(
        data=words(b, 5),
        data_splits=ints(b, [0, 4, 4, 5]),
        separator="|",
        ngram_widths=widths,
        left_pad=left,
        right_pad="",
        pad_width=padding,
        preserve_short_sequences=short,
    )


def splits(b: Builder) -> Any:
    x = sentences(b)
    return [
        [R.StringSplit(input=x, delimiter=" ,", skip_empty=skip) for skip in (True, False)],
        [R.StringSplitV2(input=x, sep=""), R.StringLength(input=x)],
    ]


def split_at_byte(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    return R.StringSplitV2(input=sentences(b), sep=",")


def split_limited(b: Builder) -> Any:
    b.note(refused="StringSplitV2")
    x = sentences(b)
    return [R.StringSplitV2(input=x, sep=sep, maxsplit=1) for sep in ("", ",,")]


def hashes(b: Builder) -> Any:
    """The fingerprint takes another path at each of these lengths."""
    texts = [("né 猫 " + "Word " * 60)[:n] for n in (0, 1, 3, 4, 6, 13, 14, 29, 30, 61, 62, 200)]
    return tf.strings.to_hash_bucket_fast(b.feed(np.reshape(texts, (3, 4))), 1_000_003)


def plain_ngrams(b: Builder) -> Any:
    return [ngrams(b, [1, 3], "<", -1, False), ngrams(b, [3], "", 0, True)]


def capital_ngrams(b: Builder) -> Any:
    b.note(refused="lower-case ASCII")
    b.trap("StringNGrams", wrong=ALL)
    return ngrams(b, [2], "START", 1, False)


def joins(b: Builder) -> Any:
    x = words(b, 2, 3)
    return [
        [tf.strings.join([x, "And", x], "-"), tf.strings.join([x[0, 0], x[1, 1]])],
        tf.strings.reduce_join(words(b, 2, 2, declared=[None, None]), -1, separator=" "),
        [tf.strings.reduce_join(x, [0, 1], separator=","), tf.strings.reduce_join(x, 0, True)],
    ]


def joins_with_capitals(b: Builder) -> Any:
    """TF.js would garble these separators as attributes."""
    b.note(fails_on=["wasm"])
    x = words(b, 2, 3, declared=[None, None])
    return [tf.strings.join([x, "And", x], "±"), tf.strings.reduce_join(x, separator=" OR ")]


def patterns(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    b.trap("StaticRegexReplace", wrong=["cpu", "webgl"])
    x = sentences(b)
    return [
        [replace(x, pattern, "_") for pattern in (r"[A-C]", r"\s+", r"\W+", "[[:punct:]]", "é|^")],
        [replace(x, r"(?:a|t){1,2}\b", "", False), replace(x, r"\A.|[]!]", "")],
        [R.RegexReplace(input=x, pattern="C", rewrite="k"), tf.strings.strip(x)],
    ]


def patterns_refused(b: Builder) -> Any:
    b.note(refused="replacement must be")
    b.trap("StaticRegexReplace", throws=["cpu"])
    x = sentences(b)
    return [replace(x, r"(\w)(a)", r"\2\1"), replace(x, "a*", "-"), replace(x, "(?i)c|猫", "")]


def vectorize(b: Builder) -> Any:
    """What Keras's TextVectorization does, with a hash in place of the vocabulary."""
    b.note(fails_on=["wasm"])
    clean = replace(
        tf.strings.lower(sentences(b)), r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']', ""
    )
    tokens = tf.strings.split(clean)
    return [clean, tf.strings.to_hash_bucket_fast(tokens, 1000).to_tensor(0, shape=[None, 4])]


def formats(b: Builder) -> Any:
    b.note(refused="AsString")
    x = b.f(3)
    return [
        [tf.as_string(x), tf.as_string(x, 2, True), tf.as_string(x, shortest=True)],
        [tf.as_string(b.i(3), width=4, fill="0"), tf.as_string(b.mask(2))],
        [tf.strings.upper(sentences(b)), tf.strings.length(sentences(b), "UTF8_CHAR")],
    ]


CASES: list[Build] = [
    *(splits, split_at_byte, split_limited, hashes, plain_ngrams, capital_ngrams, joins),
    *(joins_with_capitals, patterns, patterns_refused, vectorize, formats),
]

if __name__ == "__main__":
    main("string", {build.__name__.replace("_", "-"): build for build in CASES})
