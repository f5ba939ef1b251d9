"""Programs as plain data, which tests print, rewrite and shrink without the compiler's help."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

VALUE = re.compile(r"%[\w.$-]+")


class Type(NamedTuple):
    element: str
    shape: tuple = ()

    def __str__(self):
        sizes = "".join(f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{self.element}>" if self.shape else self.element

    @property
    def is_float(self):
        return self.element.startswith("f")

    @property
    def scalar(self):
        return Type(self.element)

    def shaped(self, *shape):
        return Type(self.element, shape)

    def of(self, element):
        return Type(element, self.shape)


BOOL = Type("i1")
BASE = ()
"""A clock is a tuple of (carrier, case), where a case is a bool, or a number of an integer."""


def case_text(carrier, case):
    if isinstance(case, bool):
        return carrier if case else f"not {carrier}"
    return f"{carrier} = {case}"


def clock_text(clock):
    return "base" + "".join(f" on {case_text(*step)}" for step in clock)


class Port(NamedTuple):
    label: str
    value: str
    type: Type
    clock: tuple
    """Over the labels of ports."""


class Equation(NamedTuple):
    results: tuple
    """Pairs of a name and a type."""
    text: str

    def __str__(self):
        names = ", ".join(name for name, _ in self.results)
        return f"{names} = {self.text}" if names else self.text


@dataclass(frozen=True)
class Node:
    name: str
    inputs: tuple
    outputs: tuple
    equations: tuple
    declares_clocks: bool

    def __str__(self):
        inputs, outputs = (
            ", ".join(f"{port.label}: {port.type}" for port in side)
            for side in (self.inputs, self.outputs)
        )
        clause = f" clock {{ lus.on_clock ({self.signature}) }}" if self.declares_clocks else ""
        yielded = ", ".join(f"{port.value} : {port.type}" for port in self.outputs)
        body = "".join(f"  {line}\n" for line in (*self.equations, f"lus.yield({yielded})"))
        return f"lus.node @{self.name}({inputs}) -> ({outputs}){clause} {{\n{body}}}\n"

    @property
    def signature(self):
        sides = (self.inputs, self.outputs)
        return " -> ".join(f"({', '.join(clock_text(p.clock) for p in side)})" for side in sides)

    def substituted(self, names):
        """With other values where the body says the keys of `names`."""

        def rewrite(text):
            return VALUE.sub(lambda match: names.get(match[0], match[0]), text)

        equations = tuple(
            Equation(tuple((rewrite(name), type) for name, type in results), rewrite(text))
            for results, text in self.equations
        )
        outputs = tuple(port._replace(value=rewrite(port.value)) for port in self.outputs)
        return replace(self, equations=equations, outputs=outputs)


@dataclass(frozen=True, repr=False)
class Program:
    nodes: tuple
    """One of them is `@main`."""
    functions: tuple
    cycles: int
    seed: int
    """Of its input trace."""

    def __str__(self):
        return "".join(map(str, (*self.functions, *self.nodes)))

    def __repr__(self):
        return f"\n// {self.cycles} cycles of the input with seed {self.seed}\n{self}"

    def with_nodes(self, nodes):
        return replace(self, nodes=tuple(nodes))

    def with_node(self, node):
        return self.with_nodes(node if other.name == node.name else other for other in self.nodes)
