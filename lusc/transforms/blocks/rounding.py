"""On which signals a recurrence rounds about as little in spans as in single steps.

A sum is off by a share of its own size, and the filter carries that error to the outputs. For a
tone, each size follows from the frequency response, and so does the power of the error. Powers add
up over a signal's spectrum, so a ratio that holds at each frequency holds for offsets, ramps, noise
and any mix of them.

Single steps get the benefit of the doubt: only the output and the sums in a feedback loop are taken
to round, since any other may be an exact difference. Spans are charged for every term, and for the
rounding of their matrices, which is the same each time and so builds up.
"""

from typing import Any, NamedTuple

import numpy as np

from lusc.transforms.blocks.linear import LinearSystem, Matrix, Recurrence

_MOST_EXCESS = 5
"""Of the expected error over that of single steps. The rest, up to the promised 16, is for luck."""
_SHARES = (2**-10, 2**-7, 2**-5, 2**-4, 2**-3)
"""Of what a filter passes of white noise. Even the least is not zero: where nearly nothing passes,
single steps may settle on exact values, which no estimate of their rounding foresees."""
_ROUNDING = 0.2
"""The root mean square of one rounding error, in units of `eps` times the value."""
_NEAR_THE_ENDS = np.geomspace(1e-4, 0.1, 10)
_TONES = np.concatenate([np.linspace(0, np.pi, 49), _NEAR_THE_ENDS, np.pi - _NEAR_THE_ENDS])
"""In radians a cycle. The poles' own are added, and then more around the worst."""
_ZOOMS = 3
_WORST_TONES = 4
_BANDS = np.concatenate([np.linspace(0, np.pi, 9), np.geomspace(1e-3, 0.2, 6)])
_ALL = 1e100
"""More power than any filter is asked to pass."""
_DOUBLINGS = 18
"""An impulse is followed for 2 to this power of cycles."""
_MOST_ELEMENTS = 2**20
"""Of the matrices that are solved at once."""


def least_gains(
    recurrence: Recurrence, exact: LinearSystem, dtype: np.dtype[Any], slow: Matrix, by_band: bool
) -> Matrix | None:
    """How much of each input must reach each output for spans to be accurate. `None` if no share
    that noise would reach is enough.

    `exact` is the system over a span, before it is rounded to `dtype`. Of the `slow` states, its
    `a` gives only the change. With `by_band`, the errors are compared in each band of frequencies
    as well, which matters where a later filter may keep just one.
    """
    errors = _Errors(recurrence, exact, dtype, slow, by_band)
    poles = np.abs(np.angle(np.linalg.eigvals(errors.system.a)))
    tones = np.unique(np.concatenate([_TONES, poles]).round(9))
    powers = errors.powers(tones)
    for _ in range(_ZOOMS):
        worst = np.argsort((powers.in_spans / powers.in_steps).max(axis=(1, 2)))[-_WORST_TONES:]
        below, above = (tones.take(worst + side, mode="clip") for side in (-1, 1))
        closer = np.linspace(below, above, 8)[1:-1].ravel()
        tones, order = np.unique(np.concatenate([tones, closer]), return_index=True)
        both = zip(powers, errors.powers(closer), strict=True)
        powers = _Powers(*(np.concatenate(pair)[order] for pair in both))
    (of_noise,) = _gains(errors.system, _BANDS[:0])
    for share in _SHARES:
        if _is_accurate(powers, share**2 * of_noise[:, 0]):
            return share * np.sqrt(of_noise)
    return None


class _Powers(NamedTuple):
    """For a tone of power 1: by tone, band and output."""

    in_spans: Matrix
    in_steps: Matrix
    passed: Matrix
    """Of the output itself. It has one band."""


def _is_accurate(powers: _Powers, least_passed: Matrix) -> bool:
    """Whether it is so for each mix of tones of which at least so much power passes.

    A tone that falls short must come with one that makes up for it. That one's spare accuracy must
    then cover the first one's excess error.
    """
    excess = powers.in_spans - _MOST_EXCESS**2 * powers.in_steps
    surplus = powers.passed - least_passed
    rates = -excess / surplus
    needed = np.where(surplus < 0, rates, 0).max(axis=0, initial=0)
    spare = np.where(surplus < 0, np.inf, rates).min(axis=0)
    return bool((needed <= spare).all())


