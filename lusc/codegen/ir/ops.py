"""The few ops that all upstream ops become."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lus.base.cases import Case
from lusc.codegen.generated import External
from lusc.codegen.ir.choice import KernelChoice
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import IOTA, Shape, Value, View, collapse, is_integer


class CarrierName(NamedTuple):
    """What the report of work calls a subclock's carrier."""

    depth: int
    """How many instances down the node that gives this name is."""
    text: str
    case: Case[Value] | None = None
    """For an integer carrier: its value, and the case that the branch's first block is on."""
    case_text: str = ""
    """That case, where its source does not spell it as the carrier and a number."""


class Op:
    """A step of a routine. Each value has one op that defines it, ahead of those that read it."""

    __slots__ = ()

    def reads(self) -> Iterable[Value]:
        """What the op itself reads; its blocks are apart."""
        raise NotImplementedError

    def defines(self) -> Sequence[Value]:
        raise NotImplementedError

    def blocks(self) -> Sequence[Block]:
        return ()

    def scratch(self) -> Sequence[Value]:
        """The arrays that it needs only while it runs."""
        return ()

    def updated(self) -> Value | None:
        """The value that its first result starts out as, ideally in the same memory."""
        return None


@dataclass(eq=False, slots=True)
class Block:
    """Ops in order, and the values that they hand to the op or the routine around them."""

    ops: list[Op] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Block]:
        """This block and those inside it."""
        pending = [self]
        while pending:
            block = pending.pop()
            yield block
            pending += [inner for op in block.ops for inner in op.blocks()]


def viewed(view: View) -> list[Value]:
    """The values that reading through a view reads."""
    return [view.base] if view.shift is None else [view.base, view.shift]


@dataclass(eq=False, slots=True)
class Compute(Op):
    """A scalar primitive. A guard or a check that fails stops the run with the number `fault`."""

    kind: Prim
    operands: tuple[Value, ...]
    result: Value
    fault: int = 0
    is_unflushed: bool = False
    """Whether it must give a subnormal result even while the processor flushes those."""

    @property
    def is_extension(self) -> bool:
        """Whether it sign-extends an integer."""
        narrow = self.operands[0].dtype
        wide = self.result.dtype
        is_wider = is_integer(narrow) and is_integer(wide) and narrow.itemsize < wide.itemsize
        return self.kind is Prim.CONVERT and is_wider

    def reads(self) -> Iterable[Value]:
        return self.operands

    def defines(self) -> Sequence[Value]:
        return (self.result,)


@dataclass(eq=False, slots=True)
class Load(Op):
    """One element. The view has an axis for each loop of the enclosing nest, if there is one."""

    view: View
    result: Value

    def reads(self) -> Iterable[Value]:
        return viewed(self.view)

    def defines(self) -> Sequence[Value]:
        return (self.result,)


ScalarOp = Compute | Load


@dataclass(frozen=True, slots=True)
class Write:
    """Stores `value`. The loops along which `target` does not move are a reduction.

    There `accumulator` is `start` at first, then the `value` before; the last one is stored.
    """

    target: View
    value: Value
    accumulator: Value | None = None
    start: Value | None = None

    def reads(self) -> list[Value]:
        return [v for v in (self.value, self.start, self.target.shift) if v is not None]


@dataclass(eq=False, slots=True)
class Nest(Op):
    """Loops around straight scalar code: every elementwise op, reduction and copy.

    All its writes reduce the same loops, and no two reach the same element.
    """

    body: list[ScalarOp]
    writes: list[Write]
    kept: Value | None = None
    """What a lone result holds where the writes do not reach."""

    @property
    def sizes(self) -> Shape:
        return self.writes[0].target.shape

    @property
    def reduced(self) -> list[int]:
        strides = self.writes[0].target.strides
        return [loop for loop, size in enumerate(self.sizes) if size > 1 and not strides[loop]]

    @property
    def is_elementwise(self) -> bool:
        """Whether it writes all of one tensor, in order, with no reduction and no check."""
        target = self.writes[0].target
        if len(self.writes) > 1 or self.kept or target.base.is_scalar or not target.is_whole:
            return False
        return not any(isinstance(op, Compute) and op.fault for op in self.body)

    @property
    def loads(self) -> list[Load]:
        return [op for op in self.body if isinstance(op, Load)]

    def is_strided(self, load: Load) -> bool:
        """Whether a load of its body reads memory at fixed strides, as a gather does not."""
        is_gather = any(op.result is load.view.shift for op in self.body)
        return load.view.base is not IOTA and not is_gather

    def reads(self) -> Iterable[Value]:
        inner = {op.result for op in self.body} | {write.accumulator for write in self.writes}
        used = [value for part in (*self.body, *self.writes) for value in part.reads()]
        return dict.fromkeys(v for v in (*used, self.kept) if v is not None and v not in inner)

    def defines(self) -> Sequence[Value]:
        return list(dict.fromkeys(write.target.base for write in self.writes))

    def updated(self) -> Value | None:
        return self.kept

    def with_views(self, change: Callable[[list[View]], list[View]]) -> Nest:
        """The same nest over other loops."""
        targets = [write.target for write in self.writes]
        views = iter(change(targets + [load.view for load in self.loads]))
        writes = [replace(write, target=next(views)) for write in self.writes]
        body = [Load(next(views), op.result) if isinstance(op, Load) else op for op in self.body]
        return Nest(body, writes, self.kept)

    def simplified(self) -> Nest:
        """The same nest in the fewest loops: those written, in memory order, then those reduced."""
        strides = self.writes[0].target.strides
        order = sorted(range(len(strides)), key=lambda loop: -abs(strides[loop]))
        return self.with_views(lambda views: collapse([view.take_axes(order) for view in views]))


