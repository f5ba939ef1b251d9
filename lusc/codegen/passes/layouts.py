"""Lays a network's activations out with their channels last, where its kernels want them in lanes.

A layer stores its result so, and the nests that follow keep to that. What needs the order as it was
written, such as a port or a state, gets a transposing copy. A block's layers are moved all
together, or the stretch of them that gains most, and only if they gain more than those copies cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import NamedTuple

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Load, Nest, Op, Write
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import F32, IOTA, Value, View
from lusc.codegen.kernels import convolution
from lusc.codegen.kernels.convolution import ConvLayer
from lusc.codegen.options import Options
from lusc.codegen.passes import thin_layers
from lusc.codegen.passes.convolutions import dense_layer
from lusc.codegen.passes.copies import in_memory_order
from lusc.codegen.passes.turned_factors import TRANSPOSING
from lusc.codegen.targets import Target

# Costs, where a multiply-add of vectors is 1.
_UNALIGNED = 1.15
"""A multiply-add with pixels in its lanes, which loads them from anywhere."""
_UNCACHED = 1.5
"""The same, where each channel of the signal comes from beyond the nearest cache."""
_SCATTERING = 1.5
"""Storing one lane."""
_POOLING = 1.0
"""Reading an element for a pool whose windows lie along the lanes."""
_FINISHING = 4.0
"""Taking a vector of sums through scratch."""
_FETCHING = 3.0
"""Waiting for a vector of weights that serves few pixels."""
_LEAST_GAIN = 4000.0
"""Less does not make up for what a block saves on the rest of a cycle."""

_LONGEST_ACTIVATION = 16
"""In nests, with a bias and a batch norm."""
_WIDEST_POOL = 8
_SHARING_PIXELS = 16
"""A layer with so many does not wait for its weights."""
_CACHED_ELEMENTS = 2**13


@dataclass(frozen=True)
class _ChannelAxis:
    """Where a flat tensor has its channels: so many, so far apart."""

    count: int
    stride: int

    @staticmethod
    def of(view: View, loop: int) -> "_ChannelAxis | None":
        """The axis along which a loop moves, perhaps over a part of it. `None` if it is last."""
        stride = view.strides[loop]
        span = min((step for step in view.strides if step > stride), default=view.base.size)
        if stride <= 1 or span % stride or view.base.size % span or view.base is IOTA:
            return None
        return _ChannelAxis(span // stride, stride)

    def moved(self, view: View, base: Value) -> View | None:
        """The same elements in `base`, which has the channels last, if a view can reach them."""
        shape = base.size // (self.count * self.stride), self.count, self.stride
        axes = [axis for axis, size in enumerate(shape) if size > 1]
        placement = locate(view, View.of(view.base, shape).take_axes(axes))
        last = View(base, shape, (self.count * self.stride, 1, self.count))
        return placement and placement.moved(last.take_axes(axes), view.shape)

    def whole(self, base: Value) -> View:
        """All of a tensor as it was written, over loops that end with the channels."""
        span = self.count * self.stride
        return View(base, (base.size // span, self.stride, self.count), (span, 1, self.stride))


def choose_layouts(body: Block, options: Options) -> None:
    uses = Uses(body)
    for block in body.walk():
        block.ops, _ = _best_ops(block, uses, options)


def outweighs_blocks(body: Block, options: Options) -> bool:
    """Whether a cycle would gain more here than from sharing its weights with other cycles."""
    ops = (op for block in body.walk() for op in block.ops if isinstance(op, Contraction))
    layers = {op: convolution.read_layer(op, options.target) for op in ops}
    waiting = (op for op, layer in layers.items() if not layer or layer.pixels < _SHARING_PIXELS)
    fetched = sum(prod(op.sizes) for op in waiting) / options.target.lanes(F32.itemsize)
    _, gain = _best_ops(body, Uses(body), options)
    return gain > _FETCHING * fetched + _LEAST_GAIN


def _best_ops(block: Block, uses: Uses, options: Options) -> tuple[list[Op], float]:
    """A block's ops in the quicker layout, and what that gains."""
    found = (_candidate(op, uses, options) for op in block.ops if isinstance(op, Contraction))
    candidates = list(filter(None, found))
    stretch = _best_stretch(candidates)
    best = block.ops, 0.0
    for chosen in [candidates, stretch] if len(stretch) < len(candidates) else [candidates]:
        if any(each.layer.tap_loops for each in chosen):
            layers = {each.layer.op: each.layer for each in chosen}
            rewriter = _Relayout(block, uses, layers, options.target)
            gain = sum(each.gain for each in chosen) - TRANSPOSING * rewriter.transposed
            best = (rewriter.ops, gain) if gain > best[1] else best
    return best


class _Candidate(NamedTuple):
    """A layer, and what it would gain with its channels last."""

    layer: ConvLayer
    gain: float


