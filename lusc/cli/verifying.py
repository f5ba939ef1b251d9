"""The work of `lusc verify`, apart from its arguments so that `--help` imports none of it."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

from lus.diagnostics import Code, Error, error
from lusc.cli.running import choose_backend, open_feed, traceable_interface
from lusc.cli.shared import checked_module
from lusc.cli.tracing import build_options, held_inputs
from lusc.cli.usage import UsageError
from lusc.program import Program
from lusc.support.ports import Interface
from lusc.traces.chunk import chunk_length
from lusc.traces.feed import Feed
from lusc.traces.playing import INTERPRETED_CYCLES
from lusc.traces.reading import missing_inputs
from lusc.traces.synthetic import Random
from lusc.verification.comparison import Comparison, Difference
from lusc.verification.lockstep import Lockstep, Runner
from lusc.views.diagnostics import show
from lusc.views.progress import progress_bar
from lusc.views.terminal import counted, visible


def verify(args: Namespace, random_cycles: int) -> bool:
    """Whether the two agree."""
    if args.backend == "reference" and args.against is None:
        raise UsageError("--backend reference needs a model to compare with: pass --against")
    program = Program(checked_module(args.file))
    interface = traceable_interface(program, args.node)
    is_random = not args.input and bool(missing_inputs(interface, held_inputs(args, interface)))
    with ExitStack() as stack:
        if args.input:
            feed = open_feed(args, program, interface, stack)
        else:
            feed = _random_feed(args, interface, random_cycles)
        ours, theirs = _runners(args, program, interface)
        comparison = Comparison(interface.outputs, args.tolerance)
        lockstep = Lockstep(ours, theirs, comparison, survives_faults=is_random)
        difference = _first_difference(lockstep, feed, interface)
    source = f" of random input (seed {args.seed})" if is_random else ""
    if difference is not None:
        _report_difference(lockstep, difference, source)
    elif not lockstep.cycles:
        raise _nothing_compared(lockstep.latest_fault)
    else:
        _report_agreement(lockstep, interface, source)
    return difference is None


def _random_feed(args: Namespace, interface: Interface, random_cycles: int) -> Feed:
    sources = held_inputs(args, interface)
    sources += [Random(port, args.seed) for port in missing_inputs(interface, sources)]
    return Feed(interface, sources, random_cycles if args.cycles is None else args.cycles)


def _runners(args: Namespace, program: Program, interface: Interface) -> tuple[Runner, Runner]:
    def runner(backend: str) -> Runner:
        return Runner.of(program.instantiate(interface.name, backend, **build_options(args)))

    if args.against is None:
        return runner("native"), runner("reference")
    from lusc.verification.onnx_model import OnnxModel

    model = OnnxModel(args.against, program.module, interface)
    return runner(choose_backend(args.backend)), Runner("ONNX Runtime", model.answer, model.reset)


def _first_difference(lockstep: Lockstep, feed: Feed, interface: Interface) -> Difference | None:
    with progress_bar() as advance:
        for chunk in feed.chunks(min(chunk_length(interface.ports), INTERPRETED_CYCLES)):
            if difference := lockstep.advance(chunk):
                return difference
            advance(feed.done, feed.progress())
    return None


def _nothing_compared(fault: Error | None) -> Error:
    if fault is None:
        return error(Code.INPUT, "there is no cycle to compare")
    help = "random input stopped both in every cycle; give real input with --input or --set"
    return Error(replace(diagnostic, help=help) for diagnostic in fault.diagnostics)


def _report_difference(lockstep: Lockstep, difference: Difference, source: str) -> None:
    ours, theirs = lockstep.ours.name, lockstep.theirs.name
    cycle, place = difference.cycle, visible(difference.place)
    print(f"{ours} and {theirs} first differ at cycle {cycle}{source}, in {place}")
    rows = {ours: difference.ours, theirs: difference.theirs}
    if difference.tolerance:
        rows["tolerance"] = f"{difference.tolerance:g}"
    for name, value in rows.items():
        print(f"  {name:{max(map(len, rows))}}  {value}")
    if difference.fault is not None:
        show(difference.fault.diagnostics)


def _report_agreement(lockstep: Lockstep, interface: Interface, source: str) -> None:
    names, comparison = f"{lockstep.ours.name} and {lockstep.theirs.name}", lockstep.comparison
    print(f"{names} agree on {counted(lockstep.cycles + lockstep.faults, 'cycle')}{source}")
    for port in interface.outputs:
        ticks, largest = comparison.ticks[port.label], comparison.largest[port.label]
        verdict = f"{counted(ticks, 'tick')}, equal" if ticks else "never present, so not compared"
        if largest:
            tolerance = comparison.tolerance_of(port)
            verdict = f"{counted(ticks, 'tick')}, within {largest:.2g} (tolerance {tolerance:g})"
        if blank := comparison.blank[port.label]:
            verdict += f"; all NaN on {blank:,} of them"
        print(f"  %{visible(port.label)}: {verdict}")
    if lockstep.faults:
        print(f"  both stopped at a fault, and were reset, in {counted(lockstep.faults, 'cycle')}")
