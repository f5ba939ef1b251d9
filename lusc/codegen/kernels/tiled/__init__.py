"""The kernel for any contraction of `f32`, `f64` or `i8`: matrix products, convolutions, dots.

`loops` merges loops, `plan` chooses the loop to vectorize and the tile of sums in registers,
`packing` lays static operands out in the order in which they are read, and `borders` steers round
padding. `tiles` writes the C of the sums, and `finishing` that of the epilogue.
"""

from dataclasses import replace
from functools import partial
from math import prod

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.tiled.arithmetic import arithmetics_for
from lusc.codegen.kernels.tiled.borders import with_borders
from lusc.codegen.kernels.tiled.finishing import Finishing, finishing_for
from lusc.codegen.kernels.tiled.loops import MergedLoops, merged_loops
from lusc.codegen.kernels.tiled.packing import packed
from lusc.codegen.kernels.tiled.plan import Tiling, plan_for
from lusc.codegen.kernels.tiled.tiles import loops
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]

_MANY_PRODUCTS = 2**18


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Plans a tiled kernel.

    Declines zero points, and the padding or the epilogue that would slow its tiles down.
    """
    arithmetics = arithmetics_for(op, target)
    if arithmetics is None or any(factor.zero_point for factor in op.factors):
        return None
    nest = merged_loops(op)
    plan = nest and with_borders(nest, plan_for(nest, *arithmetics, target), target)
    finishing = nest and plan and finishing_for(nest, plan, target)
    if not (nest and plan and finishing):
        return None
    nest = packed(nest, plan, target)
    return Kernel(
        name=f"tiled {plan.form.name.lower()}",
        constants=tuple(factor.start.base for factor in nest.factors if factor.is_packed),
        write=partial(_write, nest, plan, finishing),
    )


def _is_long(nest: MergedLoops, plan: Tiling) -> bool:
    """Whether it is worth a call. Inlined, a full tile may lose registers to what is around it."""
    products = prod(loop.size for loop in (*nest.parallel, *nest.reductions))
    return plan.rows is not None and products >= _MANY_PRODUCTS


def _write(
    nest: MergedLoops, plan: Tiling, finishing: Finishing, site: KernelSite
) -> list[c.Statement]:
    site.unit.include(plan.arithmetic.header)
    parameters = [c.Declare(nest.pointer_type(each), each.name) for each in nest.operands]

    def called(plan: Tiling, is_apart: bool = False) -> c.Statement:
        body = loops(site.unit, nest, plan, finishing)
        function = site.unit.function("contract", parameters, body, is_apart=is_apart)
        return c.Do(c.call(function, *(site.address(each.start) for each in nest.operands)))

    if not site.unit.target.has_helium or plan.arithmetic.register != "lus_vf32":
        return [called(plan, _is_long(nest, plan) and not site.unit.target.has_small_stack)]
    quick = replace(plan.arithmetic, addition="lus_vf32_add", multiply_add_by="lus_vf32_fma_by")
    exact = replace(
        plan.arithmetic, multiply_add="lus_vf32_unflushed_fma", addition="lus_vf32_unflushed_add"
    )
    first, again = (called(replace(plan, arithmetic=each), True) for each in (quick, exact))
    return [c.Do(c.call("lus_forget_flushes")), first, c.If(c.call("lus_has_flushed"), [again])]