def _candidate(op: Contraction, uses: Uses, options: Options) -> _Candidate | None:
    """The op as a layer, unless having its channels last loses more than copies round it would."""
    layer = dense_layer(op, options.target)
    if layer is None:
        return None
    gain = _cost_as_written(layer) - _cost_in_lanes(layer, options)
    if layer.out.strides[layer.channel_loop] != 1 and _is_pooled_along_rows(op, uses):
        gain += _POOLING * op.target.footprint
    copying = TRANSPOSING * (layer.signal.source.size + op.target.footprint)
    return _Candidate(layer, gain) if gain + copying >= 0 else None


def _best_stretch(candidates: list[_Candidate]) -> list[_Candidate]:
    """The layers in a row whose gains add up to most."""
    best = slice(0)
    most = total = 0.0
    start = 0
    for stop, each in enumerate(candidates, 1):
        total += each.gain
        if total < 0:
            start = stop
            total = 0.0
        elif total >= most:
            best = slice(start, stop)
            most = total
    return candidates[best]


def _is_pooled_along_rows(op: Contraction, uses: Uses) -> bool:
    """Whether its result goes, through an activation, to windows of a few neighbours."""
    values = {op.target.base}
    for _ in range(_LONGEST_ACTIVATION):
        nests = {x for value in values for x in uses.users[value] if isinstance(x, Nest)}
        if any(_pools_rows(nest) for nest in nests):
            return True
        values = {nest.writes[0].target.base for nest in nests if nest.is_elementwise}
    return False


def _pools_rows(nest: Nest) -> bool:
    short = [loop for loop in nest.reduced if nest.sizes[loop] <= _WIDEST_POOL]
    return any(load.view.strides[loop] == 1 for load in nest.loads for loop in short)


def _cost_in_lanes(layer: ConvLayer, options: Options) -> float:
    vectors = layer.pixels * layer.vectors
    if not layer.is_worth_batches:
        return vectors * layer.terms
    winograd = convolution.winograd_sums(layer) if options.fast_convolution else None
    return (winograd.cost if winograd else vectors * layer.terms) + vectors * _FINISHING


def _cost_as_written(layer: ConvLayer) -> float:
    """With a row of pixels in the lanes, or else the channels, which are then stored one by one."""
    signal = layer.signal
    in_channels = layer.pixels * layer.terms * layer.vectors
    if layer.out.strides[layer.channel_loop] == 1:
        return in_channels + layer.is_worth_batches * layer.pixels * layer.vectors * _FINISHING
    outputs = layer.pixels * layer.channels
    costs = [in_channels + outputs * (layer.terms if layer.is_depthwise else _SCATTERING)]
    each = _UNCACHED if signal.source.size > _CACHED_ELEMENTS else _UNALIGNED
    products = outputs * layer.terms * (each if layer.tap_loops else 1)
    row = 1
    for axis in reversed(layer.axes):
        if signal.view.strides[axis.loop] != row or (row > 1 and signal.is_padded):
            break
        row *= axis.size
        costs.append(products * ceil(row / layer.lanes) / row)
    return min(costs)


