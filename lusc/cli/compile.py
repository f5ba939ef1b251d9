"""`lusc compile`: a node as a header and a C file, and a report of what it costs."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lus.diagnostics import Code, Diagnostic, Error, Span
from lusc.cli.overwriting import program_files, require_generated, require_unread
from lusc.cli.shared import STANDARD_STREAM, add_fast_convolution, checked_program
from lusc.cli.usage import UsageError, add_node, add_source, assignment, by_name, byte_count
from lusc.views import terminal

if TYPE_CHECKING:
    from lusc.codegen import Generated
    from lusc.codegen.generated import StoredArray
    from lusc.files import Content
    from lusc.pipeline import Observer
    from lusc.support.checked import Checked

_UNCOUNTED = "code is not counted, and `lusc profile` measures it"


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help="where N.h and N.c go")
    add_node(parser)
    parser.add_argument(
        "--target",
        metavar="T",
        default="host",
        help="host (the default), portable, cortex-m4, cortex-m55, or a family such as avx2",
    )
    parser.add_argument(
        "--kernel",
        metavar="NAME=SYMBOL",
        type=assignment,
        action="append",
        default=[],
        help="compute the composite NAME with your own C routine; may be repeated",
    )
    parser.add_argument(
        "--ram-limit",
        metavar="SIZE",
        type=byte_count,
        help="fail, and write nothing, if the node needs more RAM than this, such as 4096 or 64K",
    )
    parser.add_argument(
        "--flash-limit",
        metavar="SIZE",
        type=byte_count,
        help="likewise if its constants need more; code is not counted: `lusc profile` measures it",
    )
    parser.add_argument(
        "--scratch-apart",
        action="store_true",
        help="take scratch memory as a parameter, so that nodes can share one arena",
    )
    parser.add_argument(
        "--cmake", action="store_true", help="also write a CMakeLists.txt, for the library lusc::N"
    )
    parser.add_argument(
        "--depfile",
        metavar="FILE",
        type=Path,
        help="also write the files that the C depends on, as a rule for Make and Ninja",
    )
    parser.add_argument(
        "--no-blocks",
        action="store_true",
        help="make N_run take one cycle at a time, so that no rounding depends on a trace's cuts",
    )
    add_fast_convolution(parser)
    parser.add_argument(
        "--checks",
        action="store_true",
        help="keep assumptions and checks, so that one that fails is a fault",
    )
    parser.add_argument(
        "--constants",
        choices=("auto", "c", "binary"),
        default="auto",
        help="where large constants go; auto writes N.c.bin past 16 MB, except for portable",
    )
    parser.add_argument(
        "--print-after",
        metavar="PASS",
        action="append",
        default=[],
        help="print the program after this pass, or after `all`; may be repeated, and needs no -o",
    )


def execute(args: Namespace) -> int:
    from lus.analysis.top_node import top_node
    from lus.base.locations import span_of
    from lusc import pipeline
    from lusc.codegen import Options, targets

    if args.target not in targets.NAMES:
        raise UsageError(f"there is no target {args.target!r}: use {', '.join(targets.NAMES)}")
    if args.output is None and not args.print_after:
        raise UsageError("name a folder for the C files, with -o DIR")
    if args.output is not None and args.output.is_file():
        raise UsageError(f"-o names a folder, but {args.output} is a file")
    if args.output is None and (args.cmake or args.depfile):
        raise UsageError("--cmake and --depfile describe the C files, so they need -o DIR")
    kernels = by_name(args.kernel, "--kernel")
    options = Options(
        targets.target(args.target), kernels, blocks=not args.no_blocks, checks=args.checks
    )
    options = replace(options, fast_convolution=args.fast_convolution)
    options = replace(
        options, constants=args.constants, scratch_apart=args.scratch_apart, for_users=True
    )

    checked = checked_program(args)
    node = top_node(checked.module, args.node)
    name = node.sym_name.data
    stages = pipeline.Check(), *pipeline.passes(name, options)
    printer = _printer(args.print_after, [stage.name for stage in stages])
    generated = pipeline.compile_node(checked.module, name, options, printer)
    if args.ram_limit is not None and generated.ram_bytes > args.ram_limit:
        least = generated
        if options.blocks:
            least = pipeline.compile_node(checked.module, name, replace(options, blocks=False))
        raise _over_the_limit(generated, least.ram_bytes, args.ram_limit, span_of(node))
    if args.flash_limit is not None and generated.constant_bytes > args.flash_limit:
        raise _over_the_flash(generated, args.flash_limit, span_of(node))
    if args.output is not None:
        _write(generated, checked, args)
    return 0


def _printer(asked: Sequence[str], names: Sequence[str]) -> "Observer":
    """Makes an observer that prints after the passes asked for, which must be among `names`."""
    for name in asked:
        if name != "all" and name not in names:
            raise UsageError(f"no pass {name!r} runs here: use {', '.join(names)} or all")

    def print_if_asked(name: str, text: Callable[[], str]) -> None:
        if name in asked or "all" in asked:
            print(f"// IR after {name}:\n{text().rstrip()}\n", flush=True)

    return print_if_asked


def _write(generated: "Generated", checked: "Checked", args: Namespace) -> None:
    """Writes the files, and reports their cost apart from any printed IR."""
    from lusc.files import atomic_write_all
    from lusc.views.resources import report

    header, source = (args.output / f"{generated.name}.{suffix}" for suffix in "hc")
    files: dict[Path, Content] = {header: generated.header, source: generated.source}
    if generated.binary:
        files[source.with_suffix(".c.bin")] = generated.binary
    inputs = [args.file, *program_files(checked)]
    for path in files:
        require_unread(path, inputs)
        require_generated(path)
    files |= _build_files(generated, list(files), inputs, args)
    args.output.mkdir(parents=True, exist_ok=True)
    atomic_write_all(files)
    title = f"{generated.interface.spelled} for {args.target}: {', '.join(map(str, files))}"
    stream = sys.stderr if args.print_after else sys.stdout
    lines = [[(terminal.visible(title), "")], [], *report(generated)]
    if args.flash_limit is not None:
        left = terminal.counted(args.flash_limit - generated.constant_bytes, "byte")
        lines += [[], [(f"The constants leave {left} of the flash limit; {_UNCOUNTED}.", "")]]
    terminal.write(lines, stream)


def _build_files(
    generated: "Generated", written: list[Path], inputs: list[Path], args: Namespace
) -> dict[Path, "Content"]:
    from lusc.codegen import targets
    from lusc.files import same_file
    from lusc.firmware import build_files

    files: dict[Path, Content] = {}
    if args.cmake:
        path = args.output / "CMakeLists.txt"
        require_generated(path)
        files[path] = build_files.cmake_lists(path, generated, targets.target(args.target))
    if args.depfile is not None:
        require_unread(args.depfile, inputs)
        if clash := next((x for x in (*written, *files) if same_file(x, args.depfile)), None):
            raise UsageError(f"--depfile would replace {clash}")
        header, source, *_ = written
        read = [path for path in inputs if path != STANDARD_STREAM]
        files[args.depfile] = build_files.dependencies([source, header], read)
    return files


def _largest(arrays: Sequence["StoredArray"]) -> Iterator[str]:
    from lusc.views.resources import place

    for array in arrays[:3]:
        where = f" at {place(array.span)}" if array.span else ""
        yield f"{array.bytes:,} are in {array.role} {array.type_text}{where}"


def _over_the_flash(generated: "Generated", limit: int, span: Span | None) -> Error:
    needed = f"{terminal.counted(generated.constant_bytes, 'byte')} of flash for its constants"
    message = f"{generated.interface.spelled} needs {needed}, over the limit of {limit:,}"
    notes = *_largest(generated.largest_constants), _UNCOUNTED
    return Error([Diagnostic(Code.LIMIT, message, span, notes=notes)])


def _over_the_limit(
    generated: "Generated", without_blocks: int, limit: int, span: Span | None
) -> Error:
    needed = terminal.counted(generated.ram_bytes, "byte")
    message = f"{generated.interface.spelled} needs {needed} of RAM, over the limit of {limit:,}"
    note = f"{generated.state_bytes:,} are state and {generated.scratch_bytes:,} are scratch"
    help = f"with --no-blocks it needs {without_blocks:,}" if without_blocks <= limit else None
    notes = note, *_largest(generated.largest_buffers)
    return Error([Diagnostic(Code.LIMIT, message, span, notes=notes, help=help)])
