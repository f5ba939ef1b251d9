"""The work of `lusc verify`, apart from its arguments so that `--help` imports none of it."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from lus.diagnostics import Code, Error, error
from lusc.cli.running import choose_backend, open_feed, traceable_interface
from lusc.cli.shared import checked_module
from lusc.cli.tracing import build_options, held_inputs
from lusc.cli.usage import UsageError
from lusc.program import Program
from lusc.support.ports import Interface, Port
from lusc.traces.chunk import Chunk, chunk_length
from lusc.traces.feed import Feed
from lusc.traces.playing import INTERPRETED_CYCLES
from lusc.traces.reading import missing_inputs
from lusc.verification.comparison import Comparison, Difference
from lusc.verification.lockstep import Lockstep
from lusc.verification.runner import Runner
from lusc.verification.stimulus import Stimulus, is_float, loud_starts
from lusc.verification.witness import Witness
from lusc.views.diagnostics import show
from lusc.views.progress import progress_bar
from lusc.views.terminal import counted, visible

if TYPE_CHECKING:
    from lusc.verification.model_oracle import ModelOracle


def verify(args: Namespace, random_cycles: int) -> bool:
    """Runs a node two ways, reports on it, and tells whether the two agree."""
    if args.backend == "reference" and args.against is None:
        raise UsageError("--backend reference needs a model to compare with: pass --against")
    program = Program(checked_module(args))
    interface = traceable_interface(program, args.node)
    random_ports = [] if args.input else missing_inputs(interface, held_inputs(args, interface))
    is_random = bool(random_ports)
    with ExitStack() as stack:
        if args.input:
            feed = open_feed(args, program, interface, stack)
            lockstep = _lockstep(args, program, interface, survives_faults=False)
            difference = _first_difference(lockstep, feed, interface)
        else:
            cycles = random_cycles if args.cycles is None else args.cycles
            lockstep, difference = _try_at_random(args, program, interface, random_ports, cycles)
    source = f" of random input (seed {args.seed})" if is_random else ""
    if difference is not None:
        _report_difference(lockstep, difference, source)
    elif not lockstep.cycles:
        raise _nothing_compared(lockstep.latest_fault)
    elif not any(lockstep.comparison.ticks.values()):
        message = (
            f"no output ticked in {counted(lockstep.cycles, 'cycle')}, so nothing was compared"
        )
        help = "give input that makes one tick, with --input or --set, or more --cycles"
        raise error(Code.INPUT, message, help=help)
    else:
        _report_agreement(lockstep, interface, source)
    return difference is None


def _try_at_random(
    args: Namespace, program: Program, interface: Interface, ports: Sequence[Port], cycles: int
) -> tuple[Lockstep, Difference | None]:
    """Compares the two on generated inputs.

    A difference on loud input may be mere rounding. A second run, with a witness, tells.
    """
    floats = list(filter(is_float, ports))
    starts = loud_starts(cycles) if floats else []

    def attempt(witness: Witness | None) -> tuple[Lockstep, Difference | None]:
        sources = held_inputs(args, interface)
        sources += [Stimulus(port, args.seed, cycles) for port in ports]
        lockstep = _lockstep(args, program, interface, survives_faults=bool(ports))
        lockstep = replace(lockstep, loud_starts=starts, witness=lockstep.witness or witness)
        return lockstep, _first_difference(lockstep, Feed(interface, sources, cycles), interface)

    lockstep, difference = attempt(None)
    is_calm = difference is None or not starts or difference.cycle < starts[0]
    if is_calm or lockstep.witness or args.tolerance == 0:
        return lockstep, difference
    return attempt(Witness(_oracle(args, program, interface), floats, interface.outputs))


def _lockstep(
    args: Namespace, program: Program, interface: Interface, survives_faults: bool
) -> Lockstep:
    witness = None
    if args.against is None:
        ours = _runner(args, program, interface, "native")
        theirs = _oracle(args, program, interface)
    else:  # A model that does not fit is refused before any code is built.
        model = _model(args, program, interface)
        theirs = _runner_of(model)
        ours = model.paired(_runner(args, program, interface, choose_backend(args.backend)))
        if model.session.is_hybrid and args.tolerance is None:
            floats = list(filter(is_float, interface.inputs))
            twin = _oracle(args, program, interface)
            witness = Witness(twin, floats, interface.outputs, is_hybrid=True)
    comparison = Comparison(interface.outputs, args.tolerance)
    return Lockstep(ours, theirs, comparison, survives_faults, witness=witness)


def _runner(args: Namespace, program: Program, interface: Interface, backend: str) -> Runner:
    return Runner.of(program.instantiate(interface.name, backend, **build_options(args)))


def _oracle(args: Namespace, program: Program, interface: Interface) -> Runner:
    if args.against is None:
        return _runner(args, program, interface, "reference")
    return _runner_of(_model(args, program, interface))


def _model(args: Namespace, program: Program, interface: Interface) -> "ModelOracle":
    from lusc.verification.over_time import oracle_for

    return oracle_for(args.against, program.module, interface)


def _runner_of(model: "ModelOracle") -> Runner:
    return model.paired(Runner(model.session.runtime, model.answer, model.reset))


def _first_difference(lockstep: Lockstep, feed: Feed, interface: Interface) -> Difference | None:
    with progress_bar() as advance:

        def chunks() -> Iterator[Chunk]:
            for chunk in feed.chunks(min(chunk_length(interface.ports), INTERPRETED_CYCLES)):
                yield chunk
                advance(feed.done, feed.progress())

        return lockstep.run(chunks())


def _nothing_compared(fault: Error | None) -> Error:
    if fault is None:
        return error(Code.INPUT, "there is no cycle to compare")
    help = "random input stopped both in every cycle; give real input with --input or --set"
    return Error(replace(diagnostic, help=help) for diagnostic in fault.diagnostics)


def _report_difference(lockstep: Lockstep, difference: Difference, source: str) -> None:
    ours = lockstep.ours.name
    theirs = lockstep.theirs.name
    cycle = difference.cycle
    place = visible(difference.place)
    print(f"{ours} and {theirs} first differ at cycle {cycle}{source}, in {place}")
    rows = {ours: difference.ours, theirs: difference.theirs}
    if difference.tolerance:
        rows["tolerance"] = f"{difference.tolerance:g}"
    for name, value in rows.items():
        print(f"  {name:{max(map(len, rows))}}  {value}")
    if difference.fault is not None:
        show(difference.fault.diagnostics)


def _report_agreement(lockstep: Lockstep, interface: Interface, source: str) -> None:
    names = f"{lockstep.ours.name} and {lockstep.theirs.name}"
    comparison = lockstep.comparison
    print(f"{names} agree on {counted(lockstep.cycles + lockstep.faults, 'cycle')}{source}")
    for port in interface.outputs:
        ticks = comparison.ticks[port.label]
        largest = comparison.largest[port.label]
        verdict = f"{counted(ticks, 'tick')}, equal" if ticks else "never present, so not compared"
        if largest:
            tolerance = comparison.tolerance_of(port)
            verdict = f"{counted(ticks, 'tick')}, within {largest:.2g} (tolerance {tolerance:g})"
        if excused := comparison.excused[port.label]:
            cause = "loud ones where rounding or overflow explains more"
            if lockstep.witness and lockstep.witness.is_hybrid:
                cause = "where a hybrid layer's steps explain more"
            verdict += f", but for {excused:,} {cause}"
        if blank := comparison.blank[port.label]:
            verdict += f"; all NaN on {blank:,} of them"
        print(f"  {visible(port.spelled)}: {verdict}")
    if lockstep.has_parted:
        print(
            "  it ends there: on the loud input that follows, rounding decides a clock or a fault"
        )
    if lockstep.faults:
        print(f"  both stopped at a fault, and were reset, in {counted(lockstep.faults, 'cycle')}")
