"""Checks the rules of the IR. A broken one is a fault of the compiler, never of the program."""

from collections.abc import Iterable, Sequence

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.ops import Block, Branch, Compute, Load, Loop, Nest, Op, Output, Routine
from lusc.codegen.ir.primitives import COMPARISONS, COMPLEX_FUNCTIONS, Prim
from lusc.codegen.ir.values import BOOL, F32, IOTA, Shape, Value, View, is_half, is_integer

_CONVERSIONS = (Prim.CONVERT, Prim.UCONVERT, Prim.BITCAST)
_CONDITIONAL = {Prim.SELECT, Prim.GUARD, Prim.CHECK, *COMPLEX_FUNCTIONS}
"""Their first operand is a truth value."""


class MalformedCodeError(AssertionError):
    """The IR breaks one of its rules."""


def verify(code: NodeCode) -> None:
    """Checks each routine of a node."""
    for routine in code.routines.values():
        verify_routine(routine)
        _require(_fit(routine.state, code.cycle.state), "the routines share one state")


def verify_routine(routine: Routine) -> None:
    """Checks definitions, types, shapes and the bounds of views."""
    _Scopes().block(routine.body, [*routine.state, *routine.inputs])
    _require(_fit(routine.body.yields, routine.state), "a routine yields its new state")
    for op in routine.ops:
        _check(op)


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise MalformedCodeError(rule)


def _fit(sources: Sequence[Value], targets: Sequence[Value]) -> bool:
    """Whether each can be moved to its target. A placeholder stands for any size."""
    return len(sources) == len(targets) and all(
        source.dtype == target.dtype and (source.size == target.size or source.placeholder)
        for source, target in zip(sources, targets, strict=True)
    )


class _Scopes:
    """Follows which values are visible."""

    def __init__(self) -> None:
        self._visible: set[Value] = set()
        self._defined: set[Value] = set()

    def block(self, block: Block, arguments: Sequence[Value]) -> None:
        local = self._define(arguments)
        for op in block.ops:
            self._read(op.reads())
            for inner in op.blocks():
                self.block(inner, op.carried if isinstance(op, Loop) else ())
            self._visible.difference_update(self._define(op.scratch()))
            local += self._define(op.defines())
        self._read(block.yields)
        self._visible.difference_update(local)

    def _define(self, values: Sequence[Value]) -> list[Value]:
        for value in values:
            _require(value not in self._defined and value.data is None, "a value is defined once")
            self._defined.add(value)
        self._visible.update(values)
        return list(values)

    def _read(self, values: Iterable[Value]) -> None:
        for value in values:
            needs_none = value.data is not None or value is IOTA or not value.size
            _require(needs_none or value in self._visible, "a value is defined before it is read")


def _check(op: Op) -> None:
    match op:
        case Compute():
            _check_compute(op)
        case Load():
            _require(
                op.result.is_scalar and op.result.dtype == op.view.dtype, "a load is of one element"
            )
            _check_bounds(op.view)
        case Nest():
            _check_nest(op)
        case Contraction():
            _check_contraction(op)
        case Branch():
            _require(op.condition.dtype == BOOL, "a condition is a truth value")
            _require(
                all(_fit(arm.yields, op.results) for arm in op.blocks()),
                "an arm yields the results",
            )
        case Loop():
            columns = op.inits, op.body.yields, op.results
            _require(all(_fit(column, op.carried) for column in columns), "a loop keeps its types")
            _require(op.carried[0].dtype == BOOL, "a condition is a truth value")
        case Output():
            _require(_fit([op.value], [op.port]), "an output has its port's type")


def _check_compute(op: Compute) -> None:
    _require(len(op.operands) == op.kind.arity, f"{op.kind.spelling} has {op.kind.arity} operands")
    _require(all(x.is_scalar for x in (*op.operands, op.result)), "a primitive takes scalars")
    _require(not op.fault or op.kind in (Prim.GUARD, Prim.CHECK), "only a guard or a check faults")
    dtypes = [value.dtype for value in op.operands]
    if op.kind in _CONDITIONAL:
        _require(dtypes.pop(0) == BOOL, "a condition is a truth value")
    if op.kind is Prim.RESCALE_FLOAT:
        _require(dtypes.pop() == F32, "a scale is an f32")
    if op.kind in COMPARISONS:
        _require(op.result.dtype == BOOL, "a comparison gives a truth value")
    elif op.kind not in _CONVERSIONS:
        dtypes.append(op.result.dtype)
    _require(len(set(dtypes)) == 1, f"the types of {op.kind.spelling} agree")


