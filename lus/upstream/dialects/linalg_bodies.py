"""The regions that linalg's named ops leave unwritten, as MLIR builds them."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import IndexType, MemRefType, TensorType, f64, i1, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from lus.base.types import index
from lus.upstream.arithmetic import casts, op_for
from lus.upstream.attributes import TypeFunction, integer
from lus.upstream.checks import COMPLEXES, FIXED_INTEGERS, FLOATS, REALS, fail, listed
from lus.upstream.classes import op_class
from lus.upstream.elements import number_attr
from lus.upstream.named import ARITY, NAMED
from lus.upstream.syntax import is_default


def elements_of(types: Sequence[Attribute]) -> list[Attribute]:
    """Lists the types that a body takes: an element of each operand."""
    return [x.element_type if isinstance(x, TensorType | MemRefType) else x for x in types]


def recipe_of(op: Operation) -> str:
    """Names what an op's implicit body computes: a scalar function, or a recipe."""
    if op.name not in NAMED:
        return "copy"
    kind: Any = op.properties.get("kind")
    return NAMED[op.name].body if kind is None else kind.data


def implicit_body(op: Operation) -> Region:
    """Builds an op's body. Raises VerifyException if the op has no meaning for its elements."""
    unsigned = op.properties.get("cast") == TypeFunction("cast_unsigned")
    recipe, _, function = recipe_of(op).partition(" ")
    body = _Body(op, signed=not (unsigned or function.endswith("unsigned")))
    *inputs, output = body.block.args
    if recipe in ARITY:
        result = body.compute(recipe, *inputs)
    elif recipe == "pool":
        result = body.compute(function, output, body.convert(inputs[0]))
    else:
        result = _RECIPES[recipe](body, *inputs, output)
    body.block.add_op(op_class("linalg.yield").create(operands=[result]))
    return Region(body.block)


def has_implicit_body(op: Operation) -> bool:
    """Tells whether an op holds the body that its name implies.

    In generic form a named op may hold any region, and then that is what it computes.
    """
    try:
        return _outline(op.regions[0].block) == _outline(implicit_body(op).block)
    except VerifyException:
        return False


def _outline(block: Block) -> list[object]:
    values = [*block.args, *(result for op in block.ops for result in op.results)]
    numbers = {value: number for number, value in enumerate(values)}
    return [
        (
            op.name,
            [numbers.get(operand) for operand in op.operands],
            op.result_types,
            {name: value for name, value in op.properties.items() if not is_default(value)},
            op.attributes,
        )
        for op in block.ops
    ]


class _Body:
    """A region while it is built. Its arguments are an element of each operand."""

    def __init__(self, op: Operation, signed: bool) -> None:
        self.block = Block(arg_types=elements_of(op.operand_types))
        self._name = op.name
        self._signed = signed

    def append(
        self, name: str, operands: Sequence[SSAValue], type: Attribute, **properties: Attribute
    ) -> SSAValue:
        """Appends an op, and returns its one result."""
        op = op_class(name).create(operands=operands, result_types=[type], properties=properties)
        self.block.add_op(op)
        return op.results[0]

    def constant(self, value: float, type: Attribute) -> SSAValue:
        return self.append("arith.constant", (), type, value=number_attr(value, type))

    def convert(self, x: SSAValue, type: Attribute | None = None) -> SSAValue:
        """Casts `x` to `type`, which by default is the output's element."""
        type = type or self.block.args[-1].type
        if x.type == type:
            return x
        if isinstance(x.type, IndexType) and FIXED_INTEGERS.holds(type):
            return self.append("arith.index_cast", [x], type)
        steps = casts(x.type, type, self._signed) if all(map(REALS.holds, (x.type, type))) else []
        if len(steps) != 1:
            fail(f"{self._name} cannot convert {x.type} to {type}")
        return self.append(steps[0][0], [x], type)

    def compute(self, function: str, *operands: SSAValue) -> SSAValue:
        """Applies one of linalg's scalar functions, by the op that suits the operands' type."""
        types = [operand.type for operand in operands]
        if function == "select" and types == [i1, types[1], types[1]]:
            return self.append("arith.select", operands, types[1])
        if function == "square" and FLOATS.holds(types[0]):
            return self.compute("mul", operands[0], operands[0])
        if function == "reciprocal" and FLOATS.holds(types[0]):
            return self.compute("div", self.constant(1, types[0]), operands[0])
        is_number = REALS.holds(types[0]) or COMPLEXES.holds(types[0])
        name = op_for(function, types[0]) if is_number and len(set(types)) == 1 else None
        if name is None or (function.endswith("unsigned") and types[0] == i1):
            fail(f"{self._name} cannot compute {function} of {listed(types)}")
        return self.append(name, operands, types[0])


def _contract(b: _Body, x: SSAValue, y: SSAValue, total: SSAValue) -> SSAValue:
    return b.compute("add", total, b.compute("mul", b.convert(x), b.convert(y)))


def _quantized(
    b: _Body, x: SSAValue, y: SSAValue, x_zero: SSAValue, y_zero: SSAValue, total: SSAValue
) -> SSAValue:
    x = b.compute("sub", b.convert(x), b.convert(x_zero))
    return _contract(b, x, b.compute("sub", b.convert(y), b.convert(y_zero)), total)


def _random(b: _Body, low: SSAValue, high: SSAValue, seed: SSAValue, _: SSAValue) -> SSAValue:
    """Draws a number by two rounds of a linear congruential generator, one for each index."""

    def number(value: int, type: Attribute) -> SSAValue:
        return b.convert(b.constant(value, i64), type)

    def counter(loop: int) -> SSAValue:
        return b.convert(b.append("linalg.index", (), index, dim=integer(loop)), i32)

    middle = number(2**31 - 1, f64)
    column = counter(1)
    row = counter(0)
    for position in (row, column):
        seed = b.compute("mul", b.compute("add", position, seed), number(1103515245, i32))
        seed = b.compute("add", seed, number(12345, i32))
    fraction = b.compute("add", middle, b.convert(seed, f64))
    scale = b.compute("mul", b.compute("sub", high, low), b.constant(2.3283064e-10, f64))
    return b.convert(b.compute("add", b.compute("mul", fraction, scale), low))


_RECIPES: dict[str, Callable[..., SSAValue]] = {
    "copy": lambda b, x, _: b.convert(x),
    "contract": _contract,
    "quantized": _quantized,
    "random": _random,
}
