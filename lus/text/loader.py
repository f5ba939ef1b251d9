"""Reads a file and those that it includes into one module."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import ParseError

from lus.base import limits
from lus.base.damage import Damage
from lus.base.decoding import decoded
from lus.base.locations import Source, span_of
from lus.diagnostics import Code, Diagnostic, Error, Span, error
from lus.ops import IncludeOp, WeightsOp
from lus.text.parsing.parser import SourceParser

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")


@dataclass
class Loaded:
    """A module that is not verified yet. It holds whatever could be read."""

    module: ModuleOp = field(default_factory=lambda: ModuleOp([]))
    diagnostics: list[Diagnostic] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    """Each file's text, by the name that spans give it. The top file comes first."""
    damage: Damage = field(default_factory=Damage)
    included: list[Path] = field(default_factory=list)
    """As they were opened. A name in `sources` has lost its `..`, which matters behind a link."""


def load_file(path: str | os.PathLike[str]) -> Loaded:
    path = Path(path)
    try:
        text = read_source(path, Span(str(path)))
    except Error as problem:
        return Loaded(diagnostics=problem.diagnostics)
    return load_text(text, str(path), path.parent)


def load_text(
    text: str,
    name: str = "<string>",
    folder: str | os.PathLike[str] = ".",
    keep_locations: bool = False,
) -> Loaded:
    """Reads source text into a module. Its includes and weights are in `folder`."""
    loader = _Loader(Path(folder), keep_locations=keep_locations)
    if len(text) > limits.SOURCE_BYTES:
        return Loaded(diagnostics=_too_long(Span(name)).diagnostics)
    loader.seen.add(os.path.realpath(Path(folder, Path(name).name)))
    loader.splice(loader.parse(text.removeprefix("\ufeff"), name))
    return loader.loaded


def load_includes(module: ModuleOp, folder: str | os.PathLike[str] = ".") -> Loaded:
    """Completes a module that was built in Python, in place."""
    loader = _Loader(Path(folder), Loaded(module))
    loader.splice([module.body.block.detach_op(op) for op in module.ops])
    return loader.loaded


def read_source(path: Path, place: Span | None) -> str:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > limits.SOURCE_BYTES:
                raise _too_long(place)
            data = bytearray()  # A pipe has no size to go by.
            while len(data) <= limits.SOURCE_BYTES and (block := file.read(2**20)):
                data += block
    except (OSError, ValueError) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise error(Code.INPUT, f"cannot read {path}: {reason}", place) from None
    if len(data) > limits.SOURCE_BYTES:
        raise _too_long(place)
    if data.startswith(b"ML\xefR"):
        help = "convert it to text with mlir-opt, or if it is a model, use `lusc import`"
        raise error(Code.SYNTAX, f"{path} is MLIR bytecode", place, help)
    text = decoded(bytes(data))
    if "\ufffd" in text and _CONTROL_CHARACTER.search(text):
        help = "for a trained model, use `lusc import`"
        raise error(Code.SYNTAX, f"{path} is binary data, not text", Span(str(path)), help)
    return text


def _too_long(place: Span | None) -> Error:
    message = f"the source is longer than {limits.SOURCE_BYTES >> 20} MiB"
    return error(Code.LIMIT, message, place, "keep large constants in a file, with lus.weights")


@dataclass
class _Loader:
    root: Path
    loaded: Loaded = field(default_factory=Loaded)
    seen: set[str] = field(default_factory=set)
    size: int = 0
    keep_locations: bool = False

    def parse(self, text: str, name: str, is_included: bool = False) -> list[Operation]:
        # A lone CR ends a line in editors, but would not end a comment here.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.loaded.sources[name] = text
        self.size += len(text)
        source = Source(name, text, self.root.absolute(), is_included)
        try:
            ops, diagnostics = SourceParser(
                source, self.loaded.damage, self.keep_locations
            ).parse_file()
        except ParseError as problem:  # The very first word.
            span = source.span(problem.span.start, problem.span.end)
            ops = []
            diagnostics = [Diagnostic(Code.SYNTAX, problem.msg, span)]
            self.loaded.damage.any_symbol = True
        self.loaded.diagnostics += diagnostics
        return ops

    def splice(self, ops: list[Operation]) -> None:
        """Adds `ops` to the module, with each include replaced by its file's ops."""
        stack = [(iter(ops), Path())]
        while stack:
            rest, folder = stack[-1]
            op = next(rest, None)
            if op is None:
                stack.pop()
            elif isinstance(op, IncludeOp) and (path := _path_of(op)) is not None:
                stack.append((iter(self.include(op, folder / path)), (folder / path).parent))
            else:
                if folder != Path():
                    _rebase_weights(op, folder)
                self.loaded.module.body.block.add_op(op)

    def include(self, op: IncludeOp, relative: Path) -> list[Operation]:
        path = self.root / relative
        try:
            if "\0" in str(path) or not os.path.isfile(path):  # noqa: PTH113 (never raises)
                help = "the path is relative to the including file"
                raise error(Code.UNDEFINED, f"there is no file {path}", span_of(op), help)
            if (real := os.path.realpath(path)) in self.seen:
                return []
            self.seen.add(real)
            self.loaded.included.append(path)
            text = read_source(path, span_of(op))
            if self.size + len(text) > limits.SOURCE_BYTES:
                raise _too_long(span_of(op))
        except Error as problem:
            self.loaded.diagnostics += problem.diagnostics
            self.loaded.damage.any_symbol = True
            return []
        return self.parse(text, os.path.normpath(path), is_included=True)


def _path_of(op: Operation) -> Path | None:
    path = op.properties.get("path")
    return Path(path.data) if isinstance(path, StringAttr) else None


def _rebase_weights(top: Operation, folder: Path) -> None:
    for op in top.walk():
        if isinstance(op, WeightsOp) and (path := _path_of(op)) is not None:
            op.path = StringAttr((folder / path).as_posix())
