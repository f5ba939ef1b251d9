"""A StableHLO program as plain data: no tuples, no tokens, and nothing that needs jaxlib."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lus.diagnostics import Span

DYNAMIC = -1
SHAPED_BY_OPERANDS = (
    *("dynamic_broadcast_in_dim", "dynamic_conv", "dynamic_gather", "dynamic_iota"),
    *("dynamic_pad", "dynamic_reshape", "real_dynamic_slice"),
)
"""Each turns into its static form once the shapes of the program's inputs are known."""


@dataclass(frozen=True)
class Type:
    element: str
    """As StableHLO spells it: `f32`, `ui8`, `complex<f64>`."""
    shape: tuple[int, ...] = ()

    @property
    def is_unsigned(self) -> bool:
        """Booleans too: StableHLO orders and widens them as 0 and 1."""
        return self.element == "i1" or self.element.startswith("ui")


@dataclass(frozen=True, eq=False)
class Value:
    type: Type


@dataclass(frozen=True)
class Text:
    """An attribute that is left for our own parser to read."""

    text: str


@dataclass(eq=False)
class Op:
    name: str
    """Without `stablehlo.`; a custom call is `@target`."""
    operands: list[Value]
    results: list[Value]
    attributes: dict[str, Any] = field(default_factory=dict)
    regions: list["Block"] = field(default_factory=list)
    span: Span | None = None

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def type(self) -> Type:
        """Of the first result."""
        return self.results[0].type

    @property
    def callee(self) -> str | None:
        """The function that a call or a composite refers to."""
        key = {"func.call": "callee", "composite": "decomposition"}.get(self.name)
        return None if key is None else self[key]


@dataclass(eq=False)
class Block:
    arguments: list[Value]
    ops: list[Op]
    returned: list[Value]

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@dataclass
class Source:
    main: Block
    inputs: list[str]
    """The names of the main function's arguments."""
    functions: dict[str, Block]
    """Those that the main function reaches."""
