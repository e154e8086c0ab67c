"""Branches, loops, lists and tables, in TF1's flat form (v1) and with functions (v2)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

R = tf.raw_ops
v1 = tf.compat.v1
F32 = tf.float32


def count(b: Builder, n: int) -> tf.Tensor:
    """A number that the graph learns only as it runs."""
    return b.feed(np.int32(n))


def repeat(n: Any, body: Callable[..., Any], *state: Any, **options: Any) -> Any:
    """The state after body(i, *state) for each i below n."""
    steps = tf.while_loop(
        lambda i, *_: i < n, lambda i, *s: (i + 1, *body(i, *s)), (0, *state), **options
    )
    return steps[1:]


def cond(b: Builder) -> Any:
    x, yes, no = b.batch(2, 3), b.feed(True), b.feed(False)

    def shared() -> Any:
        y = tf.tanh(x @ b.w(3, 3))
        return y + 1, y * 2, x

    first = tf.cond(yes, shared, lambda: (-x, b.w(1, 3), x))
    again = tf.cond(yes, lambda: first[0] * 3, lambda: first[1])
    nested = tf.cond(
        no, lambda: x, lambda: tf.cond(yes, lambda: tf.cond(no, lambda: x, lambda: -x), lambda: x)
    )
    return first, again, nested, tf.cond(no, lambda: b.w(2), lambda: b.w(3))


def cond_constant(b: Builder) -> Any:
    x, maybe = b.f(3), b.feed(False)

    def inner() -> tf.Tensor:
        return tf.cond(maybe, lambda: x + 1, lambda: repeat(3, lambda _, y: [y * 2], x)[0])

    def within() -> tf.Tensor:
        return tf.cond(tf.constant(False), lambda: x, lambda: x * x)

    return [
        tf.cond(tf.constant(True), inner, lambda: repeat(2, lambda _, y: [y - 1], x)[0]),
        tf.cond(maybe, lambda: x, within),
    ]


def loop(b: Builder) -> Any:
    x, scale, n = b.batch(2, 3), b.f(3), count(b, 4)

    def body(i: tf.Tensor, y: tf.Tensor, p: tf.Tensor, q: tf.Tensor, _: tf.Tensor) -> Any:
        step = tf.tanh(y @ b.w(3, 3)) * tf.exp(scale) + tf.cast(i, F32)
        return step, q, p, b.w(3)

    never = repeat(count(b, 0), lambda _, y: [y + 1], x)
    until = tf.while_loop(lambda y: tf.reduce_sum(y * y) < 500, lambda y: [y * 2 + 1], [x])
    bounded = repeat(n, lambda _, y: [y + 1], x, maximum_iterations=count(b, 2))
    return repeat(n, body, x, b.w(3), scale, scale), never, until, bounded


def loop_shapes(b: Builder) -> Any:
    """Variables whose shapes change, so that what is true of the first round must not be folded."""
    free = [tf.TensorShape([]), tf.TensorShape([None, None]), tf.TensorShape([])]

    def body(_: tf.Tensor, y: tf.Tensor, total: tf.Tensor) -> Any:
        return tf.transpose(tf.concat([y, y], 0)), total + tf.shape(y)[0]

    y, total = repeat(count(b, 3), body, b.f(1, 2), 0, shape_invariants=tuple(free))
    return y, total, tf.shape(y)


def loop_known(b: Builder) -> Any:
    x = b.f(3)
    down = tf.while_loop(lambda i, _: i >= 2, lambda i, y: (i - 3, y * 0.5 + 1), (9, x))
    long = repeat(300, lambda _, y: [y * 0.99 + x], x)
    return down, long, repeat(0, lambda _, y: [-y], x), repeat(1, lambda _, y: [-y], x)


def loop_nested(b: Builder) -> Any:
    def body(i: tf.Tensor, x: tf.Tensor) -> Any:
        (inner,) = repeat(i, lambda _, y: [y * 0.9 + 0.1], x)
        return [tf.cond(tf.equal(i % 2, 0), lambda: -inner, lambda: inner + 1)]

    def deep(depth: int, x: tf.Tensor) -> tf.Tensor:
        return x + 1 if depth == 0 else repeat(two, lambda _, y: [deep(depth - 1, y)], x)[0]

    x, two = b.f(3), count(b, 2)
    inside = tf.cond(b.feed(True), lambda: repeat(two, body, x)[0], lambda: x)
    return repeat(4, body, x), inside, deep(5, x)


def scan(b: Builder) -> Any:
    def step(state: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        return tf.tanh(x + state @ b.w(3, 3))

    x = b.batch(4, 2, 3)
    return (
        tf.scan(step, x, tf.zeros([2, 3])),
        tf.scan(step, x, tf.zeros([2, 3]), reverse=True),
        tf.scan(step, b.f(3, 2, 3), tf.zeros([2, 3])),
        tf.foldl(step, x),
    )


def map_fn(b: Builder) -> Any:
    x = b.batch(3, 4)
    halves = tf.map_fn(lambda row: tuple(tf.split(row, 2)), x, fn_output_signature=(F32, F32))
    nested = tf.map_fn(lambda row: tf.map_fn(lambda v: v * v, row) + 1, x)
    chosen = tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: row, lambda: -row), x)
    ids = tf.map_fn(tf.argmax, x, fn_output_signature=tf.int64)
    return halves, nested, chosen, ids, tf.map_fn(lambda row: row, x)


def map_nothing(b: Builder) -> Any:
    """As when a detector finds nothing."""
    rows = b.feed(np.zeros([0, 2], np.float32), [None, 2])
    return tf.map_fn(tf.exp, rows), tf.map_fn(tf.argmax, rows, fn_output_signature=tf.int64)


def map_strings(b: Builder) -> Any:
    words = b.feed(["a b", "né", "x y z"], [None])
    return tf.map_fn(
        lambda word: tf.size(R.StringSplit(input=[word], delimiter=" ")[1]),
        words,
        fn_output_signature=tf.int32,
    )


def array_partly_filled(b: Builder) -> Any:
    x = b.f(2)

    def fill(n: tf.Tensor, size: Any, **options: Any) -> tf.TensorArray:
        array = tf.TensorArray(F32, size, element_shape=[2], **options)
        return repeat(n, lambda i, a: [a.write(i, x * tf.cast(i + 1, F32))], array)[0]

    two, none = count(b, 2), count(b, 0)
    grown = fill(two, 0, dynamic_size=True)
    return [
        fill(two, 4).stack(),
        fill(none, 2).stack(),
        fill(none, none).stack(),
        fill(two, count(b, 3), dynamic_size=True).stack(),
        grown.stack(),
        grown.size(),
    ]


def array_joined(b: Builder) -> Any:
    x = b.feed(b.uniform([4, 2], -2, 2), [None, None])
    array = tf.TensorArray(F32, 0, dynamic_size=True, infer_shape=False)
    return repeat(count(b, 3), lambda i, a: [a.write(i, x[:i] + 1)], array)[0].concat()


def array_read_back(b: Builder) -> Any:
    def body(i: tf.Tensor, a: tf.TensorArray) -> Any:
        return [a.write(i + 2, a.read(i) + a.read(i + 1))]

    array = tf.TensorArray(F32, 2, dynamic_size=True, clear_after_read=False)
    array = array.write(0, b.batch(2, 2)).write(1, b.batch(2, 2))
    (array,) = repeat(count(b, 3), body, array)
    return array.stack(), array.gather(b.feed(np.array([4, 0], np.int32))), array.read(3)


def array_straight(b: Builder) -> Any:
    x = b.f(4, 2)

    def new(size: int) -> tf.TensorArray:
        return tf.TensorArray(F32, size, infer_shape=False, clear_after_read=False)

    pieces = new(2).split(x, [1, 3])
    scattered = new(4).scatter(b.feed(np.array([2, 0, 3, 1], np.int32)), x)
    written = new(2).write(1, x).write(0, x[:1])
    closed = new(4).unstack(x)
    row = closed.read(count(b, 2))
    with tf.control_dependencies([row]), tf.control_dependencies([closed.close()]):
        row = tf.identity(row)
    return pieces.read(1), pieces.concat(), scattered.stack(), written.concat(), row


def in_version(version: int, build: Build) -> Build:
    def versioned(b: Builder) -> Any:
        (v1.disable_control_flow_v2 if version == 1 else v1.enable_control_flow_v2)()
        try:
            return build(b)
        finally:
            v1.enable_control_flow_v2()

    return versioned


def switches(b: Builder) -> Any:
    x = b.f(2)
    no, yes = R.Switch(data=x, pred=b.feed(True))
    return R.Merge(inputs=[yes * 2, no - 1])[:]


def reference_switches(b: Builder) -> Any:
    """The Ref ops differ only in their names, which TensorFlow would not let these inputs have."""

    def respell(graph: Any) -> None:
        for node in graph.node:
            if node.op in ("Switch", "Merge", "Enter"):
                node.op = "Ref" + node.op

    b.edits.append(respell)
    return in_version(1, lambda b: repeat(count(b, 2), lambda _, y: [y * 2], b.f(2)))(b)


def unstructured(b: Builder) -> Any:
    x = b.f(2)
    b.note(refused="does not join the two sides of one predicate")
    one, other = R.Switch(data=x, pred=b.feed(True)), R.Switch(data=-x, pred=b.feed(True))
    return R.Merge(inputs=[one[1], other[0]])[0]


def branch_output(b: Builder) -> Any:
    b.note(refused="only if its branch is taken")
    return R.Switch(data=b.f(2), pred=b.feed(True))[1] + 1


def stateful(b: Builder) -> Any:
    """An assertion makes If, Case and While stateful."""
    x = b.f(2)

    def checked(y: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([R.Assert(condition=y[0] < 1e9, data=[y])]):
            return y * 2

    return (
        tf.cond(b.feed(True), lambda: checked(x), lambda: x),
        tf.switch_case(count(b, 1), [lambda: x, lambda: checked(x)]),
        repeat(count(b, 2), lambda _, y: [checked(y)], x),
        tf.function(checked)(x),
    )


def case(b: Builder) -> Any:
    x = b.f(2)
    branches = [lambda k=k: x * float(k) + 1 for k in range(5)]
    indices = [count(b, k) for k in (0, 1, 2, 3, 4, 9, -1)]
    return [tf.switch_case(k, branches) for k in (*indices, tf.constant(2))]


def frozen(build: Callable[..., Any], *inputs: tf.Tensor) -> Any:
    """The function as convert_variables_to_constants_v2 leaves it, with flat control flow."""
    specs = [tf.TensorSpec(t.shape, t.dtype) for t in inputs]
    with tf.__internal__.eager_context.eager_mode():
        flat = convert_variables_to_constants_v2(tf.function(build).get_concrete_function(*specs))
    feeds = {arg.name: t for arg, t in zip(flat.inputs, inputs, strict=True)}
    return tf.import_graph_def(flat.graph.as_graph_def(), feeds, [t.name for t in flat.outputs])


def case_frozen(b: Builder) -> Any:
    def choose(x: tf.Tensor, n: tf.Tensor) -> Any:
        def body(i: tf.Tensor, y: tf.Tensor) -> Any:
            return [
                tf.switch_case(i - 1, [lambda: y + x, lambda: y * 2, lambda: -y, lambda: y - 1])
            ]

        return repeat(n, body, x)

    return frozen(choose, b.f(2), count(b, 6))


def tensor_condition(b: Builder) -> Any:
    x = b.f(2)
    b.trap("If", wrong=ALL)
    spec = tf.TensorSpec([2])
    then, other = (tf.function(f).get_concrete_function(spec) for f in (tf.square, tf.negative))
    test = b.feed([False, True])
    return R.If(cond=test, input=[x], Tout=[F32], then_branch=then, else_branch=other)


def tensor_loop_condition(b: Builder) -> Any:
    b.trap("While", wrong=ALL)
    specs = tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)
    test = tf.function(lambda rest, _: rest).get_concrete_function(*specs)
    body = tf.function(lambda rest, s: (rest[1:], s + rest[0])).get_concrete_function(*specs)
    return R.While(input=[b.feed(np.array([3, 0, 4], np.int32), [None]), 0], cond=test, body=body)[
        1
    ]


def calls(b: Builder) -> Any:
    n = count(b, 2)
    inner = tf.function(lambda x: (x @ b.w(3, 3), repeat(n, lambda _, y: [y + 1], x)[0]))
    return tf.function(lambda x: inner(inner(x)[1]))(b.f(2, 3))


def optionals(b: Builder) -> Any:
    optional = R.OptionalFromValue(components=[b.f(2), b.i(3)])
    with tf.control_dependencies([R.OptionalNone()]):
        types = [F32, tf.int32]
        return R.OptionalGetValue(optional=optional, output_types=types, output_shapes=[[2], [3]])


def rows_of(x: tf.Tensor) -> tf.Tensor:
    return R.TensorListFromTensor(tensor=x, element_shape=x.shape[1:].as_list())


def stacked(items: tf.Tensor) -> tf.Tensor:
    return R.TensorListStack(input_handle=items, element_shape=-1, element_dtype=F32)


def reserved(n: Any) -> tf.Tensor:
    return R.TensorListReserve(element_shape=[2], num_elements=n, element_dtype=F32)


def empty_list() -> tf.Tensor:
    return R.EmptyTensorList(element_shape=[2], max_num_elements=-1, element_dtype=F32)


def list_ops(b: Builder) -> Any:
    x, places = b.batch(3, 2), b.feed(np.array([4, 0, 2], np.int32))
    pushed = R.TensorListPushBack(input_handle=rows_of(x), tensor=b.f(2))
    lists = [
        pushed,
        R.TensorListResize(input_handle=pushed, size=count(b, 2)),
        R.TensorListResize(input_handle=pushed, size=6),
        R.TensorListScatter(tensor=x, indices=places, element_shape=[2]),
        R.TensorListScatterV2(tensor=x, indices=places, element_shape=[2], num_elements=6),
        R.TensorListScatterIntoExistingList(input_handle=pushed, tensor=-x, indices=places),
        R.TensorListScatterIntoExistingList(input_handle=reserved(5), tensor=x, indices=[0, 1, 2]),
        repeat(
            count(b, 2),
            lambda i, items: [R.TensorListPushBack(input_handle=items, tensor=x[i])],
            empty_list(),
        )[0],
    ]
    return (
        [stacked(items) for items in lists],
        R.TensorListLength(input_handle=pushed),
        R.TensorListElementShape(input_handle=pushed, shape_type=tf.int32),
        R.TensorListConcat(input_handle=pushed, element_dtype=F32, element_shape=[2])[:],
    )


def trap(op: str, kind: str, build: Build) -> Build:
    def trapped(b: Builder) -> Any:
        b.trap(op, **{kind: ALL})
        return build(b)

    return trapped


def list_shared(b: Builder) -> Any:
    items, index = rows_of(b.f(3, 2)), count(b, 1)
    return [
        stacked(R.TensorListSetItem(input_handle=items, index=index + k, item=b.f(2)))
        for k in range(2)
    ]


def list_item_freed(b: Builder) -> Any:
    x = b.batch(3, 2)

    def body(i: tf.Tensor, items: tf.Tensor) -> Any:
        return [R.TensorListSetItem(input_handle=items, index=i, item=tf.exp(x[i]))]

    return stacked(repeat(tf.shape(x)[0], body, reserved(tf.shape(x)[0]))[0])


def list_unwritten(b: Builder) -> Any:
    item = R.TensorListGetItem(
        input_handle=reserved(3), index=count(b, 1), element_shape=[2], element_dtype=F32
    )
    return item + b.f(2)


def list_gather(b: Builder) -> Any:
    indices = b.feed(np.array([1, 0, 1], np.int32))
    return R.TensorListGather(
        input_handle=rows_of(b.f(2, 2)), indices=indices, element_shape=[2], element_dtype=F32
    )


def list_pop(b: Builder) -> Any:
    rest, item = R.TensorListPopBack(
        input_handle=rows_of(b.f(3, 2)), element_shape=[2], element_dtype=F32
    )
    return stacked(rest), item


def list_split(b: Builder) -> Any:
    items = R.TensorListSplit(
        tensor=b.f(4, 3), element_shape=-1, lengths=np.array([2, 2], np.int64)
    )
    return R.TensorListGetItem(
        input_handle=items, index=count(b, 1), element_shape=-1, element_dtype=F32
    )


def list_concat(b: Builder) -> Any:
    return R.TensorListConcatV2(
        input_handle=rows_of(b.f(3, 2, 2)),
        element_shape=-1,
        leading_dims=np.array([], np.int64),
        element_dtype=F32,
    )[0]


def list_ragged(b: Builder) -> Any:
    b.note(refused="its elements may differ in shape")
    items = R.TensorListSplit(
        tensor=b.f(4), element_shape=-1, lengths=b.feed(np.array([1, 3], np.int64))
    )
    return R.TensorListGetItem(
        input_handle=items, index=count(b, 1), element_shape=-1, element_dtype=F32
    )


def table_of(keys: Any, values: Any, fill: Any = R.LookupTableImportV2) -> Any:
    """The handle, and a context in which it is filled."""
    keys, values = tf.convert_to_tensor(keys), tf.convert_to_tensor(values)
    handle = R.HashTableV2(key_dtype=keys.dtype, value_dtype=values.dtype)
    return handle, tf.control_dependencies([fill(table_handle=handle, keys=keys, values=values)])


def find(handle: tf.Tensor, keys: tf.Tensor, default: Any) -> tf.Tensor:
    return R.LookupTableFindV2(table_handle=handle, keys=keys, default_value=default)


def tables(b: Builder) -> Any:
    ids, filled = table_of(["a", "né", "猫"], tf.range(4, 7, dtype=tf.int64))
    names, named = table_of(np.array([7, -2], np.int64), ["seven", "Né"], R.InitializeTableV2)
    with filled, named:
        return [
            find(ids, b.feed([["猫", "x"], ["a", ""]], [None, None]), np.int64(-1)),
            find(ids, b.feed("né"), np.int64(0)),
            find(names, b.feed(np.array([[-2], [3], [7]], np.int64), [None, 1]), "?"),
            R.LookupTableSizeV2(table_handle=ids),
        ]


def table_matrix(b: Builder) -> Any:
    table, filled = table_of(["a", "b"], [0.5, 1.5])
    with filled:
        return find(table, b.feed([["b", "x"], ["a", "b"]]), 0.0)


def table_in_loop(b: Builder) -> Any:
    table, filled = table_of(np.array([5, 1, 9], np.int64), [0.5, 1.5, 2.5])
    keys = b.feed(np.array([[9, 2], [1, 5]], np.int64), [None, 2])
    with filled:
        return tf.map_fn(lambda row: find(table, row, -1.0), keys, fn_output_signature=F32)


def first_tables(b: Builder) -> Any:
    results = []
    for fill in (R.InitializeTable, R.LookupTableImport):
        table = R.HashTable(key_dtype=tf.string, value_dtype=tf.int32)
        with tf.control_dependencies([fill(table_handle=table, keys=["a", "b"], values=[3, 4])]):
            keys = b.feed(["b", "c"])
            results += [R.LookupTableFind(table_handle=table, keys=keys, default_value=0)]
            results += [R.LookupTableSize(table_handle=table)]
    return results


def mutable_table(b: Builder) -> Any:
    table = R.MutableHashTableV2(key_dtype=tf.string, value_dtype=tf.int32)
    filled = R.LookupTableImportV2(table_handle=table, keys=["a", "b", "a"], values=[3, 4, 5])
    with tf.control_dependencies([filled]):
        return find(table, b.feed(["a", "c"]), 0), R.LookupTableSizeV2(table_handle=table)


def fed_table(b: Builder) -> Any:
    b.note(refused="the table is not filled once")
    table, filled = table_of(["a", "b"], b.f(2))
    with filled:
        return find(table, b.feed(["b", "x"]), 0.0)


BOTH_FORMS: dict[str, Build] = {
    "cond": cond,
    "cond-constant": cond_constant,
    "loop": loop,
    "loop-shapes": loop_shapes,
    "loop-known": loop_known,
    "loop-nested": loop_nested,
    "scan": scan,
    "map": map_fn,
    "map-nothing": map_nothing,
    "map-strings": map_strings,
    "array-partly-filled": array_partly_filled,
    "array-joined": array_joined,
    "array-read-back": array_read_back,
    "array-straight": array_straight,
    "table-in-loop": table_in_loop,
}

CASES: dict[str, Build] = {
    f"{name}-v{version}": in_version(version, build)
    for name, build in BOTH_FORMS.items()
    for version in (1, 2)
} | {
    "switches": switches,
    "reference-switches": reference_switches,
    "unstructured": unstructured,
    "branch-output": branch_output,
    "stateful": stateful,
    "case": case,
    "case-frozen": case_frozen,
    "tensor-condition": tensor_condition,
    "tensor-loop-condition": tensor_loop_condition,
    "calls": calls,
    "optionals": optionals,
    "list-ops": list_ops,
    "list-shared": trap("TensorListSetItem", "wrong", list_shared),
    "list-item-freed": trap("TensorListSetItem", "throws", list_item_freed),
    "list-unwritten": trap("TensorListGetItem", "throws", list_unwritten),
    "list-gather": trap("TensorListGather", "wrong", list_gather),
    "list-length": trap(
        "TensorListLength",
        "wrong",
        lambda b: R.TensorListLength(input_handle=reserved(count(b, 3))),
    ),
    "list-pop": trap("TensorListPopBack", "throws", list_pop),
    "list-split": trap("TensorListSplit", "throws", list_split),
    "list-concat": trap("TensorListConcatV2", "throws", list_concat),
    "list-ragged": list_ragged,
    "tables": tables,
    "table-matrix": trap("LookupTableFindV2", "wrong", table_matrix),
    "first-tables": first_tables,
    "mutable-table": mutable_table,
    "fed-table": fed_table,
}

if __name__ == "__main__":
    main("control", CASES)
