"""A model's state: the values that one run leaves for the next. Each becomes a `lus.fby`."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from lus.base.names import set_name
from lus.builder import Builder
from lus.ops import FbyOp
from lusc.arrays.dtypes import as_signed, type_for
from lusc.arrays.layout import reshape
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Emitter, Tensor


class Variables:
    """Variables by any key, which ops read and write in the order in which they run."""

    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self.written: dict[Hashable, Tensor] = {}
        """What this run has assigned so far. Branches and loops carry it through their regions."""
        self._starts: dict[Hashable, Tensor] = {}
        self._delays: dict[Hashable, tuple[FbyOp, Tensor]] = {}
        self._is_starting = False
        self._numbers: dict[Hashable, int] = {}

    def number_for(self, name: Hashable) -> int:
        """Returns the number by which a resource tensor refers to the variable of some name."""
        return self._numbers.setdefault(name, len(self._numbers))

    def read(self, key: Hashable, start: Tensor) -> Tensor:
        """Returns a variable's value. It begins as `start`, unless `starting` gave it another."""
        if key in self.written:
            return self.written[key]
        start = self._starts.get(key, start)
        if self._is_starting or start.size == 0:
            return start
        if key not in self._delays:
            self._delays[key] = self._delay(start)
        return self._delays[key][1]

    def write(self, key: Hashable, value: Tensor) -> None:
        self.written[key] = value

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Takes what a `with` block writes for the values before the first run."""
        if self.written or self._delays or self._is_starting:
            raise Unsupported("it comes after a variable is used")
        self._is_starting = True
        try:
            yield
            self._starts |= self.written
        finally:
            self._is_starting = False
            self.written = {}

    def close(self) -> list[FbyOp]:
        """Feeds each delay what its variable holds at the end of a run. Returns the delays."""
        for key, (delay, before) in self._delays.items():
            after = self.written.get(key, before)
            if (after.size, after.dtype) != (before.size, before.dtype):
                raise Unsupported("a variable changes its size or type")
            delay.operands[1] = self.emitter.value(reshape(after, before.shape))
        return [delay for delay, _ in self._delays.values()]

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
