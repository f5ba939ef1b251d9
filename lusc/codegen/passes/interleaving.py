"""Has a kernel store its results between those of others, as in a concatenation of channels.

A part that lies in one piece needs nothing of its kernel: `storage/joining.py` sees to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lusc.codegen import kernels
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Block, Nest, Op
from lusc.codegen.ir.patterns import copied_part
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import Value, is_integer
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.kernels import convolution
from lusc.codegen.options import Options


def interleave_results(body: Block, options: Options, has_twin: bool) -> None:
    """Rewrites each concatenation. Its kernels stay where they are, and so come first in it."""
    uses = Uses(body)
    for block in body.walk():
        positions = {op: position for position, op in enumerate(block.ops)}
        changes: dict[Op, Op | None] = {}
        for chain in _concatenations(block, uses):
            makers = {nest: _sole_maker(nest, uses, has_twin) for nest in chain}
            direct = {
                maker: (nest, op)
                for nest, maker in makers.items()
                if maker and maker not in changes and (op := _storing_as(maker, nest, options))
            }
            if not direct:
                continue
            changes.update((nest, None) for nest, _ in direct.values())
            steps: dict[Op, Nest | Contraction] = {x: x for x in chain if x not in changes}
            steps.update((maker, op) for maker, (_, op) in direct.items())
            order = sorted(steps, key=positions.__getitem__)
            chained = _chained([steps[op] for op in order], chain[-1].defines()[0], options)
            changes.update(zip(order, chained, strict=True))
        block.ops = list(filter(None, (changes.get(op, op) for op in block.ops)))


def _concatenations(block: Block, uses: Uses) -> Iterator[list[Nest]]:
    """Runs of nests that together write each element of one tensor once, so in any order."""
    unfinished: dict[Value, tuple[list[Nest], int]] = {}
    for op in block.ops:
        if not isinstance(op, Nest) or len(op.writes) > 1 or op.reduced:
            continue
        target = op.writes[0].target
        # One that reads a tensor like its result may be shifting state in place, in this order.
        if target.shift or any(load.view.base.size == target.base.size for load in op.loads):
            continue
        if op.kept and (op.kept not in unfinished or uses.users[op.kept] != {op}):
            continue
        chain, written = unfinished.pop(op.kept) if op.kept else ([], 0)
        chain.append(op)
        written += target.size
        if written < target.base.size:
            unfinished[target.base] = chain, written
        elif written == target.base.size and len(chain) > 1:
            yield chain


def _sole_maker(nest: Nest, uses: Uses, has_twin: bool) -> Contraction | None:
    """The contraction that works only for a nest that spreads its result out."""
    part = copied_part(nest)
    maker = uses.makers.get(part) if part and uses.users[part] == {nest} else None
    if not isinstance(maker, Contraction) or uses.homes[maker] is not uses.homes[nest]:
        return None
    if maker.pool:
        return None
    if has_twin and not is_integer(maker.epilogue.total.dtype):
        return None  # A float sum's order follows from the strides, and twins must round alike.
    return None if nest.writes[0].target.is_contiguous else maker


def _storing_as(op: Contraction, copy: Nest, options: Options) -> Contraction | None:
    """The op, writing where the copy would put its result, unless it would lose its kernel."""
    copy = copy.simplified()
    placement = locate(op.target, copy.loads[0].view)
    if op.kernel is None or placement is None:
        return None
    direct = replace(op, target=placement.moved(copy.writes[0].target, op.sizes))
    kernel = _kernel_for(direct, options)
    return direct if kernel and kernel.name == op.kernel.name else None


def _kernel_for(op: Contraction, options: Options) -> Kernel | None:
    """Plans anew the kernel of an op whose views have changed."""
    if op.kernel and op.kernel.name.startswith("convolution"):
        return convolution.kernel_for(op, options)
    return next(filter(None, (family(op, options.target) for family in kernels.FAMILIES)), None)


def _chained(steps: Sequence[Nest | Contraction], result: Value, options: Options) -> Iterator[Op]:
    """The steps, each keeping what the one before it wrote."""
    kept = None
    for step in steps:
        base = result if step is steps[-1] else Value(result.dtype, result.size)
        if isinstance(step, Nest):
            (write,) = step.writes
            yield Nest(step.body, [replace(write, target=replace(write.target, base=base))], kept)
        else:
            op = replace(step, target=replace(step.target, base=base), kept=kept)
            op.kernel = _kernel_for(op, options)  # Anew, since a kernel holds its op's views.
            yield op
        kept = base
