"""The work of `lusc profile`, apart from its arguments so that `--help` imports none of it."""

import json
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lus.diagnostics import Code, Span, error
from lusc import pipeline
from lusc.cli.running import open_feed, traceable_interface
from lusc.cli.shared import checked_program
from lusc.cli.tracing import held_inputs
from lusc.cli.usage import UsageError, by_name
from lusc.codegen import Generated, Options, targets
from lusc.codegen.externals import is_in_c_library
from lusc.firmware.boards import BOARDS
from lusc.firmware.profiling import on_board, on_host
from lusc.program import Program
from lusc.runtime.toolchain import require_compiler
from lusc.traces.feed import Feed
from lusc.traces.synthetic import Random
from lusc.views import profiles, terminal

_MOST_CYCLES = 4096
_LEAST_CYCLES = 4
_OPERATIONS = 10_000_000
"""About as many as a run of no stated length takes."""


def profile(args: Namespace) -> None:
    target = _target(args.target)
    if target.name in BOARDS:
        on_board.require_tools(target.name)
    compiler = None if target.name in BOARDS else require_compiler()
    program = Program.of(checked_program(args))
    name = traceable_interface(program, args.node).name
    kernels = by_name(args.kernel, "--kernel")
    options = Options(target, kernels, not args.no_blocks, constants="auto", for_users=True)
    options = replace(options, fast_convolution=args.fast_convolution)
    marking = replace(options, blocks=False, marks_sites=True)
    marked = pipeline.compile_node(program.module, name, marking)
    link = _linked(args.link, marked)
    with ExitStack() as stack:
        feed = _feed(args, program, marked, stack)
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="lusc-"))).resolve()
        if compiler is None:
            found = on_board.profile(marked, target.name, feed, link, folder)
        else:
            shipped = pipeline.compile_node(program.module, name, options)
            found = on_host.profile(shipped, marked, target, compiler, feed, link, folder)
    found = replace(found, lines=found.lines[: args.lines])
    if args.format == "json":
        print(json.dumps(profiles.as_json(found, target.name), indent=2))
    else:
        is_random = not args.input and len(args.set) < len(marked.interface.inputs)
        terminal.write(profiles.report(found, args.target, is_random), sys.stdout)


def _target(name: str) -> targets.Target:
    usable = ["host", *BOARDS, *(each.name for each in targets.runnable())]
    if name not in usable:
        raise UsageError(f"this machine cannot profile for {name!r}: use {', '.join(usable)}")
    return targets.target(name)


def _linked(files: list[Path], generated: Generated) -> list[Path]:
    for path in files:
        if not path.is_file():
            raise error(Code.INPUT, "there is no such file to link", Span(str(path)))
    wanted = dict.fromkeys(x.symbol for x in generated.externals if not is_in_c_library(x))
    if wanted and not files:
        message = f"{generated.interface.spelled} calls {', '.join(wanted)}"
        raise UsageError(f"{message}: name the C that defines it, with --link FILE.c")
    return [path.absolute() for path in files]


def _feed(args: Namespace, program: Program, generated: Generated, stack: ExitStack) -> Feed:
    interface = generated.interface
    if args.input:
        feed = open_feed(args, program, interface, stack)
        if feed.is_endless:
            raise UsageError(f"say with --cycles how long {interface.spelled} is to run")
        return feed
    held = {label.removeprefix("%") for label, _ in args.set}
    noise = [Random(port, 0) for port in interface.inputs if port.label not in held]
    assert generated.cycle_work is not None
    affordable = int(_OPERATIONS / (1 + sum(generated.cycle_work.mean)))
    cycles = (
        min(_MOST_CYCLES, max(_LEAST_CYCLES, affordable)) if args.cycles is None else args.cycles
    )
    return Feed(interface, [*held_inputs(args, interface), *noise], cycles)
