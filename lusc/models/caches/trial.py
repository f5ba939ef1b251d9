"""Runs a model with a shorter past, and with that past padded as the node will pad it.

The two differ if the model takes its positions from the length of its past, or attends to what its
mask hides. Either would make the node wrong until its cache is full.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, Region, SSAValue

from lus.analysis.symbols import postorder
from lus.arrays import Array, dtype_of
from lus.base.cloning import module_of
from lus.base.regions import inputs_of
from lus.base.types import is_data, shape_of
from lus.diagnostics import Code, Error, error
from lus.ops import FbyOp, YieldOp
from lusc.arrays.layout import replaced
from lusc.importers.model import Model
from lusc.importers.origin import CacheRecord
from lusc.numerics import Evaluator
from lusc.transforms.moves import FoldTransposes

Shapes = Mapping[str, Sequence[int]]

_TOLERANCE = 2e-4
_NARROW_TOLERANCE = 4e-2
"""As shares of an output's largest element. In 16 bits or fewer, a sum's order flips roundings."""


def require_empties_unseen(
    model: Model, cache: CacheRecord, read: Callable[[Shapes], Model]
) -> None:
    """Refuses a model whose results depend on how many empty positions precede its past."""
    outputs = _outputs(model)
    tolerance = _NARROW_TOLERANCE if _rounds_coarsely(model) else _TOLERANCE
    for filled in sorted({0, cache.kept // 2}):
        inputs = _inputs(model, cache, filled)
        padded = _results(model, inputs, outputs)
        trimmed = cache.trimmed(inputs, filled)
        try:
            shorter = read({name: value.shape for name, value in trimmed.items()})
        except Error:  # It takes only one length, so the empty positions' content is all to vary.
            noisy = _inputs(model, cache, filled, empty=3.0)
            expected = _results(model, noisy, outputs)
        else:
            expected = _results(shorter, trimmed, _outputs(shorter))
        axes = {pair.output: pair.axis for pair in cache.pairs}
        for (name, _), ours, theirs in zip(model.outputs, padded, expected, strict=True):
            if name in axes:
                theirs = theirs.take(range(-filled - cache.new, 0), axes[name])
            if not _agree(ours, theirs, tolerance):
                raise _refusal(name, cache, filled)


def evaluated(
    model: Model, given: Mapping[SSAValue, Array], wanted: Sequence[SSAValue]
) -> list[Array]:
    """Computes values of a model's block from others. A delay gives its first value."""

    def sources(op: Operation) -> Sequence[SSAValue]:
        return [op.init] if isinstance(op, FbyOp) else inputs_of(op)

    def makers(values: Sequence[SSAValue]) -> list[Operation]:
        return [x.op for x in values if isinstance(x, OpResult) and x not in given]

    ops = list(postorder(makers(wanted), lambda op: makers(sources(op))))
    readers = Counter([*wanted, *(value for op in ops for value in sources(op))])
    evaluator = Evaluator(module_of(model.functions))
    values = dict(given)
    for op in ops:
        arrays = [values[value] for value in sources(op)]
        results = arrays if isinstance(op, FbyOp) else evaluator.prepare(op)(arrays)
        values.update(zip(op.results, results, strict=True))
        for value in sources(op):  # Widened weights would add up to more than the model.
            readers[value] -= 1
            if not readers[value]:
                del values[value]
    return [np.asarray(values[value]) for value in wanted]


def _outputs(model: Model) -> list[SSAValue]:
    """Folds transposes first, since the interpreter would copy a tied embedding for its head."""
    holder = ModuleOp(Region(model.block))
    model.block.add_op(end := YieldOp(*(value for _, value in model.outputs)))
    FoldTransposes().transform(holder)
    model.outputs = list(zip((name for name, _ in model.outputs), end.operands, strict=True))
    model.block.erase_op(end)
    holder.body.detach_block(model.block)
    return [value for _, value in model.outputs]


def _results(model: Model, inputs: Mapping[str, Array], wanted: list[SSAValue]) -> list[Array]:
    try:
        return evaluated(model, {value: inputs[name] for name, value in model.inputs}, wanted)
    except Error as problem:
        message = f"a step with the cache partly filled fails: {problem.diagnostics[0].message}"
        help = "check that the model takes as many positions as --shape gives the cache"
        raise error(Code.INPUT, message, help=help) from None


def _inputs(model: Model, cache: CacheRecord, filled: int, empty: float = 0) -> dict[str, Array]:
    """Makes up what the node would give the model once `filled` positions have passed."""
    random = np.random.default_rng(0)
    inputs: dict[str, Array] = {}
    for name, value in model.inputs:
        dtype = dtype_of(value.type)
        shape = shape_of(value.type)
        is_whole = dtype.kind in "biu"
        numbers = 1 if is_whole else 0.25 + random.standard_normal(shape, np.float32) / 2
        inputs[name] = np.broadcast_to(numbers, shape).astype(dtype)
    for pair in cache.pairs:
        sizes = replaced(shape_of(pair.type), pair.axis, cache.kept - filled)
        inputs[pair.input][tuple(map(slice, sizes))] = empty
    return inputs | cache.fed_values(filled)


def _rounds_coarsely(model: Model) -> bool:
    made = (op for op in model.block.walk() if op.name != "arith.constant")
    types = {dtype_of(type) for op in made for type in op.result_types if is_data(type)}
    return any(dtype.itemsize <= 2 and dtype.kind != "b" for dtype in types)


def _agree(padded: Array, expected: Array, tolerance: float) -> bool:
    """Compares two results. An axis of positions is longer in the first, whose end counts."""
    if padded.ndim != expected.ndim or any(map(int.__lt__, padded.shape, expected.shape)):
        return False
    ends = (slice(a - b, None) for a, b in zip(padded.shape, expected.shape, strict=True))
    ours = padded[tuple(ends)].astype(np.complex128)
    theirs = expected.astype(np.complex128)
    # Logits that a model forbids are huge, and must not hide the others' errors.
    scale = np.abs(theirs[np.abs(theirs) < 1e4]).max(initial=0)
    return np.allclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)


def _refusal(output: str, cache: CacheRecord, filled: int) -> Error:
    message = (
        f"the node would be wrong until its cache is full: with {filled} of {cache.kept} "
        f"positions filled, the empty ones change the output `{output}`"
    )
    help = (
        f"the model must hide each position where `{cache.fed[0][0]}` is 0, and must not count "
        "from the length of its past: export it with an input for --cache-position"
    )
    return error(Code.UNSUPPORTED, message, help=help)
