"""The linalg dialect. Its named ops come from the table in `lus.upstream.named`."""

from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr, i64

from lus.upstream.attributes import SEGMENTS, ElementwiseKind, IteratorType, TypeFunction
from lus.upstream.checks import I32_ARRAY, I64, I64_ARRAY, STRING, Kind, array_of, instance_of
from lus.upstream.definition import ANY, AtLeast, Definition
from lus.upstream.dialects import linalg_rules as rules
from lus.upstream.dialects.linalg_syntax import Destination, Generic, NamedOp, Yield
from lus.upstream.named import NAMED
from lus.upstream.structured import is_structured
from lus.upstream.syntax import (
    ATTRIBUTES,
    OPERAND,
    Piece,
    Syntax,
    Template,
    number,
    operand_type,
    result_type,
)

_STEPS = Kind(
    "dense<…> of i64",
    lambda x: isinstance(x, DenseIntOrFPElementsAttr) and x.get_element_type() == i64,
)
_ITERATOR = Kind("", lambda x: x.name == IteratorType.name and x.data in IteratorType.words)
_PROPERTIES = {
    SEGMENTS: I32_ARRAY,
    "indexing_maps": array_of(instance_of(AffineMapAttr, ""), "a list of affine maps"),
    "iterator_types": array_of(_ITERATOR, 'a list of "parallel" and "reduction"'),
    "doc": STRING,
    "library_call": STRING,
    "dimensions": I64_ARRAY,
    "permutation": I64_ARRAY,
    "strides": _STEPS,
    "dilations": _STEPS,
    "cast": instance_of(TypeFunction, "#linalg.type_fn<…>"),
    "kind": instance_of(ElementwiseKind, "#linalg.elementwise_kind<…>"),
}
_REQUIRED = {"linalg.contract": ("indexing_maps",), "linalg.elementwise": ("kind",)}


def _structured(
    syntax: Syntax, required: tuple[str, ...] = (), optional: tuple[str, ...] = ()
) -> Definition:
    return Definition(
        syntax,
        rules.check_structured,
        operands=AtLeast(1),
        results=ANY,
        regions=1,
        required={name: _PROPERTIES[name] for name in required},
        optional={name: _PROPERTIES[name] for name in optional},
        pure=False,
    )


def _typed(word: str, position: int) -> tuple[Piece | str, ...]:
    return f" {word}", "(", OPERAND, " : ", operand_type(position), ")"


_SOFTMAX = Template(
    *(ATTRIBUTES, " dimension", "(", number("dimension"), ")"),
    *(*_typed("ins", 0), *_typed("outs", 1), " -> ", result_type()),
    types=lambda source, output, result: ([source, output], [result]),
)

OPS = {
    "linalg.generic": _structured(
        Generic(), (SEGMENTS, "indexing_maps", "iterator_types"), ("doc", "library_call")
    ),
    "linalg.map": _structured(Destination(None, has_body=True)),
    "linalg.reduce": _structured(Destination("dimensions", has_body=True), ("dimensions",)),
    "linalg.broadcast": _structured(Destination("dimensions", has_body=False), ("dimensions",)),
    "linalg.transpose": _structured(Destination("permutation", has_body=False), ("permutation",)),
    **{
        name: _structured(NamedOp(), (SEGMENTS, *_REQUIRED.get(name, ())), named.properties)
        for name, named in NAMED.items()
    },
    "linalg.softmax": Definition(_SOFTMAX, rules.check_softmax, 2, required={"dimension": I64}),
    "linalg.index": Definition(
        Template(" ", number("dim"), ATTRIBUTES, " : ", result_type(), types=lambda t: ([], [t])),
        rules.check_index,
        operands=0,
        required={"dim": I64},
        pure=False,
    ),
    "linalg.yield": Definition(Yield(), lambda _: None, ANY, 0, parents=is_structured),
}
