"""Guesses which inputs and outputs of a model are one state."""

import re
from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from lus.base.types import shape_of
from lusc.importers.labels import find_ports, flag

Ports = Sequence[tuple[str, SSAValue]]

_BEFORE_OR_AFTER = re.compile(
    r"in(put)?s?|out(put)?s?|old|new|prev(ious)?|next|past|present|init(ial)?|final|last|updated|n"
)
_STATE_WORD = re.compile(r"state|cache|hidden|cell|mem|buf|context|carry|^[hc]\d*$")


def likely_pairs(inputs: Ports, outputs: Ports, paired: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of one type that go by their names, then by their order. `paired` names are taken."""
    signal_in, signal_out = _signal(inputs, outputs)
    free_inputs = {name: value.type for name, value in inputs if name not in paired}
    free_outputs = {name: value.type for name, value in outputs if name not in paired}

    def by_name(source: str, target: str) -> bool:
        stem = _stem(source)
        alike = stem != "" and _stem(target) in (stem, f"{stem}n", f"{stem.removesuffix('0')}n")
        return alike and (source != signal_in or _STATE_WORD.search(stem) is not None)

    def by_order(source: str, target: str) -> bool:
        return source != signal_in and target != signal_out

    found: dict[str, str] = {}
    for matches in (by_name, by_order):
        for source, type in free_inputs.items():
            fitting = (t for t, other in free_outputs.items() if other == type)
            target = next((t for t in fitting if matches(source, t)), None)
            if source not in found and target is not None:
                found[source] = target
                del free_outputs[target]
    return [(source, found[source]) for source in free_inputs if source in found]


def growing_axis(before: Attribute, after: Attribute) -> int | None:
    """Finds the one axis along which two shapes differ, if the second is longer there."""
    old = shape_of(before)
    new = shape_of(after)
    axes = [axis for axis, (a, b) in enumerate(zip(old, new, strict=False)) if a != b]
    is_growth = len(old) == len(new) and len(axes) == 1 and new[axes[0]] > old[axes[0]]
    return axes[0] if is_growth else None


def cache_flags(past: str, present: str, inputs: Sequence[str]) -> str:
    """Spells the options for a cache of which this is one pair, with a `*` if there are more."""
    shared = max(n for n in range(len(past) + 1) if present.endswith(past[len(past) - n :]))
    pattern = [name[: len(name) - shared] + "*" for name in (past, present)]
    is_pattern = pattern[0] != "*" and len(find_ports(pattern[0], inputs, "input")) > 1
    mask = next((name for name in inputs if "mask" in name.lower()), "MASK")
    flags = [flag("--cache", *(pattern if is_pattern else (past, present)))]
    flags.append(flag("--cache-mask", mask))
    flags += [flag("--cache-position", name) for name in inputs if "position" in name.lower()][:1]
    return " ".join(flags)


def _signal(inputs: Ports, outputs: Ports) -> tuple[str | None, str | None]:
    """Exporters put the signal first. JAX's step functions, whose ports have no names, last."""
    if not inputs or not outputs:
        return None, None
    end = -1 if re.fullmatch(r"arg\d+", inputs[0][0]) else 0
    return inputs[end][0], outputs[end][0]


def _stem(name: str) -> str:
    """What `past_key.0` and `presentKey0` have in common."""
    words = (word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name))
    return "".join(word for word in words if not _BEFORE_OR_AFTER.fullmatch(word))
