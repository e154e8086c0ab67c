"""Generators for Sequential models, and for models inside models."""

from typing import Any

import tensorflow as tf
from draft import BATCH, GENERATORS, Draft, dtype_of, generates
from generate_layers import (
    MERGES,
    alike,
    apply,
    fitting,
    flags,
    fresh,
    invoke,
    padded,
    source,
    with_masks_shown,
)
from settings import make

MOST_DEPTH = 2


def stack(d: Draft, shape: list[int | None], depth: int = 0) -> list[Any]:
    """Returns layers that fit one after the other. One may be a Sequential model itself."""
    layers = []
    for _ in range(d.pick(1, 2, 3, 4)):
        if depth < MOST_DEPTH and d.chance(0.1):
            layers.append(sequential(d, stack(d, shape, depth + 1), shape))
            break
        layers.append(fitting(d, shape))
        twin = type(layers[-1]).from_config(layers[-1].get_config())
        shape = list(twin(d.keras.Input(shape[1:])).shape)
    return layers


def sequential(d: Draft, layers: list[Any], shape: Any, dtype: str = "float32") -> Any:
    """The model may or may not be told the shape of its input."""
    first = [d.keras.Input(shape[1:], dtype=dtype)] if d.chance(0.5) else []
    model = d.keras.Sequential(first + layers)
    d.note(model, {"layers": first + layers})
    return model


@generates("Sequential", turns=10)
def whole_sequential(d: Draft, _: str) -> Any:
    """As the first step, this is the model that is saved."""
    is_first, layers = not d.inputs and not d.depth, []
    if d.chance(0.3):
        x = d.ids([d.pick(3, 4)], 0, 4, d.pick("int32", "float32"))
        layers = [make(d, "Embedding", x.shape, output_dim=3, mask_zero=d.chance(0.7))]
    else:
        x = fresh(d, d.pick(2, 3, 3, 4, 4, 5))
    layers += stack(d, [*x.shape, 3] if layers else list(x.shape))
    model = sequential(d, layers, x.shape, dtype_of(x))
    result = d.call(model, x)
    if is_first:
        d.whole, d.outputs = model, [result]
    return result


@generates("Sequential", turns=5)
@generates("Pipeline", [3])
def nested_sequential(d: Draft, name: str) -> Any:
    x = source(d, (2, 3, 3, 3, 4))
    is_distributed = len(x.shape) > 2 and d.chance(0.2)
    shape = [None, *x.shape[1 + is_distributed :]]
    layers = stack(d, shape)
    model = sequential(d, layers, shape) if name == "Sequential" else d.layers.Pipeline(layers)
    if is_distributed:
        model = make(d, "TimeDistributed", x.shape, layer=model)
    return apply(d, model, x)


def argument_for(d: Draft, inner: Draft, index: int) -> Any:
    """Returns what to pass as one input of a nested model. Only floats may be any values."""
    x, feed = inner.inputs[index], inner.feeds[index]
    if dtype_of(x) != "float32" or feed.ndim < 2 or (feed == feed.round()).any():
        return d.feed(feed, x.shape[1:])
    if feed.ndim == 3 and d.chance(0.5):
        return padded(d, feed.shape[1:])
    return d.shaped(feed.shape[1:], d.pick(["float32"], ["float32"], ["float32", "int32", "uint8"]))


@generates("Functional", turns=12)
def nested_functional(d: Draft, _: str) -> Any:
    if d.depth == MOST_DEPTH:
        raise RecursionError("models are nested deeply enough")
    inner = Draft(d.version, d.rng.getrandbits(32), d.depth + 1)
    generators = [g for g in GENERATORS if g.version == d.version]
    if d.chance(0.6):
        inner.results.append(inner.input([d.pick(2, 4), d.pick(2, 3)]))
        inner.taken.append(inner.results[0])
        generators = [g for g in generators if g.name in ("masks", "Functional", "Sequential")]
    inner.add_steps(d.rng.choices(generators, k=d.pick(1, 1, 2)))
    model = inner.assemble()
    d.log += [f"  {line}" for line in inner.log]
    d.adapted += inner.adapted
    d.rounding = max(d.rounding, inner.rounding)
    d.has_mask |= inner.has_mask
    results = []
    for _call in range(d.pick(1, 1, 2)):
        arguments = [argument_for(d, inner, k) for k in range(len(inner.inputs))]
        more = d.some(training=(False, None, True)) if d.chance(0.3) else {}
        if d.chance(0.15):
            masks = [flags(d, x.shape[1:2]) if len(x.shape) == 3 else None for x in arguments]
            more["mask"] = inner.arrange(masks)
        if not inner.input_keys and arguments[1:] and d.chance(0.2):
            named = list(zip((x.name for x in inner.inputs), arguments))
            results.append(d.call(model, dict(d.rng.sample(named, len(named))), **more))
        else:
            results.append(d.call(model, inner.arrange(arguments), **more))
    return with_masks_shown(d, results)


@generates("masks", turns=12)
def masked_chain(d: Draft, _: str) -> Any:
    """Sends masks through several layers, and merges branches."""
    x = d.reuse(lambda x: len(x.shape) == 3 and x.shape[0] is None and dtype_of(x) == "float32")
    x = padded(d, [d.pick(3, 4), d.pick(2, 3)]) if x is None else x
    d.has_mask = True
    earlier = [x]
    for _step in range(d.pick(1, 2, 3, 4)):
        if d.chance(0.25) and all(x.shape[1:]):
            same = [y for y in earlier if list(y.shape) == list(x.shape)]
            pair = [x, d.pick(*same) if d.chance(0.5) else alike(d, x.shape[1:])]
            x = d.call(make(d, d.pick(*MERGES.split()), x.shape), d.rng.sample(pair, 2))
        else:
            x = invoke(d, fitting(d, x.shape), x)
        earlier.append(x)
    return with_masks_shown(d, [x, d.pick(*earlier[1:])])


@generates("InputLayer", turns=2)
def fixed_batch(d: Draft, _: str) -> Any:
    """A stateful layer needs an input whose batch size is known."""
    value = d.values([BATCH, 3, 2])
    d.inputs.append(d.keras.Input(batch_shape=value.shape, name=f"in{len(d.inputs)}"))
    d.feeds.append(value)
    layer = make(d, "GRU", value.shape, stateful=True) if d.chance(0.2) else fitting(d, value.shape)
    return tf.nest.flatten(d.call(layer, d.inputs[-1]))
