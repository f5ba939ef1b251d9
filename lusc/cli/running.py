"""The work of `lusc run`, apart from its arguments so that `--help` imports none of it."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack

from lus.analysis.state import state_entries
from lus.analysis.top_node import top_node
from lus.base.limits import MEMORY_BYTES
from lus.base.types import byte_size, is_data
from lus.diagnostics import Span
from lusc import pipeline
from lusc.cli.outputs import Outputs
from lusc.cli.overwriting import program_files
from lusc.cli.rating import carrier_labels, stated_rates
from lusc.cli.tracing import build_options, open_sources, warn
from lusc.cli.usage import UsageError, constants_of
from lusc.files import Transaction
from lusc.numerics.runnable import require_runnable
from lusc.program import Program
from lusc.runtime.blueprint import available_backend
from lusc.runtime.instance import Instance
from lusc.runtime.machine import Fault
from lusc.support.ports import Interface
from lusc.traces.chunk import Sink
from lusc.traces.feed import Feed
from lusc.traces.joining import Join
from lusc.traces.playing import play
from lusc.traces.rows import RowSource
from lusc.traces.sources import warning
from lusc.traces.state_files import load_state, read_state_file, state_bytes
from lusc.transforms.watching import watch
from lusc.views.diagnostics import show
from lusc.views.progress import progress_bar


def run(args: Namespace) -> None:
    checked = pipeline.check_file(args.file, constants_of(args), args.with_files)
    program = Program.of(checked)
    show(program.diagnostics)
    interface = traceable_interface(program, args.node)
    node = interface.name
    if args.watch:
        program = Program.of(watch(checked, node, args.watch))
        interface = traceable_interface(program, node)
    outputs = Outputs(args, program, interface, sources=list(program_files(checked)))
    with Transaction() as files, ExitStack() as stack:
        feed = open_feed(args, program, interface, stack)
        if feed.is_endless:
            raise UsageError(f"say with --cycles how long {interface.spelled} is to run")
        saved = outputs.to_files(feed, files)
        state_file = None if args.save_state is None else files.open(args.save_state)
        instance = _start(args, program, node)
        shown = outputs.to_standard_output(feed)
        try:
            _pump(instance, feed, [*saved, *shown], outputs.leaves_terminal_free(feed))
        except Fault:
            _finish(shown)  # what led up to a fault is worth seeing, but no file is kept
            raise
        if not feed.done and args.cycles is None:
            warn(warning("the input holds no cycle", Span(args.input[0])))
        _finish([*saved, *shown])
        if state_file is not None:
            state_file.write(state_bytes(instance))
        sys.stdout.flush()


def _start(args: Namespace, program: Program, node: str) -> Instance:
    """Builds the node, and gives it the state that the user asked for."""
    path = args.load_state
    stored = {} if path is None else read_state_file(path)
    instance = program.instantiate(node, choose_backend(args.backend), **build_options(args))
    if path is not None:
        load_state(instance, state_entries(program.module, node), stored, path)
    return instance


def traceable_interface(program: Program, node: str | None) -> Interface:
    """Gives a node's ports, if traces can hold them.

    Traces are opened before the node is built, so its ports must be checked sooner.
    """
    interface = program.interface(node)
    ports_fit = all(is_data(p.type) and byte_size(p.type) <= MEMORY_BYTES for p in interface.ports)
    if not ports_fit or top_node(program.module, interface.name).is_external:
        require_runnable(program.module, interface.name)
    return interface


def open_feed(args: Namespace, program: Program, interface: Interface, stack: ExitStack) -> Feed:
    """The input files, held to the rates that the program states."""
    sources = open_sources(args, interface, stack)
    join = None
    if args.time:
        logs = [source for source in sources if isinstance(source, RowSource)]
        join = Join(logs, carrier_labels(program.module, interface), warn)
    rates = stated_rates(program.module, interface.name)
    return Feed(interface, sources, args.cycles, rates, join, args.ignore_off_clock)


def choose_backend(asked: str) -> str:
    chosen, notice = available_backend() if asked == "auto" else (asked, None)
    if notice:
        print(f"note: {notice}", file=sys.stderr)
    return chosen


def _pump(instance: Instance, feed: Feed, sinks: Sequence[Sink], shows_progress: bool) -> None:
    with progress_bar(shows_progress) as advance:
        for chunk in play(instance, feed):
            for sink in sinks:
                sink.write(chunk)
            advance(feed.done, feed.progress())


def _finish(sinks: Sequence[Sink]) -> None:
    for sink in sinks:
        sink.finish()