class _Relayout:
    """The ops of one block, anew. The block itself is left as it is."""

    def __init__(
        self, block: Block, uses: Uses, layers: dict[Contraction, ConvLayer], target: Target
    ) -> None:
        self.ops: list[Op] = []
        self.transposed = 0
        """How many elements are copied or read across their order."""
        self._block = block
        self._uses = uses
        self._axes: dict[Value, _ChannelAxis] = {}
        """Of the tensors that have a twin with the channels last."""
        self._twins: dict[Value, Value] = {}
        self._unwritten: set[Value] = set()
        """The tensors of which only the twin exists so far."""
        self._plan(layers)
        for op in block.ops:
            if isinstance(op, Nest):
                self._add_nest(op)
            elif isinstance(op, Contraction) and op in layers:
                self._add_layer(layers[op])
            elif isinstance(op, Contraction) and (thin := self._reading_twin(op, target)):
                self.ops.append(thin)
            else:
                self._restore(*_read_within(op))
                self.ops.append(op)
        self._restore(*block.yields)

    def _plan(self, layers: dict[Contraction, ConvLayer]) -> None:
        """Chooses the results that are made with their channels last."""
        for op in self._block.ops:
            if isinstance(op, Contraction) and op in layers:
                self._move([op.target], _ChannelAxis.of(op.target, layers[op].channel_loop))
            elif isinstance(op, Nest) and (chain := self._chain(op)):
                kept = chain[-1].kept
                axis = self._axes[kept] if kept else self._inherited(op)
                self._move([nest.writes[0].target for nest in chain], axis)

    def _chain(self, nest: Nest) -> list[Nest] | None:
        """A nest, and those before it that filled the same tensor, back to any that has moved."""
        chain = [nest]
        while (kept := chain[-1].kept) and kept not in self._axes:
            maker = self._uses.makers.get(kept)
            if not isinstance(maker, Nest) or self._uses.homes[maker] is not self._block:
                return None
            chain.append(maker)
        sizes = {value.size for each in chain for value in (*each.defines(), each.kept) if value}
        return chain if len(sizes) == 1 and all(len(x.writes) == 1 for x in chain) else None

    def _inherited(self, nest: Nest) -> _ChannelAxis | None:
        """The axis of the result that runs along the channels of something that it reads."""
        for load in nest.loads:
            view = self._in_twin(load.view)
            if view and 1 in view.strides:
                return _ChannelAxis.of(nest.writes[0].target, view.strides.index(1))
        return None

    def _move(self, targets: list[View], axis: _ChannelAxis | None) -> None:
        # A fill, as under padding, is the same in any order.
        if axis and all(axis.moved(x, x.base) or self._is_fill(x.base) for x in targets):
            for target in targets:
                self._axes[target.base] = axis
                self._twins[target.base] = replace(target.base)
                self._unwritten.add(target.base)

    def _is_fill(self, value: Value) -> bool:
        maker = self._uses.elementwise_maker(value)
        return maker is not None and not maker.loads

    def _in_twin(self, view: View) -> View | None:
        axis = self._axes.get(view.base)
        return axis and axis.moved(view, self._twins[view.base])

    def _read(self, view: View) -> View:
        if moved := self._in_twin(view):
            return moved
        self._restore(view.base)
        return view

    def _written(self, view: View) -> View:
        if view.base not in self._unwritten:
            return view
        return self._in_twin(view) or replace(view, base=self._twins[view.base])

    def _add_nest(self, nest: Nest) -> None:
        body = [Load(self._read(x.view), x.result) if isinstance(x, Load) else x for x in nest.body]
        writes = [replace(write, target=self._written(write.target)) for write in nest.writes]
        result = nest.writes[0].target.base
        kept = nest.kept
        if kept and result in self._unwritten:
            kept = self._twins[kept]
        elif kept:
            self._restore(kept)
        new = Nest(body, writes, kept)
        if result in self._unwritten:
            strides = writes[0].target.strides
            order = sorted(range(len(strides)), key=lambda loop: -abs(strides[loop]))
            new = new.with_views(lambda views: [view.take_axes(order) for view in views])
        self.transposed += _crossings(new) - _crossings(nest)
        self.ops.append(new)

    def _add_layer(self, layer: ConvLayer) -> None:
        op = layer.op
        source = layer.signal.source
        if source.base not in self._axes and layer.input_loop not in layer.tap_loops:
            self._transpose_signal(layer)
        signal = in_memory_order(replace(layer.signal, source=self._read(source)))
        factors: list[Factor] = [signal if x is layer.signal else x for x in op.factors]
        self.ops.append(Contraction(factors[0], factors[1], op.epilogue, self._written(op.target)))

    def _reading_twin(self, op: Contraction, target: Target) -> Contraction | None:
        """A thin layer that reads the twin of its signal, if that beats pixels in its lanes."""
        signal = thin_layers.signal_of(op, target)
        source = signal and self._in_twin(signal.source)
        if signal is None or source is None:
            return None
        moved = replace(signal, source=source)
        in_pixels = prod(op.sizes) * _UNALIGNED / target.lanes(F32.itemsize)
        if thin_layers.cost_in_runs(op, moved, target) > in_pixels + TRANSPOSING * source.size:
            return None
        lhs, rhs = (in_memory_order(moved) if x is signal else x for x in op.factors)
        return replace(op, lhs=lhs, rhs=rhs)

    def _transpose_signal(self, layer: ConvLayer) -> None:
        """Makes a twin of what a layer reads, unless there are too few channels to fill lanes."""
        signal = layer.signal
        source = signal.source
        along = [n for n, index in enumerate(signal.indices) if index.strides[layer.input_loop]]
        axis = _ChannelAxis.of(source, along[0]) if len(along) == 1 else None
        if axis is None or 2 * axis.count < layer.lanes or source.base.size > 2 * source.size:
            return
        if axis.moved(source, source.base):
            like = layer.out.base
            twin = Value(source.dtype, source.base.size, like.depth, origin=like.origin)
            self._twins[source.base] = twin
            self._axes[source.base] = axis
            written = axis.whole(source.base)
            self._copy(written, View.of(twin, written.shape))

    def _restore(self, *values: Value) -> None:
        """Makes tensors in the order in which they were written, where they are not yet."""
        for value in values:
            if value in self._unwritten:
                self._unwritten.remove(value)
                written = self._axes[value].whole(value)
                twin = View.of(self._twins[value], written.shape)
                self._copy(twin.take_axes([0, 2, 1]), written.take_axes([0, 2, 1]))

    def _copy(self, source: View, target: View) -> None:
        element = Value(source.dtype, bounds=source.base.bounds)
        self.ops.append(Nest([Load(source, element)], [Write(target, element)]))
        self.transposed += source.size


def _crossings(nest: Nest) -> int:
    """How many elements a nest reads in another order than it writes them."""
    target = nest.writes[0].target
    if 1 not in target.strides or nest.reduced:
        return 0
    loop = target.strides.index(1)
    return sum(target.size for load in nest.loads if abs(load.view.strides[loop]) > 1)


def _read_within(op: Op) -> Iterator[Value]:
    yield from op.reads()
    for block in (inner for outer in op.blocks() for inner in outer.walk()):
        yield from block.yields
        for inner in block.ops:
            yield from inner.reads()
