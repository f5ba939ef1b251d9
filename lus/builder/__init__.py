"""Builds upstream ops, in the generic form that MLIR 22 gives them.

    def body(b: Builder, x: SSAValue) -> SSAValue:
        return b.add(b.apply("math.tanh", x), b.like(1.0, x))

    shifted_tanh = function("shifted_tanh", [tensor([4], f32)], body)

A region is given as a function of a builder and the region's arguments, which returns the value
or values to yield. Nothing is cast or broadcast implicitly.
"""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FunctionType,
    LocationAttr,
    StringAttr,
    SymbolRefAttr,
    i1,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from lus.base.types import element_of, is_tensor, with_element
from lus.builder.core import Body, Properties, Values
from lus.builder.loops import Indexing, LoopNests
from lus.upstream.arithmetic import casts, op_for
from lus.upstream.attributes import integer, predicates
from lus.upstream.classes import op_class

__all__ = ["Body", "Builder", "Indexing", "Values", "function"]

_RELATIONS = {
    # relation: on integers, on floats (as in C, only `ne` holds of a NaN)
    "eq": ("eq", "oeq"),
    "ne": ("ne", "une"),
    **{name: (f"s{name}", f"o{name}") for name in ("lt", "le", "gt", "ge")},
}


class Builder(LoopNests):
    """Elementwise ops and control flow, on top of what its bases build."""

    def region(self, argument_types: Sequence[Attribute], body: Body, terminator: str) -> Region:
        inner = Builder(Block(arg_types=argument_types), self.location)
        values = body(inner, *inner.block.args)
        inner.op(terminator, [values] if isinstance(values, SSAValue) else values)
        return Region(inner.block)

    # Elementwise, on scalars and tensors alike

    def apply(self, name: str, *operands: SSAValue, element: Attribute | None = None) -> SSAValue:
        """An elementwise op whose result is like its first operand, or has that `element`."""
        type = operands[0].type if element is None else with_element(operands[0].type, element)
        if name.startswith("complex.") and is_tensor(type):  # MLIR has these on scalars only.
            scalar = element_of(type)
            return self.map(operands, scalar, lambda b, *xs: b.value(name, xs, scalar))
        return self.value(name, operands, type)

    def arithmetic(self, job: str, *operands: SSAValue) -> SSAValue:
        """One of linalg's scalar functions, by the op that suits the element type."""
        name = op_for(job, element_of(operands[0].type))
        if name is None:
            raise TypeError(f"there is no {job} of {operands[0].type}")
        return self.apply(name, *operands)

    def add(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("add", x, y)

    def sub(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("sub", x, y)

    def mul(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("mul", x, y)

    def div(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("div", x, y)

    def maximum(self, x: SSAValue, y: SSAValue) -> SSAValue:
        """NaN wins, and true over false."""
        return self.arithmetic("max_unsigned" if element_of(x.type) == i1 else "max_signed", x, y)

    def minimum(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("min_unsigned" if element_of(x.type) == i1 else "min_signed", x, y)

    def neg(self, x: SSAValue) -> SSAValue:
        if isinstance(element_of(x.type), ComplexType):
            return self.apply("complex.neg", x)
        if isinstance(element_of(x.type), AnyFloat):
            return self.apply("arith.negf", x)
        return self.sub(self.like(0, x), x)

    def not_(self, x: SSAValue) -> SSAValue:
        return self.apply("arith.xori", x, self.like(-1, x))

    def compare(self, predicate: str, x: SSAValue, y: SSAValue) -> SSAValue:
        """By `eq`, `ne`, `lt`, `le`, `gt`, `ge` (signed, as in C), or MLIR's own predicates."""
        floats = isinstance(element_of(x.type), AnyFloat)
        name = "arith.cmpf" if floats else "arith.cmpi"
        predicate = _RELATIONS[predicate][floats] if predicate in _RELATIONS else predicate
        number = integer(predicates(name).index(predicate))
        return self.value(name, (x, y), with_element(x.type, i1), predicate=number)

    def select(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> SSAValue:
        return self.value("arith.select", (condition, if_true, if_false), if_true.type)

    def cast(self, x: SSAValue, element: Attribute, signed: bool = True) -> SSAValue:
        """Converts real numbers as C does: an `i1` counts as 0 or 1, and nonzero is true."""
        source, element = element_of(x.type), element_of(element)
        if element == i1 and source != i1:
            return self.compare("ne", x, self.like(0, x))
        for name, step in casts(source, element, signed and source != i1):
            x = self.apply(name, x, element=step)
        return x

    # Control

    def if_(
        self,
        condition: SSAValue,
        then: Body,
        otherwise: Body | None = None,
        attributes: Properties | None = None,
    ) -> Values:
        first = self.region((), then, "scf.yield")
        second = Region() if otherwise is None else self.region((), otherwise, "scf.yield")
        types = _yielded_types(first)
        return self.op("scf.if", [condition], types, None, [first, second], attributes).results

    def for_(
        self,
        start: int | SSAValue,
        stop: int | SSAValue,
        step: int | SSAValue,
        carried: Values,
        body: Body,
    ) -> Values:
        """`body` gets the counter, then the carried values."""
        bounds, types = self._indices([start, stop, step]), [value.type for value in carried]
        region = self.region([bounds[0].type, *types], body, "scf.yield")
        return self.op("scf.for", [*bounds, *carried], types, None, [region]).results

    def while_(self, carried: Values, condition: Callable[..., SSAValue], body: Body) -> Values:
        """Both get the carried values."""
        types = [value.type for value in carried]
        before = self.region(types, lambda b, *xs: [condition(b, *xs), *xs], "scf.condition")
        after = self.region(types, body, "scf.yield")
        return self.op("scf.while", carried, types, None, [before, after]).results

    def call(self, callee: str, operands: Values, result_types: Sequence[Attribute]) -> Values:
        properties = {"callee": SymbolRefAttr(callee)}
        return self.op("func.call", operands, result_types, properties).results

    def return_(self, *values: SSAValue) -> None:
        self.op("func.return", values)

    def inline(self, block: Block, arguments: Values) -> Values:
        """Copies a block's ops, and returns the operands of its terminator instead of that."""
        values: dict[SSAValue, SSAValue] = dict(zip(block.args, arguments, strict=True))
        *ops, terminator = block.ops
        for op in ops:
            copy = op.clone(values)
            if self.location is not None:
                for inner in copy.walk():
                    inner.location = self.location
            self._place(copy)
        return [values.get(value, value) for value in terminator.operands]


def function(
    name: str,
    inputs: Sequence[Attribute],
    body: Body | Block | None,
    outputs: Sequence[Attribute] = (),
    *,
    private: bool = False,
    attributes: Properties | None = None,
    location: LocationAttr | None = None,
) -> FuncOp:
    """A detached `func.func`. A block must end in `func.return`. No body needs `outputs`."""
    if body is None:
        region, private = Region(), True
    else:
        builder = Builder(Block(), location)
        is_block = isinstance(body, Block)
        region = Region(body) if is_block else builder.region(inputs, body, "func.return")
        outputs = _yielded_types(region)
    properties: dict[str, Attribute] = {
        "sym_name": StringAttr(name),
        "function_type": FunctionType.from_lists(inputs, outputs),
    }
    if private:
        properties["sym_visibility"] = StringAttr("private")
    op = op_class("func.func").create(
        properties=properties, attributes=attributes or {}, regions=[region], location=location
    )
    return cast(FuncOp, op)


def _yielded_types(region: Region) -> Sequence[Attribute]:
    return cast(Operation, region.block.last_op).operand_types
