"""SavedModels whose tables are filled from the columns of a file under assets/."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from saved import Model, main, new_session

R = tf.raw_ops
v1 = tf.compat.v1
WHOLE_LINE, LINE_NUMBER = -2, -1


def columns(m: Model) -> None:
    """Also has the first generation of table ops, and a file with Windows line endings."""
    file = Path("prices.csv")
    file.write_bytes("tea,1.5,7\r\nthé,-2e1,3\r\n,4,12\r\nextra,0,0".encode())
    with new_session() as session:
        words, ids = v1.placeholder(tf.string, [None]), v1.placeholder(tf.int64, [None])
        name = tf.constant(str(file))
        fillers, outputs = [], {}
        for output, keys, default, options in [
            ("price", words, np.float32(0), {"key_index": 0, "value_index": 1, "vocab_size": 3}),
            ("row", words, np.int64(-1), {"key_index": 0, "value_index": LINE_NUMBER, "offset": 5}),
            ("line", ids, "none", {"key_index": 2, "value_index": WHOLE_LINE}),
        ]:
            fallback = tf.constant(default)
            table = R.HashTable(key_dtype=keys.dtype, value_dtype=fallback.dtype)
            fillers.append(
                R.InitializeTableFromTextFile(
                    table_handle=table, filename=name, delimiter=",", **options
                )
            )
            outputs[output] = R.LookupTableFind(
                table_handle=table, keys=keys, default_value=fallback
            )
        inputs = {"words": words, "ids": ids}
        m.save_v1(session, inputs, outputs, main_op=tf.group(fillers), assets_collection=[name])
    file.unlink()
    query = {"words": np.array(["thé", "", "extra", "tea"]), "ids": np.array([12, 5, 3])}
    m.case(query, m.load_v1()(query), unverifiable=True)


def altered_keys(m: Model) -> None:
    """Keys that TF.js would decode into others: one with a byte order mark, and parts of a dash."""
    file = Path("words.txt")
    file.write_bytes(b"\xef\xbb\xbfthe\nof\n\xe2\n\x80\n")
    root = tf.Module()
    source = tf.lookup.TextFileInitializer(str(file), tf.string, WHOLE_LINE, tf.int64, LINE_NUMBER)
    root.table = tf.lookup.StaticVocabularyTable(source, num_oov_buckets=3)

    def serve(words: tf.Tensor) -> dict[str, tf.Tensor]:
        pieces = tf.strings.bytes_split(words[-1:]).values
        return {"bytes": root.table.lookup(pieces), "words": root.table.lookup(words)}

    query = {"words": np.array(["the", "\ufeffthe", "of", "\ufffd", "a\u2014"], object)}
    m.save(root, serve, query)
    file.unlink()
    m.case(query, m.load()(query))


if __name__ == "__main__":
    main("graph", columns, altered_keys)