class _Errors:
    """Powers of errors, in units of one rounding.

    A weight says how much error a value of size 1 causes. Its axes are the band in which the error
    is measured (the first is all of them), the output, and the value.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        exact: LinearSystem,
        dtype: np.dtype[Any],
        slow: Matrix,
        by_band: bool,
    ) -> None:
        double = np.dtype(np.float64)
        self.system, self._sums, slips = (each.astype(double) for each in recurrence)
        states = len(exact.a)
        outputs = len(self.system.c)
        self._span = span = len(exact.c) // outputs
        unit = _ROUNDING * np.finfo(dtype).eps
        flaws = (
            (rounded - x) / unit for rounded, x in zip(exact.astype(dtype), exact, strict=True)
        )
        self._flaws = LinearSystem(*flaws).astype(double)
        spans = exact.astype(double)
        self._spans = spans._replace(a=spans.a + np.diag(slow))

        bands = _BANDS if by_band else _BANDS[:0]
        self._weights_of_sums = _gains(slips, bands) * _is_fed_back(self._sums, slips)
        into_states = LinearSystem(slips.a, np.eye(states), slips.c, np.zeros((outputs, states)))
        of_states = _gains(into_states, bands) / span
        of_terms, of_totals = _partial_sums(spans.a, spans.b, span)
        shown_terms, shown_totals = (
            each.reshape(outputs, span, -1).mean(axis=1)
            for each in _partial_sums(spans.c, spans.d, span)
        )
        self._weights_of_terms = of_states @ of_terms + shown_terms
        # Added last, a slow state rounds once, and the other partial sums stay small.
        self._weights_of_terms[..., :states] += of_states * np.where(slow, 1, of_totals.T)
        self._weights_of_outputs = shown_totals * np.eye(outputs)[None]

    def powers(self, tones: Matrix) -> _Powers:
        """With several inputs it gives only the ratio, for their worst mix, as if all passed."""
        states = _responses(self.system.a, self.system.b, tones)
        count = self.system.b.shape[1]
        inputs = np.broadcast_to(np.eye(count), (len(tones), count, count))
        outputs = self.system.c @ states + self.system.d

        in_steps = _power(self._weights_of_sums, self._sums.c @ states + self._sums.d)
        in_steps += _power(np.eye(len(self.system.c))[None], outputs)
        in_spans = _power(self._weights_of_terms, np.concatenate([states, inputs], axis=1))
        in_spans += _power(self._weights_of_outputs, outputs) + self._bias(tones, states)

        # Inputs may cancel in every sum of a step, which must then count as a huge ratio.
        size = np.trace(in_steps + in_spans, axis1=-2, axis2=-1)[..., None, None]
        in_steps += (1e-12 * size + np.finfo(float).tiny) * np.eye(count)
        if count == 1:
            passed = np.abs(outputs[:, None, :, 0]) ** 2
            return _Powers(np.abs(in_spans[..., 0, 0]), np.abs(in_steps[..., 0, 0]), passed)
        ratios = np.abs(np.trace(np.linalg.solve(in_steps, in_spans), axis1=-2, axis2=-1))
        return _Powers(ratios, np.ones_like(ratios), np.full_like(ratios[:, :1], _ALL))

    def _bias(self, tones: Matrix, states: Matrix) -> Matrix:
        """The power of the error that comes from the rounded matrices."""
        flaws = self._flaws
        span = self._span
        turns = np.exp(1j * np.outer(tones, range(span)))
        given = np.kron(np.eye(states.shape[2]), turns[:, :, None])
        drift = _responses(self._spans.a, flaws.a @ states + flaws.b @ given, tones * span)
        errors = self._spans.c @ drift + flaws.c @ states + flaws.d @ given
        means = np.kron(np.eye(len(self.system.c)), np.full(span, 1 / span))
        return _power(means[None], errors)


def _responses(a: Matrix, b: Matrix, tones: Matrix) -> Matrix:
    """The steady states of `state' = a state + b input`: by tone, state and input."""
    turns = np.exp(1j * tones)[:, None, None]
    driven = np.broadcast_to(b, (len(tones), *b.shape[-2:]))
    batches = 1 + len(tones) * a.size // _MOST_ELEMENTS
    pieces = zip(np.array_split(turns, batches), np.array_split(driven, batches), strict=True)
    return np.concatenate([np.linalg.solve(z * np.eye(len(a)) - a, x) for z, x in pieces])


def _gains(system: LinearSystem, bands: Matrix) -> Matrix:
    """By how much the power of white noise grows: by band, output and input."""
    a, b, c, d = system
    energy = c[:, :, None] * c[:, None, :]
    later = a
    for _ in range(_DOUBLINGS):
        energy = energy + later.T @ energy @ later
        later = later @ later
    overall = np.abs((b * (energy @ b)).sum(axis=1)) + d**2
    in_bands = np.abs(_responses(a.T, c.T, bands).swapaxes(1, 2) @ b + d) ** 2
    return np.concatenate([overall[None], in_bands])


def _is_fed_back(sums: LinearSystem, slips: LinearSystem) -> Matrix:
    """For each sum, whether it comes back to itself. Through a factor of zero it does not."""
    (states,) = _responses(slips.a, slips.b, np.ones(1))
    return np.abs((sums.c * states.T).sum(axis=1)) > 1e-9


def _partial_sums(of_states: Matrix, of_inputs: Matrix, span: int) -> tuple[Matrix, Matrix]:
    """How much each row rounds: for the power of each state and input, and for that of its total.

    Partial sums may wander like their terms, or grow steadily to the total. Both are charged.
    """
    count = np.count_nonzero(np.hstack([of_states, of_inputs]), axis=1)[:, None]
    streams = (of_inputs**2).reshape(len(of_inputs), -1, span).sum(axis=2)
    return np.hstack([of_states**2, streams]) * count / 2, count / 3


def _power(weights: Matrix, values: Matrix) -> Matrix:
    """Weighs values, given by tone, value and input. The result is a quadratic form in the inputs,
    for each tone, band and output."""
    squares = values.conj()[..., :, None] * values[..., None, :]
    return np.moveaxis(np.tensordot(weights, squares, axes=(2, 1)), 2, 0)
