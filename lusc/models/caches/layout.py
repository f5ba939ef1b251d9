"""Pairs a model's pasts with its presents, and finds the axis along which each grows."""

from collections.abc import Mapping

from xdsl.ir import SSAValue

from lus.base.types import element_of, shape_of
from lus.diagnostics import Code, error
from lusc.importers.labels import find_port, find_ports, flag
from lusc.importers.model import Model
from lusc.importers.origin import CachePair, CacheRecord
from lusc.importers.pinning import shape_text
from lusc.importers.suggestions import growing_axis
from lusc.models.caches.options import Caching, no_mask


def cache_layout(model: Model, wanted: Caching) -> CacheRecord:
    """Checks the user's options against a model, and gives them by its own names."""
    inputs = dict(model.inputs)
    outputs = dict(model.outputs)
    names = _paired_names(model, wanted.pairs)
    pairs = [_pair(past, inputs[past], each, outputs[each]) for past, each in names.items()]
    lengths = {
        (shape_of(pair.type)[pair.axis], shape_of(outputs[pair.output].type)[pair.axis]): pair.input
        for pair in pairs
    }
    (kept, whole), *unlike = lengths
    if unlike:
        first, second, *_ = (f"`{name}` goes from {a} to {b}" for (a, b), name in lengths.items())
        raise error(Code.INPUT, f"one mask serves caches of one length, but {first} and {second}")
    if kept == 0:
        help = "give --shape the number of positions to keep"
        raise error(Code.INPUT, f"the cache `{pairs[0].input}` has no room", help=help)
    if wanted.mask is None:
        raise no_mask(list(inputs))
    mask = _unfixed(model, wanted.mask)
    position = wanted.position and _unfixed(model, wanted.position)
    if mask == position or {mask, position} & {*names}:
        raise error(Code.INPUT, "the cache, its mask and its position are different inputs")
    mask_shape = shape_of(inputs[mask].type)
    if mask_shape[-1:] not in ((whole,), (kept,)):
        message = f"the mask `{mask}` is {shape_text(mask_shape)}, but there are {whole} positions"
        raise error(Code.INPUT, message, help="its last axis covers the kept and the new ones")
    fed = {name: inputs[name].type for name in (mask, position) if name}
    return CacheRecord(pairs, kept, whole - kept, list(fed.items()))


def _paired_names(model: Model, patterns: Mapping[str, str]) -> dict[str, str]:
    """Each `*` of a present stands for what the same `*` of its past has matched."""
    pairs: dict[str, str] = {}
    outputs = [name for name, _ in model.outputs]
    for pasts, presents in patterns.items():
        if pasts.count("*") != presents.count("*"):
            raise error(Code.INPUT, f"`{pasts}` and `{presents}` need the same number of `*`")
        for past, matched in find_ports(pasts, _input_names(model), "input").items():
            pieces = zip(presents.split("*"), (*matched, ""), strict=False)
            present = find_port("".join(a + b for a, b in pieces), outputs, "output")
            if past in pairs or present in pairs.values():
                raise error(Code.INPUT, f"`{past}` or `{present}` is in two cache pairs")
            pairs[_unfixed(model, past)] = present
    return pairs


def _input_names(model: Model) -> list[str]:
    return [*(name for name, _ in model.inputs), *model.fixed]


def _unfixed(model: Model, wanted: str) -> str:
    name = find_port(wanted, _input_names(model), "input")
    if name in model.fixed:
        raise error(Code.INPUT, f"the input `{name}` cannot be both fixed and part of a cache")
    return name


def _pair(past: str, before: SSAValue, present: str, after: SSAValue) -> CachePair:
    axis = growing_axis(before.type, after.type)
    if axis is None or element_of(before.type) != element_of(after.type):
        types = f"the input `{past}` is {before.type}, and the output `{present}` is {after.type}"
        is_state = before.type == after.type
        help = f"what keeps its shape is a state: {flag('--state', past, present)}"
        message = f"a cache grows along one axis, but {types}"
        raise error(Code.TYPE, message, help=help if is_state else None)
    return CachePair(past, present, before.type, axis)
