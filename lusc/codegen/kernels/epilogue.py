"""Any epilogue as C, for the kernels that have no instructions of their own for it."""

from collections.abc import Callable

from lusc.codegen import c
from lusc.codegen.ir.contraction import Epilogue
from lusc.codegen.ir.ops import Compute, Load
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, Value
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

    clamps = {} if vectors.unit.target.has_helium else _clamps(epilogue)
    still_read = {x for op in epilogue.computes if op not in clamps for x in op.operands}
    tests = {op.operands[0] for op in clamps} - still_read - {epilogue.result}

    def operand(value: Value) -> c.Expr:
        return code.names.get(value) or vectors.splat(scalars.constant(value), value.dtype)

    for op in epilogue.body:
        if isinstance(op, Load):
            code.define(op.result, loaded(op))
        elif op in clamps:
            _, limit, x = op.operands
            code.define(op.result, c.call(clamps[op], operand(x), operand(limit)))
        elif op.result not in tests:
            code.define(op.result, vectors.expression(op, [operand(x) for x in op.operands]))
    return code.statements, code.names[epilogue.result]


def _clamps(epilogue: Epilogue) -> dict[Compute, str]:
    """The choices between a float and a limit that it passes, each with its one routine."""
    tests = {op.result: op.operands for op in epilogue.computes if op.kind is Prim.LT}
    found: dict[Compute, str] = {}
    for op in epilogue.computes:
        if op.kind is Prim.SELECT and op.result.dtype == F32:
            condition, limit, x = op.operands
            if tests.get(condition) == (x, limit):
                found[op] = "lus_vf32_at_least"
            elif tests.get(condition) == (limit, x):
                found[op] = "lus_vf32_at_most"
    return found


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