def _check_bounds(view: View) -> None:
    """Checks a view's extent. A shift is checked at run time, and no placeholder is read."""
    if view.shift is None and view.base is not IOTA and view.size and not view.base.placeholder:
        low, high = view.extent
        _require(low >= 0 and high < view.base.size, "a view stays inside its base")


def _check_body(body: Sequence[Op], sizes: Shape) -> None:
    later = {value for op in body for value in op.defines()}
    for op in body:
        _require(isinstance(op, Compute | Load), "a body is scalar code")
        _require(later.isdisjoint(op.reads()), "a value is defined before it is read")
        _require(not isinstance(op, Load) or op.view.shape == sizes, "a view has its op's loops")
        later.difference_update(op.defines())
        _check(op)


def _check_nest(nest: Nest) -> None:
    _check_body(nest.body, nest.sizes)
    for write in nest.writes:
        _require(write.target.shape == nest.sizes, "a view has its op's loops")
        _require(write.target.dtype == write.value.dtype, "what is stored has its target's type")
        _require(
            bool(write.accumulator and write.start) == bool(nest.reduced),
            "only a reduction accumulates",
        )
        _check_bounds(write.target)
    _require(not nest.kept or _fit([nest.kept], nest.defines()), "a nest keeps one result's worth")


def _check_contraction(op: Contraction) -> None:
    epilogue = op.epilogue
    target = op.target
    _require(op.reduced, "a contraction sums")
    _require(target.is_injective, "a contraction stores each sum apart")
    _require(
        op.kernel or (target.footprint == target.base.size and not op.kept),
        "a contraction writes all of its result, until it has a kernel",
    )
    _require(target.dtype == epilogue.result.dtype, "what is stored has its target's type")
    _check_bounds(target)
    for factor in op.factors:
        _check_factor(factor, op)
    if op.pool:
        read = [value for value in op.pool.reads() if value.data is None]
        _require(op.kernel and read == [target.base], "a kernel's pool reads only its target")
        _check_nest(op.pool)
    _check_body(epilogue.body, op.sizes)
    known = {epilogue.total, *(part.result for part in epilogue.body)}
    read = [epilogue.result, *(value for part in epilogue.computes for value in part.operands)]
    _require(
        all(x in known or x.data is not None for x in read), "an epilogue loads all that it reads"
    )
    _require(not any(part.fault for part in epilogue.computes), "an epilogue cannot fault")
    for load in epilogue.loads:
        is_strided = load.view.base is not IOTA and load.view.shift not in known
        moves = any(load.view.strides[loop] for loop in op.reduced)
        _require(is_strided and not moves, "an epilogue's load is one element for each sum")


def _check_factor(factor: Factor, op: Contraction) -> None:
    total = op.epilogue.total.dtype
    extends = (
        is_integer(factor.dtype) and is_integer(total) and factor.dtype.itemsize < total.itemsize
    )
    is_weights = factor.source.is_static and factor.dtype.itemsize < total.itemsize
    widens = total == F32 and (is_weights or is_half(factor.dtype))
    _require(
        factor.dtype == total or extends or widens, "a factor has the sum's type, or extends to it"
    )
    _require(extends or not factor.zero_point, "only a narrow integer has a zero point")
    _check_bounds(factor.source)
    _require(
        len(factor.indices) == len(factor.padding) == len(factor.source.shape),
        "a factor indexes each axis",
    )
    for index, padding, size in zip(
        factor.indices, factor.padding, factor.source.shape, strict=True
    ):
        _require(index.base is IOTA and index.shape == op.sizes, "a view has its op's loops")
        low, high = index.extent
        _require(low >= 0 and high < size + sum(padding), "a factor stays inside its padding")
