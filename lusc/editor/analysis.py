"""One check of one open file, with its includes, and what each name in the file refers to."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from lus.base.locations import Source
from lus.diagnostics import Error
from lus.text.loader import LIBRARY, Files, Loaded, is_lustre, load_text
from lusc import pipeline
from lusc.editor.ir_names import ir_names
from lusc.editor.lustre_names import lustre_names
from lusc.editor.names import DeclaredName, FileNames, Included, Mention
from lusc.editor.streams import Streams, ir_streams, lustre_streams
from lusc.lustre.catalogue import PRIVATE, path_of
from lusc.lustre.front_end import LustreFrontEnd
from lusc.lustre.syntax.parser import ParsedFile, parse
from lusc.lustre.unused import try_header
from lusc.support.collector import collector_paused


class Analysis:
    def __init__(
        self, path: Path, text: str, unsaved: Mapping[str, str], with_files: Files = ()
    ) -> None:
        """Checks `text`. `unsaved` has the text of other open files, by their real paths."""
        self.name = str(path)
        self.wanted: set[str] = set()
        """The real path of each file that it includes, or would if that existed."""
        self._front_end: LustreFrontEnd | None = None

        def read(real: str) -> str | None:
            self.wanted.add(real)
            return unsaved.get(real)

        def lustre(loaded: Loaded) -> LustreFrontEnd:
            self._front_end = LustreFrontEnd(loaded, {})
            return self._front_end

        with collector_paused():
            self._loaded = load_text(
                text, lustre, self.name, path.parent, with_files=with_files, unsaved=read
            )
            self.checked = pipeline.check(self._loaded)
        self._paths = {os.path.normpath(each): each for each in self.checked.included}

    def path_of(self, file: str) -> Path:
        """Where the file that a span names is."""
        if file.startswith(LIBRARY):
            return path_of(file.removeprefix(LIBRARY))
        return self._paths.get(file, Path(file))

    @cached_property
    def names(self) -> FileNames:
        return self.names_in(self.name)

    def names_in(self, file: str) -> FileNames:
        return _names(file, self.checked.sources.get(file, ""), file == self.name)

    @cached_property
    def streams(self) -> Streams:
        if self._front_end is None or not is_lustre(self.name):
            return ir_streams(self.names, self._loaded, self.checked.signatures)
        for node in _parsed(self.name, self.names.source.text).wrecks:
            try_header(self._front_end.names, node, self.names.source)
        return lustre_streams(self.name, self._loaded, self._front_end.program)

    def type_of_constant(self, name: str) -> str | None:
        """The type of a top-level constant of Lustre."""
        with suppress(Error):
            if self._front_end and (found := self._front_end.names.find(name)):
                return str(found.type)
        return None

    def declaration_of(self, mention: Mention) -> DeclaredName | None:
        """The innermost declaration that a name in the file can see."""
        start = mention.extent.start
        own = [each for each in self.names.declared() if each.name == mention.name]
        if here := next((each for each in own if each.extent.start == start), None):
            return here
        local = [each for each in own if each.scope and start in each.scope]
        local.sort(key=lambda each: len(each.scope or ()))
        visible = [*local, *self._top_level(mention.name)]
        fitting = (each for kinds in mention.meanings for each in visible if each.kind in kinds)
        return next(fitting, None)

    def _top_level(self, name: str) -> Iterator[DeclaredName]:
        """The program's own names hide those of the parts of the library that it opens."""
        files = [file for file in self.checked.sources if not file.startswith(LIBRARY)]
        if self._front_end and not name.startswith(PRIVATE):
            files += [f"{LIBRARY}{part.library}" for part in self._front_end.names.opened]
        for file in files:
            declared = self.names_in(file).declared()
            yield from (each for each in declared if each.name == name and each.scope is None)

    def file_of(self, include: Included, within: str) -> str | None:
        """The file that an include of the file `within` brings in, if it was read."""
        if include.path.startswith(LIBRARY):
            return include.path if include.path in self.checked.sources else None
        with suppress(ValueError):  # A path may hold a NUL.
            return self._files.get(os.path.realpath(self.path_of(within).parent / include.path))
        return None

    @cached_property
    def _files(self) -> dict[str, str]:
        files = reversed(self.checked.sources)
        return {os.path.realpath(self.path_of(file)): file for file in files}

    @cached_property
    def ways_in(self) -> dict[str, Included]:
        """For each other file, the first include of this one that leads to it."""
        ways: dict[str, Included] = {}
        for first in self.names.includes:
            pending = [(first, self.name)]
            while pending:
                file = self.file_of(*pending.pop())
                if file is not None and file != self.name and file not in ways:
                    ways[file] = first
                    pending += [(include, file) for include in self.names_in(file).includes]
        return ways


@lru_cache(maxsize=32)
def _names(file: str, text: str, with_values: bool) -> FileNames:
    source = Source(file, text)
    if is_lustre(file) or file.startswith(LIBRARY):
        return lustre_names(source, _parsed(file, text))
    with collector_paused():
        return ir_names(source, with_values)


@lru_cache(maxsize=1)
def _parsed(file: str, text: str) -> ParsedFile:
    return parse(Source(file, text))
