"""Any nest of multiply-adds: matrix products, batches, convolutions and plain dots.

`nest` merges loops, `plan` chooses the loop to vectorize and the tile of sums to keep in registers,
`packing` lays static operands out in the order in which they are read, and `tiles` writes the C.
"""

from lusc.codegen import c
from lusc.codegen.kernel_api import Contraction, KernelContext
from lusc.codegen.kernels.tiled.arithmetic import arithmetics_for
from lusc.codegen.kernels.tiled.loops import nest_of
from lusc.codegen.kernels.tiled.packing import packed
from lusc.codegen.kernels.tiled.plan import plan_for
from lusc.codegen.kernels.tiled.tiles import loops

__all__ = ["emit"]


def emit(problem: Contraction, context: KernelContext) -> list[c.Statement] | None:
    arithmetics = arithmetics_for(problem, context.target)
    nest = nest_of(problem)
    if arithmetics is None or not nest.reductions or 0 in problem.sizes:
        return None
    plan = plan_for(nest, *arithmetics, context.target)
    nest = packed(nest, plan, context)
    arithmetic = plan.arithmetic
    context.include(arithmetic.header)
    parameters = [c.Declare(f"const {arithmetic.factor} *", each.name) for each in nest.factors]
    if nest.init:
        parameters.append(c.Declare(f"const {arithmetic.total} *", nest.init.name))
    parameters.append(c.Declare(f"{arithmetic.total} *", nest.out.name))
    arguments = [
        operand.pointer if operand.dtype.kind == "f" else c.Cast(parameter.type, operand.pointer)
        for operand, parameter in zip(nest.operands, parameters, strict=True)
    ]
    function = context.function("contract", parameters, loops(nest, plan))
    return [c.Do(c.call(function, *arguments))]
