"""Wrong calls, and the arguments that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_MOST_DIGITS = 18
"""So that a number fits 64 bits."""
_SIZE_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


class UsageError(Exception):
    """The call is wrong, whatever the files hold. The exit status is 2."""


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a program: .lus or .mlir")
    add_constants(parser)
    add_further_files(parser)


def add_further_files(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="with_files",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="read another file, as if the program included it; may be repeated",
    )


def add_constants(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--const",
        metavar="NAME=VALUE|FILE",
        type=assignment,
        action="append",
        default=[],
        help="replace a top-level constant of Lustre; may be repeated",
    )


def constants_of(args: Namespace) -> dict[str, str]:
    return by_name(args.const, "--const")


_DEFAULT_NODE = "the one marked --%%MAIN, else main, else one that no other uses"


def add_node(parser: ArgumentParser, default: str = _DEFAULT_NODE) -> None:
    parser.add_argument("--node", metavar="N", type=node_name, help=f"the node; default: {default}")


def node_name(text: str) -> str:
    """Reads a node's name, with or without its `@`."""
    return text.removeprefix("@")


def count(text: str) -> int:
    """Reads a whole number from 0 up."""
    return _whole_number(text, 0)


def positive(text: str) -> int:
    """Reads a whole number from 1 up."""
    return _whole_number(text, 1)


def _whole_number(text: str, least: int) -> int:
    if not text.isdecimal() or len(text) > _MOST_DIGITS or int(text) < least:
        raise ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
    return int(text)


def assignment(text: str) -> tuple[str, str]:
    """Reads `NAME=VALUE`."""
    name, _, value = text.partition("=")
    if not name or not value:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def by_name(assignments: Iterable[tuple[str, T]], option: str) -> dict[str, T]:
    """The assignments of a repeated option, none of which may undo another."""
    found: dict[str, T] = {}
    for name, value in assignments:
        if name in found:
            raise UsageError(f"{option} names {name} twice")
        found[name] = value
    return found


def byte_count(text: str) -> int:
    """Reads a size such as `4096`, `64K` or `1MiB`, in powers of 1024 as in a linker script."""
    match = re.fullmatch(r"([0-9]{1,18}) ?([kmg]?)(?:(?<=[kmg])ib|b)?", text.strip().lower())
    if match is None:
        raise ArgumentTypeError(f"expected a size such as 4096, 64K or 1M, not {text!r}")
    return int(match[1]) * _SIZE_UNITS[match[2]]
