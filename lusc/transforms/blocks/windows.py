"""How a window is read, which decides what a block does with it."""

from dataclasses import dataclass, field
from fractions import Fraction
from math import prod

from xdsl.ir import Block, Operation, SSAValue

from clocks.recorded import is_static
from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.builder import Builder
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp, FbyOp, WhenOp, WindowOp
from lusc.transforms.blocks.batching import Batcher, Unbatchable
from lusc.transforms.blocks.dataflow import BlockFlow
from lusc.transforms.blocks.lines import hop_of, tapped_rows
from lusc.transforms.blocks.long_filters import partitioned_call
from lusc.transforms.blocks.rows import count_of
from lusc.transforms.blocks.sliding import is_view, keeps_sliding
from lusc.transforms.blocks.tempo import MOST_PHASES

_SHORT_WINDOW = 4
"""In hops. Spelling out such a window for each cycle costs no more than shifting it."""
_WIDEST_DILATION = 64
_IN_PLACE = {"dot": {"spec"}, "conv": {"layout", "strides", "kernel_dilation"}}
"""The attributes with which a contraction makes no copy of its operands."""


@dataclass
class Readers:
    """The ops that read one window."""

    views: list[SSAValue]
    """The window in each of its shapes, parts, rates and types. A block copies none to make it."""
    spelled_out: set[SSAValue] = field(default_factory=set)
    """The views that some op needs a copy of, for each tick."""
    is_cheap: bool = True
    """Whether those copies are all short, or seldom made."""
    taps: dict[Operation, range] = field(default_factory=dict)
    """If the window is only a delay line: each reader, and the few rows that it takes."""


def is_long(op: Operation) -> bool:
    return isinstance(op, WindowOp) and count_of(op.result) > _SHORT_WINDOW * hop_of(op)


def readers_of(window: WindowOp, flow: BlockFlow) -> Readers:
    tempo = flow.tempo
    readers = Readers([window.result], taps=_taps(window, flow))
    pushed = tempo.rows(tempo.of_op(window)) * prod(shape_of(window.value.type))
    for view in readers.views:
        for user in flow.users.get(view, ()):
            if _is_view_of(view, user, flow):
                readers.views.append(user.results[0])
            elif not _applies_taps(user, flow) and not partitioned_call(user):
                readers.spelled_out.add(view)
    for view in readers.spelled_out:
        copied = tempo.rows(tempo.of_value(view)) * prod(shape_of(view.type))
        readers.is_cheap &= Fraction(copied, max(pushed, 1)) <= _SHORT_WINDOW
    return readers


def delays_window(op: Operation, flow: BlockFlow) -> bool:
    """Whether it is a delay of a long window, and so holds what that window holds."""
    if not isinstance(op, FbyOp) or not isinstance(window := op.value.owner, WindowOp):
        return False
    is_alike = is_static(op.init) and set(op.resets) == set(window.resets)
    return is_alike and is_long(window) and flow.is_on_known_clocks(op)


def _is_view_of(view: SSAValue, user: Operation, flow: BlockFlow) -> bool:
    if isinstance(user, WhenOp):
        return user.value is view and flow.tempo.is_known(flow.tempo.of_value(user.result))
    return is_view(user) or keeps_sliding(user) or delays_window(user, flow)


def _taps(window: WindowOp, flow: BlockFlow) -> dict[Operation, range]:
    users = flow.users.get(window.result, ())
    taps = {user: rows for user in users if (rows := tapped_rows(user)) is not None}
    # A filter that has the older rows' spectra needs only the newest.
    length = count_of(window.result)
    taps |= {user: range(length - 1, length) for user in users if partitioned_call(user)}
    is_sparse = 2 * sum(map(len, taps.values())) <= length
    return taps if is_long(window) and len(taps) == len(users) and is_sparse else {}


def _applies_taps(op: Operation, flow: BlockFlow) -> bool:
    """Whether it is a contraction with weights that reads its one stream where it lies."""
    if isinstance(op, CompositeOp):
        allowed = _IN_PLACE.get(op.composite.data)
        is_in_place = allowed is not None and allowed.issuperset(op.options.data)
        is_in_place = is_in_place and not _skips_most_rows(op)
    else:
        is_in_place = op.name.startswith("linalg.")
    streams = sum(not is_static(x) and not flow.tempo.table.has(x) for x in op.operands)
    return is_in_place and streams == 1 and bool(try_batching(op, flow))


def _skips_most_rows(op: CompositeOp) -> bool:
    """Whether it is so dilated that a block would copy far more of a window than it reads."""
    if "kernel_dilation" not in op.options.data:
        return False
    use = op.use
    axes = read_convolution(use).geometry.axes.values()
    return any(axis.kernel_dilation > _WIDEST_DILATION for axis in axes)


def try_batching(op: Operation, flow: BlockFlow) -> int | None:
    """How many weights the op reads, or `None` if it has no batched form."""
    batcher = Batcher(Builder(Block()), 2)
    for value in inputs_of(op):
        if is_static(value):
            batcher.shared[value] = Block(arg_types=[value.type]).args[0]
        else:
            batcher.stacked[value] = Block(arg_types=[batcher.stacked_type(value.type)]).args[0]
    # With more phases, a block would copy each window, and share no weights to make up for it.
    if flow.tempo.phases(flow.tempo.of_op(op)) <= MOST_PHASES:
        batcher.tabled.update(filter(flow.tempo.table.has, op.operands))
    try:
        batcher.add(op)
    except Unbatchable:
        return None
    return batcher.weight_reads
