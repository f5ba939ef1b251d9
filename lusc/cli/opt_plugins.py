"""Users' passes for `lusc opt`: from Python files, and from installed xDSL plugins."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from xdsl.passes import ModulePass
from xdsl.universe import Universe

from lus.diagnostics import Code, Error, Span, error

PassTable = dict[str, Callable[[], type[ModulePass]]]


def available_passes(files: Sequence[Path]) -> PassTable:
    """Ours, xDSL's, those of installed plugins, and those that the files define, by name."""
    table = dict(Universe.get_multiverse().all_passes)
    for file in files:
        for kind in _passes_in(file):
            if kind.name in table:
                message = f"there is already a pass `{kind.name}`"
                raise error(Code.INPUT, message, Span(str(file)), "give yours another name")
            table[kind.name] = lambda kind=kind: kind
    return table


def _passes_in(file: Path) -> list[type[ModulePass]]:
    module_name = f"lusc_pass_file.{file.stem}"
    try:
        defined = runpy.run_path(str(file), run_name=module_name)
    except Exception as problem:
        raise failure(f"cannot load {file}", problem, str(file), Code.INPUT) from None
    kinds = [
        kind
        for kind in dict.fromkeys(filter(inspect.isclass, defined.values()))
        if issubclass(kind, ModulePass) and kind.__module__ == module_name and hasattr(kind, "name")
    ]
    if not kinds:
        help = "define a subclass of xdsl.passes.ModulePass that has a `name`"
        raise error(Code.INPUT, f"{file} defines no pass", Span(str(file)), help)
    return kinds


def failure(what: str, problem: Exception, file: str, code: Code) -> Error:
    """An exception as an error, at the last line of the user's `file` that it came through."""
    lines = [f.lineno for f in traceback.extract_tb(problem.__traceback__) if f.filename == file]
    line = lines[-1] if lines else getattr(problem, "lineno", None)
    reason = str(problem).strip().partition("\n")[0]
    return error(code, f"{what}: {type(problem).__name__}: {reason}", Span(file, line or 0))
