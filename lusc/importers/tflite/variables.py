"""A model's state: the values that one run leaves for the next. Each becomes a `lus.fby`."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from xdsl.ir import Block

from lus.base.names import set_name
from lus.builder import Builder
from lus.ops import FbyOp
from lusc.arrays.dtypes import as_signed, type_for
from lusc.arrays.layout import reshape
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Emitter, Tensor, full


class Variables:
    """Variables by any key, which ops read and write in the order in which they run."""

    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self._written: dict[Hashable, Tensor] = {}
        self._starts: dict[Hashable, Tensor] = {}
        self._delays: dict[Hashable, tuple[FbyOp, Tensor]] = {}
        self._blanks: dict[Hashable, int] = {}
        self._is_starting = False
        self._numbers: dict[Hashable, int] = {}

    def number_for(self, name: Hashable) -> int:
        """Returns the number by which a resource tensor refers to the variable of some name."""
        return self._numbers.setdefault(name, len(self._numbers))

    def read(self, key: Hashable, start: Tensor) -> Tensor:
        """Returns a variable's value. It begins as `start`, unless `starting` gave it another."""
        if key in self._written:
            return self._written[key]
        start = self._starts.get(key, start)
        if self._is_starting or start.size == 0:
            return start
        if key not in self._delays:
            self._delays[key] = self._delay(start)
        return self._delays[key][1]

    def write(self, key: Hashable, value: Tensor, blank: int = 0) -> None:
        """Sets a variable. It was full of `blank` before, if nothing has said otherwise."""
        self._blanks[key] = blank
        self._written[key] = value

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Forgets afterwards what a `with` block writes, since that is built in a region."""
        before = dict(self._written)
        try:
            yield
        finally:
            self._written = before

    def written_by(self, parts: Sequence[Callable[[], object]]) -> dict[Hashable, Tensor]:
        """Tries some parts of a model, to find the variables that a region must carry for them.

        Each key comes with a start, for a variable that nothing has given one.
        """
        before = dict(self._written)
        found: dict[Hashable, Tensor] = {}
        for part in parts:
            scratch = Builder(Block())
            with self.apart(), self.emitter.inside(scratch):
                part()
                found |= {k: x for k, x in self._written.items() if x is not before.get(k)}
            scratch.block.drop_all_references()
        return {key: full(x.shape, self._blanks[key], x.dtype) for key, x in found.items()}

    def values_of(self, starts: Mapping[Hashable, Tensor]) -> list[Tensor]:
        return [self.read(key, start) for key, start in starts.items()]

    def write_last(self, keys: Collection[Hashable], values: Sequence[Tensor]) -> Sequence[Tensor]:
        """Writes the last of some values, one for each key, and returns the others."""
        count = len(values) - len(keys)
        self._written.update(zip(keys, values[count:], strict=True))
        return values[:count]

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Takes what a `with` block writes for the values before the first run."""
        if self._written or self._delays or self._is_starting:
            raise Unsupported("it comes after a variable is used")
        self._is_starting = True
        try:
            yield
            self._starts |= self._written
        finally:
            self._is_starting = False
            self._written = {}

    def close(self) -> None:
        """Feeds each delay what its variable holds at the end of a run."""
        for key, (delay, before) in self._delays.items():
            after = self._written.get(key, before)
            if (after.size, after.dtype) != (before.size, before.dtype):
                raise Unsupported("a variable changes its size or type")
            delay.operands[1] = self.emitter.value(reshape(after, before.shape))

    def _delay(self, start: Tensor) -> tuple[FbyOp, Tensor]:
        """Makes a delay outside every region. It feeds on its first value until `close`."""
        builder = Builder(self.emitter.block)
        elements = as_signed(start.known("first value"))
        first = builder.constant(elements, type_for(start.shape, start.dtype))
        delay = FbyOp(first, first)
        builder.place(delay)
        name = start.name or "state"
        set_name(first, f"{name}.first")
        set_name(delay.result, name)
        return delay, self.emitter.wrap(delay.result, start.dtype)
