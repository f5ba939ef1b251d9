"""Any epilogue as C, for the kernels that have no instructions of their own for it."""

from collections.abc import Callable

from lusc.codegen import c
from lusc.codegen.ir.contraction import Epilogue
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.values import Value
from lusc.codegen.targets import Target
from lusc.codegen.writing import scalars
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

Finished = tuple[list[c.Statement], c.Expr]
"""Declarations, which need a block of their own, and the expression to store after them."""


def has_vector_form(epilogue: Epilogue, target: Target) -> bool:
    """Whether it can run in lanes as wide as its sum."""
    vectors = vectors_for(Unit(target), epilogue.total.dtype.itemsize)
    loads_fit = all(vectors.holds(load.result) for load in epilogue.loads)
    return bool(target.vector_bytes) and loads_fit and all(map(vectors.computes, epilogue.computes))


def in_scalars(
    unit: Unit, epilogue: Epilogue, total: c.Expr, loaded: Callable[[Load], c.Expr]
) -> Finished:
    """Finishes one sum. `loaded` gives the element that a load reads for it."""
    code = _Declarations(epilogue, total, lambda value: c.storage_type(value.dtype))
    for op in epilogue.body:
        if isinstance(op, Load):
            code.define(op.result, loaded(op))
        else:
            operands = [code.names.get(x) or scalars.constant(x) for x in op.operands]
            code.define(op.result, scalars.expression(unit, op, operands))
    return code.statements, code.names[epilogue.result]


def in_vectors(
    vectors: Vectors, epilogue: Epilogue, totals: c.Expr, loaded: Callable[[Load], c.Expr]
) -> Finished:
    """Finishes a sum in each lane. `loaded` gives the vector that a load reads for them."""
    code = _Declarations(epilogue, totals, lambda value: vectors.type(value.dtype))

    def operand(value: Value) -> c.Expr:
        return code.names.get(value) or vectors.splat(scalars.constant(value), value.dtype)

    for op in epilogue.body:
        if isinstance(op, Load):
            code.define(op.result, loaded(op))
        else:
            code.define(op.result, vectors.expression(op, [operand(x) for x in op.operands]))
    return code.statements, code.names[epilogue.result]


class _Declarations:
    def __init__(self, epilogue: Epilogue, total: c.Expr, type_of: Callable[[Value], str]) -> None:
        self.statements: list[c.Statement] = []
        self.names = {epilogue.total: total}
        self._type_of = type_of
        if epilogue.body:
            self.define(epilogue.total, total)

    def define(self, value: Value, expression: c.Expr) -> None:
        name = f"e{len(self.statements)}"
        self.statements.append(c.Declare(self._type_of(value), name, expression))
        self.names[value] = c.Name(name)
