"""The entries of a state that always hold the same, and that native code therefore keeps once.

`lusc.transforms.holds` says which they are. Both back ends treat each group as one memory.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.state import StateEntry, state_names
from lus.arrays import Array
from lus.diagnostics import Code, error
from lus.ops import CurrentOp, NodeOp
from lusc.runtime.machine import StateValues
from lusc.runtime.named_state import NamedState
from lusc.transforms.holds import hold_of


class SharedState:
    def __init__(self, module: ModuleOp, entries: Sequence[StateEntry]) -> None:
        self._groups: list[list[str]] = []
        by_name = {entry.name: entry for entry in entries}
        names_in = cache(state_names)
        for entry in entries:
            if isinstance(entry.op, CurrentOp) and (hold := hold_of(entry.op)):
                node = entry.op.parent_op()
                assert isinstance(node, NodeOp)
                own = names_in(node)
                path = entry.name.removesuffix(own[entry.op])
                group = [path + own[op] for op in hold.ops]
                self._groups.append(group)
                by_name[entry.name] = replace(entry, init=by_name[group[0]].init)
        self.named = NamedState(module, list(by_name.values()))
        """It shows all of a group as starting from the same value."""

    def completed(self, values: StateValues) -> StateValues:
        """Gives each entry of a group the value that any of them holds."""
        values = dict(values)
        for group in self._groups:
            held = next((values[name] for name in group if values[name] is not None), None)
            values |= dict.fromkeys(group, held)
        return values

    def changed(self, values: StateValues, given: Any) -> StateValues:
        """Applies what a user gave. A change to an entry of a group is one to all of it."""
        changes = self.named.changes(given)
        after = values | changes
        shown = self.named.shown(values) if self._groups else {}
        for group in self._groups:
            edited = [n for n in group if n in changes and not _is_equal(changes[n], shown.get(n))]
            for name in edited:
                if not _is_equal(after[name], after[edited[0]]):
                    message = f"`{edited[0]}` and `{name}` are one state, but are given two values"
                    raise error(Code.INPUT, message, help="set just one of them")
            if edited:
                after |= dict.fromkeys(group, after[edited[0]])
        return after


def _is_equal(x: Array | None, y: Array | None) -> bool:
    return x is y if x is None or y is None else x.tobytes() == y.tobytes()
