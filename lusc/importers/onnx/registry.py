"""The table of rules, one for each ONNX op.

A rule is a function. Its positional parameters are the op's inputs, and its keyword-only ones are
the attributes that it implements: any other is refused. A `Literal` lists the values that are
implemented. The parameter `node`, if there is one, is no attribute but a `Node`.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from lusc.arrays.arithmetic import astype, widened
from lusc.arrays.dtypes import FLOAT, Shape, is_half
from lusc.arrays.refusals import NotKnown
from lusc.arrays.tensor import Emitter, Tensor
from lusc.importers.onnx.generator import Generator
from lusc.importers.problems import Problems


@dataclass(frozen=True)
class Unsized:
    """A tensor whose size depends on data. Only its shape can be read, as `torch.equal` does."""

    shape: Tensor

    def refuse(self) -> None:
        message = "it reads the result of NonZero, whose size depends on data"
        raise NotKnown(message, self.shape.sources(), "in the model, write `x[mask]` with `where`")


Value = Tensor | list[Tensor] | Unsized
"""A list is one of ONNX's sequences."""
Subgraph = Callable[..., list[Any]]
"""What a graph attribute becomes: a function from its inputs to its outputs."""
Flag = Literal[0, 1]

F = TypeVar("F", bound=Callable[..., Any])


class Node(NamedTuple):
    """What a rule may need to know beyond its inputs and attributes."""

    opset: int
    wanted: tuple[bool, ...]
    """For each output, whether the model uses it."""
    emitter: Emitter
    problems: Problems
    shapes: Sequence[Shape]
    """Of each tensor that any node has given so far. It grows as subgraphs are called."""
    generator: Generator

    def wants(self, position: int) -> bool:
        return position < len(self.wanted) and self.wanted[position]


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Value | tuple[Value | None, ...]]
    widens: bool
    shares: Callable[..., Any] | None = None

    @cached_property
    def _keywords(self) -> dict[str, inspect.Parameter]:
        parameters = inspect.signature(self.function).parameters
        own = {name: p for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}
        return dict(inspect.signature(self.shares).parameters if self.shares else {}) | own

    def objections(self, attributes: Mapping[str, Any]) -> Iterator[str]:
        for name, value in attributes.items():
            if name not in self._keywords or name == "node":
                yield f"its attribute `{name}` is not supported"
            elif get_origin(annotation := self._keywords[name].annotation) is Literal:
                choices = get_args(annotation)
                if value not in choices:
                    listed = ", ".join(map(repr, choices))
                    yield f"`{name}` = {value!r} is not supported, only {listed}"

    def apply(
        self, inputs: Sequence[Any], attributes: Mapping[str, Any], node: Node
    ) -> Sequence[Value | None]:
        keywords = {**attributes, "node": node} if "node" in self._keywords else attributes
        half = inputs[0].dtype if self.widens and is_half(inputs[0].dtype) else None
        if half is not None:
            inputs = [x and widened(x) for x in inputs]
        result = self.function(*inputs, **keywords)
        results = result if isinstance(result, tuple) else (result,)
        if half is None:
            return results
        return [
            astype(x, half) if isinstance(x, Tensor) and x.dtype == FLOAT else x for x in results
        ]


RULES: dict[str, Rule] = {}


def rule(
    *names: str, widens: bool = False, shares: Callable[..., Any] | None = None
) -> Callable[[F], F]:
    """Enters a function in the table, as the rule for the named ops.

    A rule that `widens` computes 16-bit floats in 32 bits, and rounds once at its end.
    One that passes its `**options` on to `shares` implements that one's attributes too.
    """

    def register(function: F) -> F:
        RULES.update(dict.fromkeys(names, Rule(function, widens, shares)))
        return function

    return register


def rules(table: Mapping[str, Callable[..., Any]], widens: bool = False) -> None:
    RULES.update({name: Rule(function, widens) for name, function in table.items()})
