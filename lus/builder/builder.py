"""The builder's elementwise ops and control flow, and whole functions."""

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
from lus.builder.loops import LoopNests
from lus.upstream.arithmetic import casts, op_for
from lus.upstream.attributes import integer, predicates
from lus.upstream.classes import op_class

_RELATIONS = {
    # relation: on integers, on floats (as in C, only `ne` holds of a NaN)
    "eq": ("eq", "oeq"),
    "ne": ("ne", "une"),
    **{name: (f"s{name}", f"o{name}") for name in ("lt", "le", "gt", "ge")},
}


class Builder(LoopNests):
    """Builds upstream ops in a block. Its bases hold constants, tensors and loop nests."""

    def region(self, argument_types: Sequence[Attribute], body: Body, terminator: str) -> Region:
        """Builds a region of one block, whose `terminator` takes what `body` returns."""
        inner = Builder(Block(arg_types=argument_types), self.location)
        values = body(inner, *inner.block.args)
        inner.op(terminator, [values] if isinstance(values, SSAValue) else values)
        return Region(inner.block)

    # Elementwise, on scalars and tensors alike

    def apply(self, name: str, *operands: SSAValue, element: Attribute | None = None) -> SSAValue:
        """Builds an elementwise op. Its result is like its first operand, or has that `element`."""
        type = operands[0].type if element is None else with_element(operands[0].type, element)
        if name.startswith("complex.") and is_tensor(type):  # MLIR has these on scalars only.
            scalar = element_of(type)
            return self.map(operands, scalar, lambda b, *xs: b.value(name, xs, scalar))
        return self.value(name, operands, type)

    def arithmetic(self, job: str, *operands: SSAValue) -> SSAValue:
        """Applies one of linalg's scalar functions, by the op that suits the element type."""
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
        """Takes the greater of each pair. NaN wins, and true wins over false."""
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
        """Compares by `eq`, `ne`, `lt`, `le`, `gt` or `ge` as C does, or by an MLIR predicate."""
        floats = isinstance(element_of(x.type), AnyFloat)
        name = "arith.cmpf" if floats else "arith.cmpi"
        predicate = _RELATIONS[predicate][floats] if predicate in _RELATIONS else predicate
        number = integer(predicates(name).index(predicate))
        return self.value(name, (x, y), with_element(x.type, i1), predicate=number)

    def select(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> SSAValue:
        return self.value("arith.select", (condition, if_true, if_false), if_true.type)

    def cast(self, x: SSAValue, element: Attribute, signed: bool = True) -> SSAValue:
        """Converts real numbers as C does: an `i1` counts as 0 or 1, and nonzero is true."""
        source = element_of(x.type)
        element = element_of(element)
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
        """Builds an `scf.for`. `body` gets the counter, then the carried values."""
        bounds = self._indices([start, stop, step])
        types = [value.type for value in carried]
        region = self.region([bounds[0].type, *types], body, "scf.yield")
        return self.op("scf.for", [*bounds, *carried], types, None, [region]).results

    def while_(self, carried: Values, condition: Callable[..., SSAValue], body: Body) -> Values:
        """Builds an `scf.while`. `condition` and `body` both get the carried values."""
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
            self.place(copy)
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
    """Builds a detached `func.func`.

    A block must end in `func.return`. With no body it is a declaration, which needs `outputs`.
    """
    if body is None:
        region = Region()
        private = True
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
