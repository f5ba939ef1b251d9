"""RNN, GRU and LSTM. The input's part of every gate is one product over the whole sequence."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import matmul
from lusc.arrays.layout import (
    chunks,
    move_axis,
    pad_axis,
    reshape,
    row,
    split,
    stack,
    transpose,
)
from lusc.arrays.loops import Tensors, scan
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, full
from lusc.importers.onnx.ops import activations as f
from lusc.importers.onnx.registry import Flag, rule

Direction = Literal["forward", "reverse", "bidirectional"]
Floats = Sequence[float]
Activation = Callable[[Tensor], Tensor]


def _affine(x: Tensor, *, alpha: float = 1.0, beta: float = 0.0) -> Tensor:
    return a.add(a.multiply(x, alpha), beta)


def _scaled_tanh(x: Tensor, *, alpha: float = 1.0, beta: float = 1.0) -> Tensor:
    return a.multiply(a.tanh(a.multiply(x, beta)), alpha)


_ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    "relu": f.relu,
    "tanh": a.tanh,
    "sigmoid": f.sigmoid,
    "affine": _affine,
    "leakyrelu": f.leaky_relu,
    "thresholdedrelu": f.thresholded_relu,
    "scaledtanh": _scaled_tanh,
    "hardsigmoid": f.hard_sigmoid,
    "elu": f.elu,
    "softsign": f.softsign,
    "softplus": f.softplus,
}


def _activations(names: Sequence[str], alphas: Floats, betas: Floats) -> Iterator[Activation]:
    """Makes the named activations. Each takes the next alpha and beta, if it has a use for one."""
    supplies = {"alpha": list(alphas), "beta": list(betas)}
    for name in names:
        if (function := _ACTIVATIONS.get(name.lower())) is None:
            raise Unsupported(f"the activation {name} is not supported")
        takes = inspect.signature(function).parameters
        yield partial(
            function, **{k: left.pop(0) for k, left in supplies.items() if k in takes and left}
        )


class Weights(NamedTuple):
    """The weights and activations of one direction of a recurrent layer."""

    recurrent: Tensor
    late_bias: Tensor | None
    """What cannot be added before the step."""
    activations: Sequence[Activation]
    clip: float | None
    direction: int

    def activate(self, position: int, x: Tensor) -> Tensor:
        bounded = x if self.clip is None else a.clamp(x, -self.clip, self.clip)
        return self.activations[position](bounded)


Cell = Callable[[Weights, Tensor, Tensors], Tensors]
"""From the input's part of the gates and the states, to the new states. The first is the output."""


class RecurrenceOptions(NamedTuple):
    """The attributes that all three ops have."""

    activation_alpha: Floats = ()
    activation_beta: Floats = ()
    activations: Sequence[str] = ()
    clip: float | None = None
    direction: Direction = "forward"
    hidden_size: int = 0
    layout: Flag = 0

    @property
    def ways(self) -> list[bool]:
        """Tells for each direction whether it runs backwards."""
        return {"forward": [False], "reverse": [True]}.get(self.direction, [False, True])

    def functions(self, defaults: Sequence[str], direction: int) -> list[Activation]:
        names = self.activations or [*defaults] * len(self.ways)
        each = len(defaults)
        require(len(names) >= each * len(self.ways), "it has too few activations")
        every = list(_activations(names, self.activation_alpha, self.activation_beta))
        return every[direction * each :]

    def batch_second(self, x: Tensor) -> Tensor:
        return move_axis(x, 1, 0) if self.layout else x


@dataclass(frozen=True)
class Layer:
    cell: Cell
    gates: int
    default_activations: Sequence[str]
    late_gates: int = 0
    """How many of the last gates add their recurrent bias inside the cell."""

    def run(
        self,
        x: Tensor,
        w: Tensor,
        r: Tensor,
        bias: Tensor | None,
        lengths: Tensor | None,
        starts: Sequence[Tensor | None],
        options: RecurrenceOptions,
    ) -> tuple[Tensor, ...]:
        x = options.batch_second(x)
        ways = len(options.ways)
        (_, batch, width) = x.shape
        hidden = options.hidden_size or r.shape[-1]
        rows = self.gates * hidden
        w = _given(w, [ways, rows, width], x)
        r = _given(r, [ways, rows, hidden], x)
        bias = _given(bias, [ways, 2 * rows], x)
        states = [_given(s and options.batch_second(s), [ways, batch, hidden], x) for s in starts]

        passes: list[Tensors] = []
        for n, backwards in enumerate(options.ways):
            early, late = self._biases(row(bias, n), hidden)
            functions = options.functions(self.default_activations, n)
            cell = partial(self.cell, Weights(row(r, n), late, functions, options.clip, n))
            driven = a.add(matmul(x, row(w, n), transposed=True), early)
            passes.append(_pass(cell, driven, [row(s, n) for s in states], lengths, backwards))
        outputs, *lasts = zip(*passes, strict=True)
        y = transpose(stack(outputs, 1), [2, 0, 1, 3] if options.layout else range(4))
        return y, *(stack(last, options.layout) for last in lasts)

    def _biases(self, bias: Tensor, hidden: int) -> tuple[Tensor, Tensor | None]:
        of_input, recurrent = chunks(bias, 2)
        if not self.late_gates:
            return a.add(of_input, recurrent), None
        late = self.late_gates * hidden
        early, rest = split(recurrent, [recurrent.size - late, late], 0)
        return a.add(of_input, pad_axis(early, 0, 0, late)), rest


