"""The table of rules, one for each op, and what a rule is given.

A rule takes a `OpCall`, and then an `Edge` for each input, or None for one that is left out. It
returns a tensor for each output, and raises a `Refusal` for what it does not implement:

    @rule("NEG")
    def negate(op: OpCall, x: Edge) -> Tensor:
        op.require_types("float32 -> float32", x)
        return arithmetic.negate(x.value)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from lusc.arrays.dtypes import Shape
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Emitter, Tensor
from lusc.importers.problems import Problems
from lusc.importers.tflite.records import OpOptions, OpRecord, TensorRecord
from lusc.importers.tflite.variables import Variables

F = TypeVar("F", bound=Callable[..., Any])

LEGACY_HELP = "convert the model again, with int8 in place of uint8"


@dataclass(frozen=True)
class Edge:
    """An op's input: its value, and what the file declares about it."""

    value: Tensor
    record: TensorRecord

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def type(self) -> str:
        return self.record.type

    @property
    def scale(self) -> float:
        return self.record.scale

    @property
    def zero_point(self) -> int:
        return self.record.zero_point


@dataclass(frozen=True)
class OpCall:
    """One op of the model, as its rule sees it."""

    record: OpRecord
    variables: Variables
    """State. A variable tensor's key is its record, and an op's own state has a key of its own."""
    call: Callable[[int, Sequence[Tensor]], list[Tensor]]
    """Translates the subgraph of that number on some inputs."""
    problems: Problems

    @property
    def options(self) -> OpOptions:
        return self.record.options

    @property
    def emitter(self) -> Emitter:
        return self.variables.emitter

    @property
    def result(self) -> TensorRecord:
        """The first output."""
        require(self.record.outputs, "it has no output")
        return self.record.outputs[0]

    def require_types(self, choices: str, *inputs: Edge) -> None:
        """Refuses all but some types of the inputs and the result, as in `int8 int8 -> bool, …`."""
        found = " ".join([*(x.type for x in inputs), "->", self.result.type])
        if found not in choices.split(", "):
            help = LEGACY_HELP if "uint8" in found else None
            raise Unsupported(f"it is not supported as {found}, only as {choices}", help)

    def require_one_type(self, choices: str, *inputs: Edge) -> None:
        """Requires that the inputs and the result share one of some types, as in `int8 int16`."""
        types = dict.fromkeys([*(x.type for x in inputs), self.result.type])
        require(len(types) == 1, f"it mixes the types {' and '.join(types)}")
        if self.result.type not in choices.split():
            help = LEGACY_HELP if "uint8" in types else None
            listed = ", ".join(choices.split())
            raise Unsupported(f"it is not supported on {self.result.type}, only {listed}", help)


RULES: dict[str, Callable[..., Tensor | Sequence[Tensor]]] = {}


def rule(*names: str) -> Callable[[F], F]:
    """Enters a function in the table, as the rule for the named ops, builtin or custom."""

    def register(function: F) -> F:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register
