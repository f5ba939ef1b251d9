"""A node and the choices by which it runs: all that is needed to make machines for it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lus.analysis.state import StateEntry, state_entries
from lus.analysis.top_node import top_node
from lusc.numerics import ExternalTable
from lusc.numerics.runnable import require_runnable
from lusc.runtime.bundle import Bundle
from lusc.runtime.externals import Bindings, bind, binds_all
from lusc.runtime.fingerprint import fingerprint
from lusc.runtime.machine import Machine
from lusc.runtime.named_state import NamedState
from lusc.runtime.shared_state import SharedState
from lusc.support.interfaces import interface_of
from lusc.support.ports import Interface

if TYPE_CHECKING:
    from lusc.runtime.native import NativeLibrary

Backend = Literal["native", "reference"]


def available_backend() -> tuple[Backend, str | None]:
    """What `auto` stands for, and the notice that is due if that is the slower one."""
    from lusc.runtime.toolchain import can_load_code, find_compiler

    if not can_load_code():
        reason = "native code cannot be loaded on this system"
    elif find_compiler() is None:
        reason = "no C compiler was found"
    else:
        return "native", None
    return "reference", f"{reason}, so the slower reference back end runs"


def choose_backend(asked: str) -> Backend:
    """Resolves the back end that a user asked for, and warns where `auto` cannot be native."""
    if asked == "native" or asked == "reference":
        return asked
    if asked != "auto":
        raise ValueError(f"backend must be 'auto', 'native' or 'reference', not {asked!r}")
    chosen, notice = available_backend()
    if notice:
        warnings.warn(notice, RuntimeWarning, stacklevel=3)
    return chosen


@dataclass(frozen=True)
class Blueprint:
    bundle: Bundle
    node: str
    backend: Backend
    bindings: Bindings
    link: tuple[Path, ...]
    kernels: Mapping[str, str]
    blocks: bool
    is_auto: bool = False
    """The back end was left open, so a machine that unpickles this chooses its own."""
    fast_convolution: bool = True

    @cached_property
    def interface(self) -> Interface:
        return interface_of(top_node(self.bundle.module, self.node))

    @cached_property
    def fingerprint(self) -> str:
        """A digest that two blueprints share only if each can take the other's state."""
        return fingerprint(self.bundle.module, self.node)

    @cached_property
    def state_entries(self) -> list[StateEntry]:
        return state_entries(self.bundle.module, self.node)

    @cached_property
    def named_state(self) -> NamedState:
        return self.shared_state.named

    @cached_property
    def shared_state(self) -> SharedState:
        return SharedState(self.bundle.module, self.state_entries)

    def machine(self) -> Machine:
        if self.backend == "native":
            from lusc.runtime.native import NativeMachine

            return NativeMachine(self._library, self._externals)
        from lusc.runtime.reference.machine import ReferenceMachine

        require_runnable(self.bundle.module, self.node)
        return ReferenceMachine(self.bundle.module, self.node, {**self._in_c(), **self._externals})

    def _in_c(self) -> ExternalTable:
        """For the interpreter, what Python leaves to linked files and the C library."""
        is_all_bound = binds_all(self.bundle.module, self.bindings)
        if is_all_bound or (not self.link and available_backend()[0] == "reference"):
            return {}
        from lusc.runtime.linked import linked_externals

        return linked_externals(self._library, self._externals)

    @cached_property
    def _externals(self) -> ExternalTable:
        return bind(self.bundle.module, self.bindings)

    @cached_property
    def _library(self) -> "NativeLibrary":
        from lusc.runtime.native import build

        return build(
            self.bundle.module,
            self.node,
            link=self.link,
            externals=tuple(self._externals),
            kernels=self.kernels,
            blocks=self.blocks,
            fast_convolution=self.fast_convolution,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Without what is cached: the other side builds for its own processor.
        arguments = tuple(getattr(self, field.name) for field in fields(self))
        return _unpickle_auto if self.is_auto else Blueprint, arguments


def _unpickle_auto(*arguments: Any) -> Blueprint:
    """Rebuilds a blueprint with the back end that this machine offers.

    Stored pickles name this function.
    """
    return replace(Blueprint(*arguments), backend=choose_backend("auto"))
