"""A node and the choices by which it runs: all that is needed to make machines for it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lusc.pipeline import interface_of, require_runnable, top_node
from lusc.runtime.bundle import Bundle
from lusc.runtime.externals import Bindings, bind, binds_all
from lusc.runtime.machine import Externals, Machine
from lusc.support.ports import Interface

if TYPE_CHECKING:
    from lusc.runtime.native import Library

Backend = Literal["native", "reference"]
NO_COMPILER = "no C compiler was found, so the slower reference back end runs"


def available_backend() -> Backend:
    """What `auto` stands for."""
    from lusc.runtime.toolchain import find_compiler

    return "reference" if find_compiler() is None else "native"


@dataclass(frozen=True)
class Blueprint:
    bundle: Bundle
    node: str
    backend: Backend
    bindings: Bindings
    link: tuple[Path, ...]
    kernels: Mapping[str, str]
    blocks: bool

    @cached_property
    def interface(self) -> Interface:
        return interface_of(top_node(self.bundle.module, self.node))

    @cached_property
    def identity(self) -> bytes:
        """Equal for two blueprints only if each can take the other's state."""
        layout = self._library.identity if self.backend == "native" else ""
        return sha256(
            self.bundle.digest + repr((self.node, self.backend, layout)).encode()
        ).digest()

    def machine(self) -> Machine:
        if self.backend == "native":
            from lusc.runtime.native import NativeMachine

            return NativeMachine(self._library, self._externals)
        from lusc.runtime.reference.machine import ReferenceMachine

        require_runnable(self.bundle.module, self.node)
        return ReferenceMachine(self.bundle.module, self.node, {**self._in_c(), **self._externals})

    def _in_c(self) -> Externals:
        """For the interpreter, what Python leaves to linked files and the C library."""
        is_all_bound = binds_all(self.bundle.module, self.bindings)
        if is_all_bound or (not self.link and available_backend() == "reference"):
            return {}
        from lusc.runtime.linked import linked_externals

        return linked_externals(self._library, self._externals)

    @cached_property
    def _externals(self) -> Externals:
        return bind(self.bundle.module, self.bindings)

    @cached_property
    def _library(self) -> "Library":
        from lusc.runtime.native import build

        return build(
            self.bundle.module,
            self.node,
            link=self.link,
            externals=tuple(self._externals),
            kernels=self.kernels,
            blocks=self.blocks,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Without what is cached: the other side builds for its own processor.
        return Blueprint, tuple(getattr(self, field.name) for field in fields(self))