@dataclass(eq=False, slots=True)
class Branch(Op):
    """Runs one of two blocks. Its results are what that block yields."""

    condition: Value
    then: Block
    otherwise: Block
    results: list[Value]
    carrier: CarrierName | None = None
    """Where it guards a subclock."""
    is_either: bool = False
    """Whether both blocks yield the same, up to rounding."""

    def reads(self) -> Iterable[Value]:
        return (self.condition,)

    def defines(self) -> Sequence[Value]:
        return self.results

    def blocks(self) -> Sequence[Block]:
        return self.then, self.otherwise


@dataclass(eq=False, slots=True)
class Loop(Op):
    """Runs while the first of `carried` is true. They start as `inits` and end as `results`."""

    inits: list[Value]
    carried: list[Value]
    body: Block
    results: list[Value]
    trips: int | None = None
    """Where it is static."""
    kernel: KernelChoice | None = None

    def reads(self) -> Iterable[Value]:
        return self.inits

    def defines(self) -> Sequence[Value]:
        return self.results

    def blocks(self) -> Sequence[Block]:
        return (self.body,)


@dataclass(eq=False, slots=True)
class ExternalCall(Op):
    """Calls a user's routine. Operands are contiguous; a node's state is the first result."""

    external: External
    operands: list[View]
    results: list[Value]
    kept: Value | None = None
    """A node's state before the call."""

    def reads(self) -> Iterable[Value]:
        used = [value for operand in self.operands for value in viewed(operand)]
        return used if self.kept is None else [*used, self.kept]

    def defines(self) -> Sequence[Value]:
        return self.results

    def updated(self) -> Value | None:
        return self.kept


@dataclass(eq=False, slots=True)
class Slide(Op):
    """Moves the first `length` elements down by one, and puts `newest` last.

    The values are padded to whole vectors, so each load can be served from one earlier store.
    """

    kept: Value
    length: int
    newest: Value
    result: Value

    def reads(self) -> Iterable[Value]:
        return self.kept, self.newest

    def defines(self) -> Sequence[Value]:
        return (self.result,)

    def updated(self) -> Value | None:
        return self.kept


@dataclass(eq=False, slots=True)
class Fft(Op):
    """`rfft` or `irfft` of contiguous rows, scaled as NumPy's. On `i16`, it is `fixed_rfft`.

    A real row has `length` elements, and a complex one `length // 2 + 1` pairs of parts.
    """

    inverse: bool
    rows: int
    length: int
    source: View
    result: Value
    kernel: KernelChoice | None = None

    def reads(self) -> Iterable[Value]:
        return viewed(self.source)

    def defines(self) -> Sequence[Value]:
        return (self.result,)

    def scratch(self) -> Sequence[Value]:
        return self.kernel.scratch if self.kernel else ()


@dataclass(eq=False, slots=True)
class Output(Op):
    """Hands a value to the caller, through the pointer that `port` stands for."""

    port: Value
    value: Value
    count: Value | None = None
    """How many of its first elements to write, if not all."""

    def reads(self) -> Iterable[Value]:
        return (self.value, self.count) if self.count else (self.value,)

    def defines(self) -> Sequence[Value]:
        return ()


@dataclass(eq=False, slots=True)
class Flush(Op):
    """From here on, the processor flushes subnormal results to zero, or no longer does."""

    is_on: bool

    def reads(self) -> Iterable[Value]:
        return ()

    def defines(self) -> Sequence[Value]:
        return ()


@dataclass(eq=False, slots=True)
class Pin(Op):
    """Keeps the C compiler from moving a scalar's making, or its later uses, past a `Flush`."""

    value: Value

    def reads(self) -> Iterable[Value]:
        return (self.value,)

    def defines(self) -> Sequence[Value]:
        return ()


@dataclass(eq=False)
class Routine:
    """A reset, a cycle or a block of cycles. The body yields the new state."""

    state: list[Value]
    inputs: list[Value]
    outputs: list[Value]
    """One for each output port, and after it one for its presence if it is on a subclock.

    A block may have its tally last: see `tags.BLOCK`.
    """
    body: Block

    @property
    def ops(self) -> list[Op]:
        """All its ops, those inside branches and loops too."""
        return [op for block in self.body.walk() for op in block.ops]

    @property
    def can_fault(self) -> bool:
        ops = self.ops
        ops += [inner for op in ops if isinstance(op, Nest) for inner in op.body]
        return any(isinstance(op, Compute) and op.fault for op in ops)
