"""The linalg dialect. Its named ops come from the table in `lus.upstream.named`."""

from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr, i64
from xdsl.ir import Operation

from lus.upstream.attributes import SEGMENTS, ElementwiseKind, TypeFunction
from lus.upstream.checks import I32_ARRAY, I64, I64_ARRAY, STRING, Constraint, array_of, instance_of
from lus.upstream.definition import ANY, CACHED_MAPS, AtLeast, OpDefinition
from lus.upstream.dialects import linalg_rules as rules
from lus.upstream.dialects.linalg_accessors import NamedAccessors, ReduceAccessors, WindowAccessors
from lus.upstream.dialects.linalg_syntax import ITERATORS, DestinationStyle, Generic, NamedOp, Yield
from lus.upstream.named import NAMED, Named
from lus.upstream.structured import is_structured
from lus.upstream.syntax import Syntax
from lus.upstream.templates import (
    ATTRIBUTES,
    OPERAND,
    Piece,
    Template,
    number,
    operand_type,
    result_type,
)

_STEPS = Constraint(
    "dense<…> of i64",
    lambda x: isinstance(x, DenseIntOrFPElementsAttr) and x.get_element_type() == i64,
)
_ITERATOR = Constraint("", lambda x: x in ITERATORS.values())
_MAPS = array_of(instance_of(AffineMapAttr, ""), "a list of affine maps")
_PROPERTIES = {
    SEGMENTS: I32_ARRAY,
    "indexing_maps": _MAPS,
    CACHED_MAPS: _MAPS,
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
_SET_BY_XDSL = {"linalg.quantized_matmul": (CACHED_MAPS,)}
"""Properties that only xDSL's constructors give an op."""


def _structured(
    syntax: Syntax,
    required: tuple[str, ...] = (),
    optional: tuple[str, ...] = (),
    mixins: tuple[type[Operation], ...] = (),
) -> OpDefinition:
    return OpDefinition(
        syntax,
        rules.check_structured,
        operands=AtLeast(1),
        results=ANY,
        regions=1,
        required={name: _PROPERTIES[name] for name in required},
        optional={name: _PROPERTIES[name] for name in optional},
        pure=False,
        mixins=mixins,
    )


def _named(name: str, named: Named) -> OpDefinition:
    required = (SEGMENTS, *_REQUIRED.get(name, ()))
    optional = (*named.properties, *_SET_BY_XDSL.get(name, ()))
    accessors = WindowAccessors if named.window_rank else NamedAccessors
    return _structured(NamedOp(), required, optional, (accessors,))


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
    "linalg.map": _structured(DestinationStyle(None, has_body=True)),
    "linalg.reduce": _structured(
        DestinationStyle("dimensions", has_body=True), ("dimensions",), mixins=(ReduceAccessors,)
    ),
    "linalg.broadcast": _structured(
        DestinationStyle("dimensions", has_body=False), ("dimensions",)
    ),
    "linalg.transpose": _structured(
        DestinationStyle("permutation", has_body=False), ("permutation",)
    ),
    **{name: _named(name, named) for name, named in NAMED.items()},
    "linalg.softmax": OpDefinition(_SOFTMAX, rules.check_softmax, 2, required={"dimension": I64}),
    "linalg.index": OpDefinition(
        Template(" ", number("dim"), ATTRIBUTES, " : ", result_type(), types=lambda t: ([], [t])),
        rules.check_index,
        operands=0,
        required={"dim": I64},
        pure=False,
    ),
    "linalg.yield": OpDefinition(
        Yield(), lambda _: None, ANY, 0, parents=is_structured, pure=False
    ),
}
