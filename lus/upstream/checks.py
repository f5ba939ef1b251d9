"""The pieces that verifiers are made of."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    ComplexType,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedTensorType,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException


def fail(message: str) -> NoReturn:
    raise VerifyException(message)


def counted(count: int, noun: str) -> str:
    plural = {"axis": "axes", "index": "indices"}.get(noun, f"{noun}s")
    return f"{count} {noun if count == 1 else plural}"


def listed(types: Iterable[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


class Constraint(NamedTuple):
    """A set of attributes or types, and what a message calls it."""

    description: str
    holds: Callable[[Any], bool]


def instance_of(cls: Any, description: str) -> Constraint:
    return Constraint(description, lambda value: isinstance(value, cls))


def array_of(item: Constraint, description: str) -> Constraint:
    return Constraint(
        description, lambda x: isinstance(x, ArrayAttr) and all(map(item.holds, x.data))
    )


def position_in(words: Sequence[str], type: Attribute) -> Constraint:
    return Constraint(
        f"an {type} from 0 to {len(words) - 1}",
        lambda x: isinstance(x, IntegerAttr) and x.type == type and 0 <= x.value.data < len(words),
    )


def _is_signless(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.signedness.data is Signedness.SIGNLESS


UNIT = instance_of(UnitAttr, "given without a value")
STRING = instance_of(StringAttr, "a string")
I64 = Constraint("an i64", lambda x: isinstance(x, IntegerAttr) and x.type == i64)
I64_ARRAY = Constraint(
    "an array<i64: …>", lambda x: isinstance(x, DenseArrayBase) and x.elt_type == i64
)
I32_ARRAY = Constraint(
    "an array<i32: …>", lambda x: isinstance(x, DenseArrayBase) and x.elt_type == i32
)

FLOATS = instance_of(AnyFloat, "floats")
FIXED_INTEGERS = Constraint("integers such as i32", _is_signless)
INTEGERS = Constraint(
    "integers such as i32, or index", lambda x: _is_signless(x) or type(x) is IndexType
)
REALS = Constraint("floats or integers such as i32", lambda x: FLOATS.holds(x) or _is_signless(x))
COMPLEXES = Constraint(
    "complex numbers", lambda x: isinstance(x, ComplexType) and FLOATS.holds(x.element_type)
)

_CONTAINERS = (TensorType, VectorType, UnrankedTensorType)


def scalar_of(type: Any) -> Attribute:
    """Returns the element of a tensor or a vector, and any other type as it is."""
    return type.element_type if type.__class__ in _CONTAINERS else type


def alike(type: Any, element: Attribute) -> Attribute:
    """Returns a type with the same container, if any, around another element."""
    if type.__class__ not in _CONTAINERS:
        return element
    return type.new([element if part is type.element_type else part for part in type.parameters])


def agree(size: int, other: int) -> bool:
    """Whether two sizes are equal, or one of them is dynamic."""
    return size == other or size < 0 or other < 0


def shapes_agree(shape: Sequence[int], other: Sequence[int]) -> bool:
    return len(shape) == len(other) and all(map(agree, shape, other))


def shown(shape: Iterable[int]) -> str:
    return f"[{', '.join('?' if size < 0 else str(size) for size in shape)}]"


def expect_type(op: Operation, role: str, found: Attribute, wanted: Attribute) -> None:
    if found is not wanted and found != wanted:
        fail(f"the {role} of {op.name} must be {wanted}, not {found}")


def expect_types(
    op: Operation, role: str, found: Sequence[Attribute], wanted: Sequence[Attribute]
) -> None:
    if tuple(found) != tuple(wanted):
        fail(f"the {role} of {op.name} must be {listed(wanted)}, not {listed(found)}")


def expect_elements(
    op: Operation, type: Attribute, kind: Constraint, verb: str = "works on"
) -> None:
    if not kind.holds(scalar_of(type)):
        fail(f"{op.name} {verb} {kind.description}, not {type}")


def expect_indices(op: Operation, role: str, values: Iterable[SSAValue]) -> None:
    for value in values:
        if not isinstance(value.type, IndexType):
            fail(f"the {role} of {op.name} must have the type index, not {value.type}")


def expect_tensor(op: Operation, role: str, type: Attribute) -> TensorType:
    if not isinstance(type, TensorType):
        fail(f"the {role} of {op.name} must be a tensor of known rank, not {type}")
    return type


def expect_axes(op: Operation, name: str, axes: Sequence[int], rank: int) -> None:
    """Checks that axes are in range, and rise."""
    for axis in axes:
        if not 0 <= axis < rank:
            fail(f"the `{name}` of {op.name} names axis {axis} of a tensor of rank {rank}")
    if list(axes) != sorted(set(axes)):
        fail(f"the `{name}` of {op.name} must rise, with no repeats, unlike {list(axes)}")


def expect_region(
    op: Operation,
    region: Region,
    arguments: Sequence[Attribute],
    terminator: str,
    yields: Sequence[Attribute],
    role: str = "body",
) -> None:
    """Checks that a region is one block with these arguments, and ends by yielding `yields`."""
    block = region.first_block
    if block is None or block is not region.last_block:
        fail(f"the {role} of {op.name} must be one block")
    if block.arg_types != tuple(arguments):
        found = listed(block.arg_types)
        fail(f"the {role} of {op.name} must take {listed(arguments)}, not {found}")
    if block.last_op is None or block.last_op.name != terminator:
        fail(f"the {role} of {op.name} must end in {terminator}")
    if block.last_op.operand_types != tuple(yields):
        found = listed(block.last_op.operand_types)
        fail(f"the {role} of {op.name} must yield {listed(yields)}, not {found}")
