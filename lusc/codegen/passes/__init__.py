"""The code generator's named passes. Each rewrites a `NodeCode` in place.

`lusc/pipeline.py` puts them in order. Each is a few lines here, over the module that does the work.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.ops import ExternalCall, Loop
from lusc.codegen.ir.printer import code_text
from lusc.codegen.kernels import cascade
from lusc.codegen.passes import (
    compacting,
    convolutions,
    crossings,
    flushing,
    fusion,
    gathering,
    interleaving,
    kernel_choice,
    layouts,
    multiply_add,
    narrowing,
    recognition,
    turned_factors,
    tying,
)
from lusc.codegen.passes.pruning import prune_block


@dataclass(frozen=True)
class CodePass:
    """A rewrite, under the name that `lusc compile --print-after` knows it by."""

    name: str
    rewrite: Callable[[NodeCode], None]

    def run(self, code: NodeCode) -> NodeCode:
        self.rewrite(code)
        return code

    def show(self, code: NodeCode) -> str:
        return code_text(code)


def _named(rewrite: Callable[[NodeCode], None]) -> CodePass:
    return CodePass(rewrite.__name__.replace("_", "-"), rewrite)


@_named
def prune(code: NodeCode) -> None:
    """Removes what is unused, and a block step that could fault or call out: only cycles may."""
    for routine in code.routines.values():
        prune_block(routine.body)
    block = code.block
    if block and (block.can_fault or any(isinstance(op, ExternalCall) for op in block.ops)):
        code.drop_block("it might fault, or call out")


@_named
def find_contractions(code: NodeCode) -> None:
    """Makes contractions of the nests that are sums of products."""
    for routine in code.routines.values():
        recognition.find_contractions(routine.body, code.options.target, code.has_twins)
        prune_block(routine.body)


@_named
def narrow_factors(code: NodeCode) -> None:
    """Moves sign extensions and zero points into the contractions that they feed."""
    for routine in code.routines.values():
        narrowing.narrow_factors(routine.body)
        prune_block(routine.body)


@_named
def compact_weights(code: NodeCode) -> None:
    """Stores narrow weights of float sums narrow again: bytes only where room is dearer."""
    target = code.options.target
    bytes_too = target.spares_memory or not target.vector_bytes
    compacting.compact_weights((routine.body for routine in code.routines.values()), bytes_too)


@_named
def find_tied_weights(code: NodeCode) -> None:
    """Marks the weights that are read in several orders or by batches, for kernels to lay out."""
    tying.mark_tied(code.routines.values())
    tying.mark_batched(code.routines.values())


@_named
def choose_layouts(code: NodeCode) -> None:
    """Lays activations out for the kernels. A block step would round otherwise, so one must go."""
    if code.has_twins and layouts.outweighs_blocks(code.cycle.body, code.options):
        code.drop_block("its convolutions gain more from another layout")
    if not code.has_twins:
        layouts.choose_layouts(code.cycle.body, code.options)
        turned_factors.turn_factors(code.cycle.body, code.options.target)


@_named
def fuse_convolutions(code: NodeCode) -> None:
    """Gives convolutions with their channels last a kernel, with their epilogue and their pool."""
    if not code.has_twins:
        convolutions.fuse_convolutions(code.cycle.body, code.options)


@_named
def choose_kernels(code: NodeCode) -> None:
    """Gives each contraction its kernel, its epilogue and its place in a concatenation."""
    tables: kernel_choice.Tables = {}
    for routine in code.routines.values():
        kernel_choice.choose_kernels(routine.body, code.options.target, code.has_twins, tables)
        interleaving.interleave_results(routine.body, code.options, code.has_twins)


@_named
def gather_results(code: NodeCode) -> None:
    """Has a nest with several results write them where they would be copied to."""
    for routine in code.routines.values():
        gathering.gather_results(routine.body)


@_named
def fuse(code: NodeCode) -> None:
    """Has each nest take in the elementwise nests that it reads."""
    for routine in code.routines.values():
        fusion.fuse(routine.body, code.options.target, keeps_sums_apart=code.has_twins)
        prune_block(routine.body)


@_named
def copy_crossings(code: NodeCode) -> None:
    """Transposes ahead of a nest what that would read across its lanes."""
    if not code.has_twins:
        crossings.copy_crossings(code.cycle.body, code.options.target)


@_named
def form_multiply_adds(code: NodeCode) -> None:
    """Pairs products with sums, unless a block and a cycle might then pair them otherwise."""
    if not code.has_twins:
        for routine in code.routines.values():
            multiply_add.form_multiply_adds(routine.body)


@_named
def place_flushes(code: NodeCode) -> None:
    """Chooses where subnormals are flushed. It comes last, since no op may move past a switch."""
    code.is_flushing = flushing.place_flushes([code.cycle, *filter(None, [code.block])])


@_named
def find_cascades(code: NodeCode) -> None:
    """Gives a block's loops of scalar filters their kernel, on an FPU without vectors."""
    if code.block and code.options.target.has_scalar_fpu:
        for loop in (op for op in code.block.ops if isinstance(op, Loop)):
            loop.kernel = cascade.kernel_for(loop)
