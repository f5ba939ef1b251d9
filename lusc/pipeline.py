"""The compiler, from source to C, as one list of named passes. Read this file first.

    source ─ check ─► clocked IR ─ optimize, lower ─► step functions ─ generate ─► C

`check` comes first, then `passes`, whose parts follow it here. Each imports its own passes, so
that `lusc check` loads none of them and `lusc lower` no NumPy. `lusc compile --print-after PASS`
shows the program after any pass.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from clocks.calculus import infer_clocks
from lus.analysis.splitting import split_streams
from lus.analysis.top_node import extract
from lus.analysis.verify import verify_module
from lus.base.cloning import module_of
from lus.diagnostics import Code, Diagnostic, Error, Span
from lus.text.loader import (
    Files,
    FrontEnd,
    Loaded,
    MakeFrontEnd,
    is_lustre,
    load_file,
    load_includes,
    load_text,
)
from lusc.support.checked import Checked
from lusc.support.collector import collector_paused
from lusc.support.weights import verify_weights
from scheduler.causality import check_causality
from scheduler.hierarchy import check_hierarchy

if TYPE_CHECKING:
    from lusc.codegen import Generated, Options
    from lusc.codegen.emit.source import Emit
    from lusc.codegen.passes import CodePass
    from lusc.codegen.storage.allocated import Allocate
    from lusc.codegen.translate.node import Translate
    from scheduler.passes import Stage

CompilerPass: TypeAlias = "Stage | Translate | CodePass | Allocate | Emit"
"""Each has a `name`, a `run` whose result the next one takes, and a `show` that prints that."""


def passes(node: str, options: "Options") -> list[CompilerPass]:
    """Lists the passes that take a node from `check` to C, in order."""
    return [*optimizing(node, options), *lowering(), *generating(node, options)]


Constants = Mapping[str, object]
"""What replaces top-level constants of Lustre: numbers, arrays, files' paths or expressions."""


def lustre(constants: Constants | None = None) -> MakeFrontEnd:
    """Lustre to lus IR, which the loader asks for when it meets a `.lus` file."""

    def make(loaded: Loaded) -> FrontEnd:
        from lusc.lustre.front_end import LustreFrontEnd

        return LustreFrontEnd(loaded, constants or {})

    return make


def _with_constants(loaded: Loaded, constants: Constants | None) -> Loaded:
    """Refuses constants for a program without Lustre, whose front end would have taken them."""
    if constants and loaded.sources and not any(map(is_lustre, loaded.sources)):
        message = f"there is no top-level constant {next(iter(constants))} to replace"
        span = Span(next(iter(loaded.sources)))
        loaded.diagnostics.append(
            Diagnostic(Code.INPUT, message, span, help="only Lustre has them")
        )
    return loaded


def check(loaded: Loaded, mend_clocks: bool = False) -> Checked:
    """Source to clocked IR, as `lus-check`. Each step runs despite the errors of those before."""
    module = loaded.module
    found = loaded.diagnostics + verify_module(module, loaded.damage)
    split_streams(module, loaded.damage)
    found += verify_weights(loaded)
    found += check_hierarchy(module, loaded.damage)
    clocked = infer_clocks(module, loaded.damage, mend_clocks)
    found += clocked.diagnostics
    found += check_causality(module, clocked.clocks)
    return Checked.of(loaded, _once_each(found), clocked.signatures)


def _once_each(found: list[Diagnostic]) -> list[Diagnostic]:
    """Drops what the copies of one Lustre node, for other sizes, say again."""
    first: dict[object, Diagnostic] = {}
    for number, each in enumerate(found):
        is_copied = each.span is not None and is_lustre(each.span.file)
        first.setdefault((each.span, each.message) if is_copied else number, each)
    return list(first.values())


def optimizing(node: str, options: "Options") -> Iterator["Stage"]:
    """Clocked IR to clocked IR that runs faster. The reference interpreter runs none of these."""
    from lusc.transforms.assertions import DropChecks
    from lusc.transforms.blocks.long_filters import PartitionLongFilters
    from lusc.transforms.blocks.passes import AddBlockStep
    from lusc.transforms.convolutions import (
        AbsorbPads,
        ConvsToDots,
        DropPaddingTaps,
        SplitTransposedConvs,
    )
    from lusc.transforms.delays import MoveDelays
    from lusc.transforms.holds import ShareHolds
    from lusc.transforms.quantization import FoldZeroPoints
    from lusc.transforms.short_loops import UnrollShortLoops
    from lusc.transforms.unit_axes import DropUnitAxes
    from scheduler.passes import LabelState

    if options.labels_state or options.for_users:
        yield LabelState()  # First, since a snapshot names the ops as they were written.
    yield ShareHolds()  # Next, since the runtime finds the same holds in the ops as written.
    if not options.checks:
        yield DropChecks()
    yield UnrollShortLoops()
    if not options.kernels:  # These take every composite to be pure, and make new ones.
        yield from simplifying()
    yield MoveDelays()
    # A user's kernel is written for the shapes and attributes that its user sees.
    if not any(name in options.kernels for name in ("conv", "dot", "requantize")):
        yield AbsorbPads()
        yield SplitTransposedConvs()
        yield DropPaddingTaps()
        yield ConvsToDots()
        yield DropUnitAxes()
        # A kernel may skip the padding of an input that keeps its zero point.
        yield FoldZeroPoints(padded=False)
    # A user's kernel is a call out. Where RAM is dear, only an FPU's registers repay a block.
    has_room = options.target.vector_bytes and not options.target.spares_memory
    if options.fast_convolution and not options.kernels and has_room:
        yield PartitionLongFilters(node)
    if options.blocks and not options.kernels and (has_room or options.target.has_scalar_fpu):
        yield AddBlockStep(node, options.target.vector_bytes, options.target.fma_bits)