def _given(operand: Tensor | None, shape: list[int], like: Tensor) -> Tensor:
    """Checks the shape of an optional operand, which is zeros if it was left out."""
    operand = operand or full(shape, 0, like.dtype)
    require(list(operand.shape) == shape, f"an input is {list(operand.shape)}, not {shape}")
    return operand


def _pass(
    cell: Callable[[Tensor, Tensors], Tensors],
    driven: Tensor,
    states: Tensors,
    lengths: Tensor | None,
    backwards: bool,
) -> Tensors:
    """The outputs over time, then the last states."""
    time, batch, _ = driven.shape
    if lengths and lengths.array is not None and np.all(lengths.array == time):
        lengths = None

    def step(before: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        after = cell(rows[0], before)
        if lengths is None:
            return after, after[:1]
        held = [a.where(rows[1], new, old) for new, old in zip(after, before, strict=True)]
        return held, [a.where(rows[1], after[0], 0)]

    if lengths is None:
        states, [outputs] = scan(step, states, [driven], backwards)
        return [outputs, *states]
    lengths = reshape(lengths, [batch, 1])
    is_live = a.compare("lt", a.astype(a.iota([time, 1, 1], 0), lengths.dtype), lengths)
    states, [outputs] = scan(step, states, [driven, is_live], backwards)
    return [outputs, *(a.where(a.compare("gt", lengths, 0), state, 0) for state in states)]


def _fed_back(driven: Tensor, h: Tensor, recurrent: Tensor) -> Tensor:
    return a.add(driven, matmul(h, recurrent, transposed=True))


@rule("RNN", widens=True, shares=RecurrenceOptions)
def rnn(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, ...]:
    def cell(weights: Weights, driven: Tensor, states: Tensors) -> Tensors:
        return [weights.activate(0, _fed_back(driven, states[0], weights.recurrent))]

    return Layer(cell, 1, ["Tanh"]).run(x, w, r, bias, lengths, [h], RecurrenceOptions(**options))


@rule("GRU", widens=True, shares=RecurrenceOptions)
def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    *,
    linear_before_reset: int = 0,
    **options: Any,
) -> tuple[Tensor, ...]:
    def cell(weights: Weights, driven: Tensor, states: Tensors) -> Tensors:
        [h] = states
        sizes = [2 * h.shape[1], h.shape[1]]
        gates, candidate = split(driven, sizes, 1)
        if weights.late_bias is not None:
            of_gates, echo = split(matmul(h, weights.recurrent, transposed=True), sizes, 1)
            update, reset = chunks(weights.activate(0, a.add(gates, of_gates)), 2)
            candidate = a.add(candidate, a.multiply(reset, a.add(echo, weights.late_bias)))
        else:
            for_gates, for_candidate = split(weights.recurrent, sizes, 0)
            update, reset = chunks(weights.activate(0, _fed_back(gates, h, for_gates)), 2)
            candidate = _fed_back(candidate, a.multiply(reset, h), for_candidate)
        fresh = a.multiply(a.subtract(1, update), weights.activate(1, candidate))
        return [a.add(fresh, a.multiply(update, h))]

    layer = Layer(cell, 3, ["Sigmoid", "Tanh"], late_gates=1 if linear_before_reset else 0)
    return layer.run(x, w, r, bias, lengths, [h], RecurrenceOptions(**options))


@rule("LSTM", widens=True, shares=RecurrenceOptions)
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    input_forget: Flag = 0,
    **options: Any,
) -> tuple[Tensor, ...]:
    layer = lstm_layer(peepholes, input_forget)
    return layer.run(x, w, r, bias, lengths, [h, c], RecurrenceOptions(**options))


def lstm_layer(
    peepholes: Tensor | None, input_forget: int, feedback: Activation = lambda h: h
) -> Layer:
    def cell(weights: Weights, driven: Tensor, states: Tensors) -> Tensors:
        h, c = states
        sums = chunks(_fed_back(driven, feedback(h), weights.recurrent), 4)

        def gate(position: int, memory: Tensor) -> Tensor:
            if peepholes is None:
                return weights.activate(0, sums[position])
            peephole = chunks(row(peepholes, weights.direction), 3)[position]
            return weights.activate(0, a.add(sums[position], a.multiply(peephole, memory)))

        write = gate(0, c)
        keep = a.subtract(1, write) if input_forget else gate(2, c)
        c = a.add(a.multiply(keep, c), a.multiply(write, weights.activate(1, sums[3])))
        return [a.multiply(gate(1, c), weights.activations[2](c)), c]

    return Layer(cell, 4, ["Sigmoid", "Tanh", "Tanh"])
