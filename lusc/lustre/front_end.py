"""What lus's loader calls for Lustre: to read each file, and then to elaborate them all."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache

from xdsl.ir import Operation

from lus.analysis.symbols import is_function, symbol_name
from lus.base.locations import Source, origin_of, span_of
from lus.base.spelled import LUSTRE_NOTATION
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, Error, Span
from lus.ops import IncludeOp, NodeOp
from lus.text.loader import LIBRARY, Loaded
from lusc.lustre import control, expressions, statements  # noqa: F401 (they register their rules)
from lusc.lustre.catalogue import parts, path_of, text_of
from lusc.lustre.core.body import Elaboration
from lusc.lustre.core.environment import Runaway
from lusc.lustre.default_node import mark_default
from lusc.lustre.ir_callers import resolve_ir_instances
from lusc.lustre.namespaces import TopNames
from lusc.lustre.nodes import use_of
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parser import ParsedFile, parse
from lusc.lustre.unused import check_unused

_SPARE_STEPS = 200_000
"""How many expressions loops and copies of nodes may add to those that are written."""
_PYTHON_FRAMES = 30_000
"""Enough for expressions that are nested thousands deep. They take no room on the C stack."""


class LustreFrontEnd:
    """Reads the Lustre files of one program. They share their top-level names."""

    def __init__(self, loaded: Loaded, constants: Mapping[str, object]) -> None:
        self.loaded = loaded
        self.constants = constants
        self.program = Elaboration(loaded.damage, steps_left=_SPARE_STEPS)
        self.names = TopNames(self.program)
        self.library: dict[str, TopNames] = {}

    def read(self, source: Source) -> list[Operation]:
        """Takes in a file's declarations, and returns its includes for the loader to follow."""
        return self._read(source, self.names)

    def _read(self, source: Source, names: TopNames) -> list[Operation]:
        source = replace(source, notation=LUSTRE_NOTATION)
        parsed = _parsed_part(source.name, source.text) if names.library else parse(source)
        self.loaded.diagnostics += parsed.diagnostics
        self.loaded.damage.any_symbol |= not parsed.is_whole
        self.loaded.damage.symbols |= parsed.skipped
        self.program.steps_left += len(source.text)
        includes: list[Operation] = []
        for declaration in parsed.declarations:
            if isinstance(declaration, tree.IncludeDecl):
                extent = declaration.name.extent
                includes.append(IncludeOp(declaration.name.text))
                includes[-1].location = source.location(extent.start, extent.stop, extent.stop)
            else:
                names.add(declaration, source, {} if names.library else self.constants)
        return includes

    def open(self, op: IncludeOp) -> None:
        """Brings in a part of the standard library."""
        self._open(op, self.names)

    def _open(self, op: IncludeOp, into: TopNames) -> None:
        name = op.path.data.removeprefix(LIBRARY)
        if name not in parts():
            help = did_you_mean(name, parts()) or f"its parts are: {', '.join(parts())}"
            message = f"the standard library has no part `{name}`"
            self.loaded.diagnostics.append(
                Diagnostic(Code.UNDEFINED, message, span_of(op), help=help)
            )
            self.loaded.damage.any_symbol = True
            return
        if name not in self.library:
            part = self.library[name] = TopNames(self.program, name)
            self.loaded.included.append(path_of(name))
            text = text_of(name)
            self.loaded.sources[op.path.data] = text
            for include in self._read(Source(op.path.data, text, is_included=True), part):
                assert isinstance(include, IncludeOp)
                self._open(include, part)
        if self.library[name] not in into.opened:
            into.opened.append(self.library[name])

    def finish(self) -> None:
        """Adds the nodes to the module, which by now holds all the IR of the program."""
        ir_ops = list(self.loaded.module.ops)
        callable_ops = [op for op in ir_ops if isinstance(op, NodeOp) or is_function(op)]
        self.names.ir_symbols = {name: op for op in callable_ops if (name := symbol_name(op))}
        try:
            with _deep_recursion():
                self._elaborate(ir_ops)
        except Runaway as runaway:
            self.loaded.diagnostics.append(runaway.diagnostic)
            self.loaded.damage.any_symbol = True
            self.program.ops.clear()
        self.loaded.diagnostics += self.program.diagnostics.values()
        self.loaded.module.body.block.add_ops(sorted(self.program.ops, key=self._source_order))
        mark_default(self.loaded.module, self.program.main)
        self.loaded.included += self.program.files
        self._report_unknown_constants()

    def _elaborate(self, ir_ops: list[Operation]) -> None:
        self.names.check_constants_and_types()
        for node in self.names.nodes.values():
            if not node.declaration.is_generic:
                with suppress(Error):
                    use_of(self.program, node, {})
        resolve_ir_instances(self.names, ir_ops)
        check_unused(self.names)

    def _source_order(self, op: Operation) -> tuple[bool, str, int]:
        origin = origin_of(op.location)
        assert origin is not None
        return not origin.source.is_included, origin.source.name, origin.start

    def _report_unknown_constants(self) -> None:
        for name in self.constants:
            if name not in self.names.replaced and not self.loaded.damage.any_symbol:
                message = f"there is no top-level constant {name} to replace"
                help = did_you_mean(str(name), self.names.known("value"))
                span = Span(next(iter(self.loaded.sources), "<module>"))
                self.loaded.diagnostics.append(Diagnostic(Code.INPUT, message, span, help=help))


@cache
def _parsed_part(name: str, text: str) -> ParsedFile:
    """Parses a part of the library once, however many programs a process checks."""
    return parse(Source(name, text, is_included=True, notation=LUSTRE_NOTATION))


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _PYTHON_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
