"""A node's ports as C parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from lusc.codegen import c, names
from lusc.codegen.externals import goes_by_value, port_type
from lusc.support.ports import Interface, Port


@dataclass(frozen=True, eq=False)
class Pointer:
    """One parameter of `N_run`: an input, an output, or the presence of the output before it."""

    name: str
    port: Port
    is_input: bool = False
    is_presence: bool = False

    @property
    def step(self) -> int:
        """The elements that one tick takes."""
        return 1 if self.is_presence else self.port.size * (1 + (self.port.dtype.kind == "c"))

    @property
    def for_run(self) -> c.Declare:
        element = "bool" if self.is_presence else c.storage_type(self.port.dtype)
        return c.Declare(f"{'const ' * self.is_input}{element} *", self.name)

    @property
    def for_step(self) -> c.Declare:
        return c.Declare(port_type(self.port, True), self.name) if self.is_input else self.for_run

    @property
    def inside(self) -> "Pointer":
        """The pointer as the routines behind `N_run` take it, with any integer type signed."""
        return replace(self, port=replace(self.port, unsigned=False))

    @property
    def from_run(self) -> c.Expr:
        """What `N_run` passes to the routines."""
        is_cast = self.port.unsigned and not self.is_presence
        return c.Cast(self.inside.for_run.type, c.Name(self.name)) if is_cast else c.Name(self.name)

    @property
    def from_step(self) -> c.Expr:
        """What `N_step` passes to `N_run`."""
        by_value = self.is_input and goes_by_value(self.port.type)
        return c.Unary("&", c.Name(self.name)) if by_value else c.Name(self.name)


def pointers_of(interface: Interface, prefix: str) -> list[Pointer]:
    taken = {f"{prefix}_{entry}" for entry in ("state", "run")}

    def name(role: str, port: Port) -> str:
        chosen = names.unique(names.identifier(f"{role}_{port.label}"), taken)
        taken.add(chosen)
        return chosen

    pointers = [Pointer(name("in", port), port, is_input=True) for port in interface.inputs]
    for port in interface.outputs:
        pointers.append(Pointer(name("out", port), port))
        if port.clock:
            pointers.append(Pointer(name("has", port), port, is_presence=True))
    return pointers


def counter_places(pointers: Sequence[Pointer]) -> dict[Pointer, int]:
    """Where a tally has the ticks of each pointer. Those that move on every cycle share place 0."""
    places = count(1)
    return {p: next(places) if p.port.clock and not p.is_presence else 0 for p in pointers}
