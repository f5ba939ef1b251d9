"""`lusc run`: a node over a trace."""

from argparse import ArgumentParser, Namespace

from lusc.cli.tracing import add_build_options, add_inputs
from lusc.cli.usage import add_node, add_source, positive


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser)
    add_inputs(parser, cycles_help="how many cycles to run; default: all that the inputs hold")
    group = parser.add_argument_group("outputs")
    group.add_argument(
        "-o",
        "--output",
        metavar="[PORT=]FILE",
        action="append",
        default=[],
        help="a file to write, by its suffix: .csv, .tsv, .jsonl, .npy, .npz, .wav or .vcd",
    )
    group.add_argument(
        "--format",
        choices=["table", "csv", "jsonl"],
        help="of standard output; default: a table, unless every output goes to a file",
    )
    group.add_argument("--plot", metavar="OUT.png", help="draw the run, as .png, .svg or .pdf")
    group.add_argument(
        "--watch",
        metavar="VALUE",
        action="append",
        default=[],
        help="add a value of the node, such as %%sum, to the outputs",
    )
    group.add_argument(
        "--sample-rate",
        metavar="HZ",
        type=positive,
        help="of the WAV outputs; default: from the node's rate or the WAV input's, and the clocks",
    )
    group.add_argument(
        "--output-bits",
        type=int,
        choices=[8, 16, 24, 32],
        help="the depth of integer WAV outputs; default: that of the recording at an integer input",
    )
    group.add_argument(
        "--output-channels",
        metavar="N",
        type=positive,
        help="write a last axis of this size as a WAV file's channels; default: as in the input",
    )
    group = parser.add_argument_group("state")
    group.add_argument(
        "--load-state",
        metavar="FILE",
        help="start from the state in a safetensors file, which may hold any part of it",
    )
    group.add_argument(
        "--save-state",
        metavar="FILE",
        help="write the state after the last cycle, as safetensors; it may be the loaded file",
    )
    add_build_options(parser, backend_help="what runs the node")


def execute(args: Namespace) -> int:
    from lusc.cli.running import run

    run(args)
    return 0
