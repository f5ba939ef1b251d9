"""What `--cache` asks for, and the shapes of the inputs that the node then feeds itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from lus.diagnostics import Code, Error, error
from lusc.importers.labels import find_port, find_ports, flag
from lusc.importers.model import Declared, Sizes


@dataclass(frozen=True)
class Caching:
    """The names are as the user wrote them."""

    pairs: Mapping[str, str]
    mask: str | None
    position: str | None

    @staticmethod
    def of(
        cache: Mapping[str, str] | None, mask: str | None, position: str | None
    ) -> "Caching | None":
        if not cache:
            if mask is not None or position is not None:
                raise ValueError("cache_mask and cache_position go with cache")
            return None
        if not isinstance(cache, Mapping) or not all(
            isinstance(name, str) for name in (*cache, *cache.values(), mask or "", position or "")
        ):
            raise TypeError(
                "cache maps names of inputs to names of outputs, and its mask is a name"
            )
        return Caching(cache, mask, position)


def no_mask(inputs: Sequence[str]) -> Error:
    masks = [name for name in inputs if "mask" in name.lower()]
    help = "export the model with an attention mask, and name that input with --cache-mask"
    if masks:
        help = f"add: {flag('--cache-mask', masks[0])}"
    message = "a cache needs a mask, since its empty positions must not be attended to"
    return error(Code.INPUT, message, help=help)


@dataclass
class FedShapes:
    """Fills in what the model leaves open of its mask and its positions, which takes a guess."""

    wanted: Caching
    guesses: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])
    """How many positions are kept, and how many are new. The first is tried."""
    is_certain: bool = False

    def complete(
        self, inputs: Sequence[Declared], sizes: Mapping[str, Sizes], given: Sequence[str]
    ) -> dict[str, tuple[int, ...]]:
        declared = {port.name: port for port in inputs}
        names = list(declared)
        if self.wanted.mask is None:
            raise no_mask(names)
        pasts = [name for each in self.wanted.pairs for name in find_ports(each, names, "input")]
        mask, position = (
            name and find_port(name, names, "input")
            for name in (self.wanted.mask, self.wanted.position)
        )
        others = [name for name in names if name not in (*pasts, mask, position)]
        if not self.guesses:
            told = [name for name in (position, *others) if name]
            new = [size for name in told for size in _open_sizes(declared[name], sizes[name])]
            new += [1, *(size for name in told[:2] for size in sizes[name] if size)]
            kept = _open_sizes(declared[pasts[0]], sizes[pasts[0]])
            kept = sorted({*(kept or filter(None, sizes[pasts[0]])), 1}, reverse=True)[:3]
            self.guesses = list(dict.fromkeys(product(kept, new)))
        kept, new = self.guesses[0]
        batch = next((sizes[name][0] for name in others if len(sizes[name]) > 1), None) or 1
        return {
            name: _filled(declared[name], sizes[name], batch, length)
            for name, length in ((mask, kept + new), (position, new))
            if name and name not in given and declared[name].dimensions
        }

    def guess_again(self) -> bool:
        """Moves on to the next guess, and tells whether there is one."""
        del self.guesses[:1]
        return bool(self.guesses)

    def correct(self, kept: int, new: int) -> bool:
        """Takes what an import has shown, and tells whether the model must be read again."""
        is_wrong = self.guesses[:1] != [(kept, new)] and not self.is_certain
        self.guesses = [(kept, new)]
        self.is_certain = True
        return is_wrong


def _open_sizes(port: Declared, sizes: Sizes) -> list[int]:
    """Lists the sizes that the user chose for an input, from its last axis to its first."""
    pairs = zip(port.dimensions or [None] * len(sizes), sizes, strict=True)
    return [size for stated, size in pairs if size and not isinstance(stated, int)][::-1]


def _filled(port: Declared, sizes: Sizes, batch: int, length: int) -> tuple[int, ...]:
    """The last axis counts positions, though exporters often name it as they do the tokens'."""
    assert port.dimensions
    last = port.dimensions[-1]
    leading = [size or (1 if axis else batch) for axis, size in enumerate(sizes[:-1])]
    return *leading, last if isinstance(last, int) else length
