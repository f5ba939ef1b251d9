"""A node's state as users see it: arrays by the names of `lus.analysis.state`.

An op that has not ticked shows the value that it starts from. If that is computed in its first
cycle, there is none yet, and the flag `NAME:first` stands in its place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from clocks.recorded import is_static
from lus.analysis.state import StateEntry
from lus.analysis.state_parts import StatePart
from lus.arrays import Array, dtype_of
from lus.base.suggest import did_you_mean
from lus.base.types import shape_of
from lus.diagnostics import Code, Diagnostic, Error, error
from lus.ops import ArrowOp, KPeriodicOp
from lusc.numerics import Evaluator
from lusc.numerics.static_values import StaticValues
from lusc.runtime.machine import StateValues
from lusc.runtime.state_trees import leaves_of
from lusc.support.ports import Port
from lusc.support.values import Misfit, fit_one, kind_of

_NAMES_SHOWN = 8


class NamedState:
    """Converts between what users give and get, and what a machine reads and writes."""

    def __init__(self, module: ModuleOp, entries: Sequence[StateEntry]) -> None:
        self._module = module
        self._entries = {entry.name: entry for entry in entries}

    def shown(self, values: StateValues) -> dict[str, Array]:
        statics = StaticValues(Evaluator(self._module))
        arrays: dict[str, Array] = {}
        for name, entry in self._entries.items():
            value = values[name]
            value = _start_of(entry, statics) if value is None else value
            if value is None:
                arrays[name + StatePart.FIRST] = np.array(True)
            else:
                arrays[name] = _as_port(entry).outward(value)
        return arrays

    def changes(self, given: Any) -> StateValues:
        """Checks all that a user gave, and gives it as a machine takes it."""
        changes: StateValues = {}
        problems: list[Diagnostic] = []
        for name, value in leaves_of(given, self._entries):
            try:
                self._note(name, value, changes)
            except Error as problem:
                problems += problem.diagnostics
        if problems:
            raise Error(problems)
        return changes

    def _note(self, name: str, value: Any, changes: StateValues) -> None:
        if entry := self._entries.get(name):
            changes[name] = _fitted(entry, value)
        elif (flagged := name.removesuffix(StatePart.FIRST)) not in self._entries:
            listed = ", ".join(f"`{known}`" for known in list(self._entries)[:_NAMES_SHOWN])
            more = ", …" * (len(self._entries) > _NAMES_SHOWN)
            help = did_you_mean(name, self._entries) or f"the node has {listed or 'none'}{more}"
            raise error(Code.INPUT, f"there is no state `{name}`", help=help)
        elif np.array_equal(value, True):
            changes.setdefault(flagged, None)  # A value that is given beside it wins.
        else:
            help = f"to start it from a value, set `{flagged}`"
            raise error(Code.INPUT, f"the state `{name}` can only be set to true", help=help)


def _as_port(entry: StateEntry) -> Port:
    is_integer = kind_of(dtype_of(entry.type)) == "i"
    return Port(entry.name, entry.type, unsigned=entry.is_unsigned and is_integer)


def _start_of(entry: StateEntry, statics: StaticValues) -> Array | None:
    """What an entry holds at a reset, if that is known before its first tick."""
    if entry.init is not None and not is_static(entry.init):
        return None
    start = isinstance(entry.op, ArrowOp) if entry.init is None else statics[entry.init]
    return np.full(shape_of(entry.type), start, dtype_of(entry.type))


def _fitted(entry: StateEntry, value: Any) -> Array:
    port = _as_port(entry)
    try:
        array = fit_one(value, port)
        # An edit may give a name to another op, and the flag of a `->` is not its value.
        if np.asarray(value).dtype == bool and port.dtype != bool:
            raise Misfit(f"expected numbers for {port.type_text}, not flags")
        if isinstance(entry.op, KPeriodicOp) and not 0 <= array < entry.op.word.ends[-1]:
            raise Misfit(f"its word has the places 0 to {entry.op.word.ends[-1] - 1}, not {array}")
    except Misfit as misfit:
        raise error(Code.INPUT, f"the state `{entry.name}`: {misfit}", help=misfit.help) from None
    return port.inward(np.asarray(array, order="C"))
