"""Reads a file and those that it includes into one module."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import ParseError

from lus.analysis.default_node import MAIN
from lus.base import limits
from lus.base.damage import Damage
from lus.base.decoding import decoded
from lus.base.locations import Source, span_of
from lus.diagnostics import Code, Diagnostic, Error, Span, error
from lus.ops import IncludeOp, WeightsOp
from lus.text.parsing.parser import SourceParser

LIBRARY = "std:"
"""What starts the path of an include that names a part of the standard library."""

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


class FrontEnd(Protocol):
    """Turns the Lustre files of one program into ops."""

    def read(self, source: Source) -> list[Operation]:
        """Takes in a file, and returns its includes."""
        ...

    def open(self, op: IncludeOp) -> None:
        """Takes in a part of the standard library."""

    def finish(self) -> None:
        """Adds its ops to the module, once every file has been read."""


MakeFrontEnd = Callable[[Loaded], FrontEnd]
"""Is called when the first Lustre is met, so that a program of IR never pays for it."""


def is_lustre(name: str) -> bool:
    return name.lower().endswith(".lus")


Files = Sequence[str | os.PathLike[str]]
"""Further files, which are read as if the top one included them. They count from the current
folder."""

Unsaved = Callable[[str], str | None]
"""Gives the text that an editor holds for the file of this real path, if it holds any."""


def load_file(path: str | os.PathLike[str], lustre: MakeFrontEnd, with_files: Files = ()) -> Loaded:
    path = Path(path)
    try:
        text = read_source(path, Span(str(path)))
    except Error as problem:
        return Loaded(diagnostics=problem.diagnostics)
    return load_text(text, lustre, str(path), path.parent, with_files=with_files)


def load_text(
    text: str,
    lustre: MakeFrontEnd,
    name: str = "<string>",
    folder: str | os.PathLike[str] = ".",
    keep_locations: bool = False,
    with_files: Files = (),
    unsaved: Unsaved | None = None,
) -> Loaded:
    """Reads source text into a module. Its includes and weights are in `folder`."""
    loader = _Loader(Path(folder), lustre, keep_locations=keep_locations, unsaved=unsaved)
    if len(text) > limits.SOURCE_BYTES:
        return Loaded(diagnostics=_too_long(Span(name)).diagnostics)
    loader.seen.add(os.path.realpath(Path(folder, Path(name).name)))
    ops = loader.parse(text.removeprefix("\ufeff"), name)
    loader.splice([*_includes_of(with_files, folder), *ops])
    return loader.loaded


def load_includes(
    module: ModuleOp,
    lustre: MakeFrontEnd,
    folder: str | os.PathLike[str] = ".",
    with_files: Files = (),
) -> Loaded:
    """Completes a module that was built in Python, in place."""
    loader = _Loader(Path(folder), lustre, Loaded(module))
    ops = [module.body.block.detach_op(op) for op in module.ops]
    loader.splice([*_includes_of(with_files, folder), *ops])
    return loader.loaded


def _includes_of(files: Files, folder: str | os.PathLike[str]) -> Iterator[IncludeOp]:
    for file in map(Path, files):
        # From real folders, since a `..` leaves a link by its far end.
        way = os.path.relpath(os.path.realpath(file.parent), os.path.realpath(folder))
        yield IncludeOp(str(file if str(file).startswith(LIBRARY) else Path(way, file.name)))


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
    make_front_end: MakeFrontEnd
    loaded: Loaded = field(default_factory=Loaded)
    seen: set[str] = field(default_factory=set)
    size: int = 0
    keep_locations: bool = False
    unsaved: Unsaved | None = None
    front_end: FrontEnd | None = None

    def lustre(self) -> FrontEnd:
        self.front_end = self.front_end or self.make_front_end(self.loaded)
        return self.front_end

    def parse(self, text: str, name: str, is_included: bool = False) -> list[Operation]:
        # A lone CR ends a line in editors, but would not end a comment here.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.loaded.sources[name] = text
        self.size += len(text)
        source = Source(name, text, self.root.absolute(), is_included)
        if is_lustre(name):
            return self.lustre().read(source)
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
                if op.path.data.startswith(LIBRARY):
                    self.lustre().open(op)
                else:
                    stack.append((iter(self.include(op, folder / path)), (folder / path).parent))
            else:
                if folder != Path():
                    _rebase_weights(op, folder)
                if len(stack) > 1:
                    op.attributes.pop(MAIN, None)
                self.loaded.module.body.block.add_op(op)
        if self.front_end is not None:
            self.front_end.finish()

    def include(self, op: IncludeOp, relative: Path) -> list[Operation]:
        path = self.root / relative
        try:
            is_path = "\0" not in str(path)
            text = self.unsaved(os.path.realpath(path)) if self.unsaved and is_path else None
            if text is None and not os.path.isfile(path):  # noqa: PTH113 (never raises)
                if (place := span_of(op)) is None:
                    given = Path(os.path.relpath(os.path.realpath(path.parent)), path.name)
                    raise error(Code.UNDEFINED, f"there is no file {given}")
                help = "the path is relative to the including file"
                raise error(Code.UNDEFINED, f"there is no file {path}", place, help)
            if (real := os.path.realpath(path)) in self.seen:
                return []
            self.seen.add(real)
            self.loaded.included.append(path)
            text = read_source(path, span_of(op)) if text is None else text.removeprefix("\ufeff")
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
