"""`dot_general` and `convolution`, as the composites `dot` and `conv`."""

from collections.abc import Mapping, Sequence
from string import ascii_letters
from typing import Any

from xdsl.dialects.builtin import ComplexType
from xdsl.ir import SSAValue

from lus.base.types import ELEMENT_BYTES, FLOATS, shape_of
from lus.builder import Builder
from lus.composites.dot import ALGORITHMS
from lusc.importers.stablehlo.rules.base import Rule, Site, boxed, composite
from lusc.importers.stablehlo.rules.conversions import convert
from lusc.importers.stablehlo.rules.shapes import reverse
from lusc.importers.stablehlo.source import Type
from lusc.importers.stablehlo.types import ELEMENTS, our_type

_LETTERS = {"batch": "bcd", "lhs": "mij", "summed": "klp", "rhs": "nuv"}
"""The first choices for each kind of axis, so that a matrix product reads `mk,kn->mn`."""


def algorithm_name(algorithm: Mapping[str, Any]) -> str:
    """Names an algorithm as `dot` would, whether or not `dot` has it."""
    types = (
        algorithm[f"{part}_type"] for part in ("lhs_precision", "rhs_precision", "accumulation")
    )
    products = algorithm["num_primitive_operations"]
    name = "_".join(types) + (f"_x{products}" if products != 1 else "")
    splits = algorithm["lhs_component_count"], algorithm["rhs_component_count"]
    # XLA leaves the counts at 1, and lets the number of products imply them.
    parts = ALGORITHMS[name].parts if name in ALGORITHMS else 1
    return (
        name if splits in ((1, 1), (parts, parts)) else f"{name} in {splits[0]}x{splits[1]} parts"
    )


def _working_type(site: Site) -> Type:
    """The type to multiply in: the result's, unless that would lose a part of an operand."""
    result = site.op.type
    if result.element == "i1":
        return Type("i32", result.shape)

    def generality(element: str) -> tuple[bool, bool, int]:
        ours = ELEMENTS[element]
        return isinstance(ours, ComplexType), ours in FLOATS, ELEMENT_BYTES[ours]

    elements = [value.type.element for value in (*site.op.results, *site.op.operands)]
    is_mixed = {"f16", "bf16"} <= set(elements)
    return Type(max(elements + ["f32"] * is_mixed, key=generality), result.shape)


def _product(
    b: Builder, site: Site, name: str, factors: Sequence[SSAValue], **options: Any
) -> SSAValue:
    working = _working_type(site)
    sources = [operand.type for operand in site.op.operands]
    if any(0 in source.shape for source in sources):
        return b.zero(site.type)
    # The composites widen signed integers themselves, which keeps i8 weights small.
    widens = ELEMENTS[working.element] not in FLOATS and all(
        type.element.startswith("i") and not type.is_unsigned for type in (*sources, working)
    )
    if not widens:
        factors = [
            convert(b, x, source, working) for x, source in zip(factors, sources, strict=True)
        ]
    total = composite(b, name, [boxed(b, x) for x in factors], our_type(working), **options)
    return convert(b, total, working, site.op.type)


def _dot_general(b: Builder, site: Site, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    spec = _spec(site, len(shape_of(lhs.type)), len(shape_of(rhs.type)))
    if (algorithm := site.get("algorithm")) is None:
        return _product(b, site, "dot", [lhs, rhs], spec=spec)
    factors = [boxed(b, lhs), boxed(b, rhs)]
    return composite(b, "dot", factors, site.type, spec=spec, algorithm=algorithm_name(algorithm))


def _spec(site: Site, lhs_rank: int, rhs_rank: int) -> str:
    numbers = site["dot_dimension_numbers"]
    spare = (letter for letter in ascii_letters if letter not in "".join(_LETTERS.values()))

    def letters(kind: str, count: int) -> str:
        return "".join(_LETTERS[kind][n : n + 1] or next(spare) for n in range(count))

    batch = letters("batch", len(numbers["lhs_batching_dimensions"]))
    summed = letters("summed", len(numbers["lhs_contracting_dimensions"]))
    terms = []
    result = batch
    for side, rank in (("lhs", lhs_rank), ("rhs", rhs_rank)):
        shared = (
            *numbers[f"{side}_batching_dimensions"],
            *numbers[f"{side}_contracting_dimensions"],
        )
        own = [axis for axis in range(rank) if axis not in shared]
        free = letters(side, len(own))
        letter_of = dict(zip((*shared, *own), batch + summed + free, strict=True))
        terms.append("".join(letter_of[axis] for axis in range(rank)))
        result += free
    return f"{','.join(terms)}->{result}"


def _convolution(b: Builder, site: Site, x: SSAValue, kernel: SSAValue) -> SSAValue:
    numbers = site["dimension_numbers"]
    layouts = [
        _layout(numbers, "input", b="batch", f="feature"),
        _layout(numbers, "kernel", o="output_feature", i="input_feature"),
        _layout(numbers, "output", b="batch", f="feature"),
    ]
    flips = zip(numbers["kernel_spatial_dimensions"], site.get("window_reversal", ()), strict=False)
    kernel = reverse(b, kernel, [axis for axis, is_flipped in flips if is_flipped])
    if site["batch_group_count"] > 1:
        x = _batch_groups_as_features(b, x, layouts[0], site["batch_group_count"])
    groups = site["feature_group_count"] * site["batch_group_count"]
    padding = site.get("padding", [])

    def steps(name: str) -> list[int] | None:
        return site[name] if any(step != 1 for step in site.get(name, ())) else None

    return _product(
        b,
        site,
        "conv",
        [x, kernel],
        layout="{},{}->{}".format(*layouts),
        strides=steps("window_strides"),
        padding=padding if any(map(any, padding)) else None,
        input_dilation=steps("lhs_dilation"),
        kernel_dilation=steps("rhs_dilation"),
        groups=groups if groups > 1 else None,
    )


def _layout(numbers: Mapping[str, Any], tensor: str, **named: str) -> str:
    labels = {axis: str(n) for n, axis in enumerate(numbers[f"{tensor}_spatial_dimensions"])}
    labels |= {numbers[f"{tensor}_{name}_dimension"]: label for label, name in named.items()}
    return "".join(labels[axis] for axis in sorted(labels))


def _batch_groups_as_features(b: Builder, x: SSAValue, layout: str, groups: int) -> SSAValue:
    """Moves the groups of the batch into the features, where each meets its own kernels."""
    sizes = dict(zip(layout, shape_of(x.type), strict=True))
    sizes |= {"g": groups, "b": sizes["b"] // groups}
    before = layout.replace("b", "gb")
    after = layout.replace("f", "gf")
    split = b.reshape(x, [sizes[label] for label in before])
    moved = b.transpose(split, [before.index(label) for label in after])
    sizes["f"] *= groups
    return b.reshape(moved, [sizes[label] for label in layout])


RULES: dict[str, Rule] = {"convolution": _convolution, "dot_general": _dot_general}