def simplifying(halves: bool = False) -> Iterator["Stage"]:
    """Makes IR plain, in every import too. With `halves`, idioms of 16-bit floats are found."""
    from lusc.transforms import folding, idioms, inlining, moves, redundancy, tied_weights

    yield inlining.InlineCalls()
    yield moves.JoinReshapes()
    yield folding.FoldConstants()
    yield redundancy.MergeRepeats()
    yield tied_weights.TieWeights()
    yield idioms.FindSigmoids(halves)
    yield idioms.FindSoftmaxes(halves)
    yield moves.FoldTransposes()
    yield redundancy.RemoveDeadOps()


def lowering() -> Iterator["Stage"]:
    """Clocked IR to step functions, which any MLIR tool can run."""
    from scheduler import passes

    yield passes.VerifyClocks()
    yield passes.ExpandSugar()
    yield passes.Inline()
    yield passes.EmbedWeights()
    yield passes.OutlineComposites()
    yield passes.Lower()


def generating(node: str, options: "Options") -> Iterator[CompilerPass]:
    """Step functions to C, by way of the code generator's IR."""
    from lusc.codegen import passes
    from lusc.codegen.emit.source import Emit
    from lusc.codegen.storage.allocated import Allocate
    from lusc.codegen.translate.node import Translate

    yield Translate(node, options)
    yield passes.prune
    yield passes.find_contractions
    yield passes.narrow_factors
    yield passes.compact_weights
    yield passes.find_tied_weights
    yield passes.choose_layouts
    yield passes.fuse_convolutions
    yield passes.choose_kernels
    yield passes.gather_results
    yield passes.fuse
    yield passes.copy_crossings
    yield passes.form_multiply_adds
    yield passes.place_flushes
    yield passes.find_cascades
    yield Allocate()
    yield Emit()


Observer = Callable[[str, Callable[[], str]], None]
"""Is told after each pass its name, and a function that prints the program as it then stands."""


@collector_paused()
def compile_node(
    module: ModuleOp, node: str, options: "Options", observe: Observer = lambda name, text: None
) -> "Generated":
    """Runs the passes after `lus-check` on a copy of a checked module, and gives the C."""
    from lus.text.printer import to_text
    from lusc.numerics.runnable import require_runnable
    from lusc.support.named_entries import named_entries

    require_runnable(module, node)
    program: Any = extract(module, node)
    observe(Check.name, partial(to_text, program))
    if options.for_users:
        options = replace(options, entries=tuple(named_entries(program, node)))
    for stage in passes(node, options):
        program = stage.run(program)
        observe(stage.name, partial(stage.show, program))
    return program


@collector_paused()
def lower(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """Makes step functions of a checked module as it is written. The module is left as it is."""
    lowered = extract(module, node)
    for stage in lowering():
        stage.transform(lowered)
    return lowered


def embed_weights(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """Makes a copy of a checked module that needs no other file."""
    from scheduler.passes import EmbedWeights

    whole = extract(module, node)
    EmbedWeights().apply(Context(), whole)
    return whole


@collector_paused()
def check_file(
    path: str | os.PathLike[str], constants: Constants | None = None, with_files: Files = ()
) -> Checked:
    """Reads and checks a file, with its includes."""
    return check(_with_constants(load_file(path, lustre(constants), with_files), constants))


@collector_paused()
def check_text(
    text: str,
    name: str = "<string>",
    folder: str | os.PathLike[str] = ".",
    keep_locations: bool = False,
    constants: Constants | None = None,
    with_files: Files = (),
) -> Checked:
    """Checks source text. With `keep_locations`, messages point where each `loc(…)` says."""
    loaded = load_text(text, lustre(constants), name, folder, keep_locations, with_files)
    return check(_with_constants(loaded, constants))


@collector_paused()
def check_module(
    module: ModuleOp, folder: str | os.PathLike[str] = ".", with_files: Files = ()
) -> Checked:
    """Checks a copy of a module that was built in Python."""
    return check(load_includes(module_of(module.ops), lustre(), folder, with_files))


def parse_text(
    text: str,
    name: str = "<string>",
    folder: str | os.PathLike[str] = ".",
    constants: Constants | None = None,
    with_files: Files = (),
) -> ModuleOp:
    """Reads text and verifies its ops, but leaves its clocks unchecked."""
    loaded = load_text(text, lustre(constants), name, folder, with_files=with_files)
    loaded = _with_constants(loaded, constants)
    if found := loaded.diagnostics + verify_module(loaded.module, loaded.damage):
        raise Error(found)
    return loaded.module


def verify(module: ModuleOp) -> None:
    """Checks each op's structure and types."""
    if found := verify_module(module, Loaded().damage):
        raise Error(found)


@dataclass(frozen=True)
class Check(ModulePass):
    """Checks types, clocks and causality, and records each op's clock."""

    name = "lus-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check(load_includes(op, lustre())).require()


@dataclass(frozen=True)
class InferClocks(ModulePass):
    """As lus-check, but infers again the clocks that a rewrite has left stale."""

    name = "lus-infer-clocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check(load_includes(op, lustre()), mend_clocks=True).require()
