"""A nest as C loops. The last, partial vector runs the same code, so it gives the same bits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from lusc.codegen import c
from lusc.codegen.emit.schedule import Schedule, are_paired, dependences, row_passes
from lusc.codegen.ir.ops import Compute, Load, Nest, ScalarOp, Write
from lusc.codegen.ir.patterns import IDENTITIES, combiner_of
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import I8, I16, IOTA, Value, View
from lusc.codegen.writing import scalars
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

Statements = list[c.Statement]

_UNROLLED_TURNS = 4
_ACCUMULATORS = 4
"""Enough independent sums to hide the latency of an addition."""


@dataclass(frozen=True)
class _Point:
    """A place in the loops, and what has been computed there."""

    values: dict[Value, c.Expr]
    counters: dict[int, c.Term] = field(default_factory=dict)
    lanes: int = 0
    """How many lanes are in use, inside the vector loop."""

    def at(self, loop: int, counter: c.Term, lanes: int = 0) -> "_Point":
        return _Point(dict(self.values), {**self.counters, loop: counter}, lanes or self.lanes)


class Loops:
    """Writes the loops of one nest.

    `pointers` leads to each view's first element; `captured` names the outer scalars.
    """

    def __init__(
        self,
        unit: Unit,
        nest: Nest,
        schedule: Schedule | None,
        pointers: Mapping[View, c.Expr],
        captured: Mapping[Value, c.Expr],
    ) -> None:
        self._unit = unit
        self._nest = nest
        self._schedule = schedule
        self._pointers = pointers
        self._captured = captured
        self._varying = schedule.varying if schedule else frozenset[Value]()
        self._changes = dependences(nest)
        self._numbers = count()
        vector_loop = schedule.loop if schedule else None
        order = sorted(range(len(nest.sizes)), key=lambda loop: loop == vector_loop)
        self._parallel = [loop for loop in order if loop not in nest.reduced]
        self._reduced = [loop for loop in order if loop in nest.reduced]
        self._is_horizontal = vector_loop in self._reduced

    @property
    def _vectors(self) -> Vectors:
        assert self._schedule is not None
        return self._schedule.vectors

    def statements(self) -> Statements:
        if self._schedule:
            self._unit.include("vector.h")
        return self._descend(_Point(dict(self._captured)), self._parallel, self._produce)

    def _descend(
        self, point: _Point, loops: Sequence[int], innermost: Callable[[_Point], Statements]
    ) -> Statements:
        """Computes each value in the outermost loop that allows it."""
        statements = self._compute(point)
        if not loops:
            return statements + innermost(point)
        loop = loops[0]
        size = self._nest.sizes[loops[0]]
        name = f"i{loops[0]}"

        def inside(counter: c.Term, lanes: int = 0) -> Statements:
            return self._descend(point.at(loop, counter, lanes), loops[1:], innermost)

        if self._schedule is None or loop != self._schedule.loop:
            if loop == (self._reduced or self._parallel)[-1] and self._should_unroll(size):
                statements.append(c.Line(f"#pragma GCC unroll {_UNROLLED_TURNS}"))
            return [*statements, self._counted(loop, name, inside(c.Name(name)))]
        lanes = self._vectors.lanes
        whole = size - size % lanes
        if whole > lanes:
            statements.append(c.For(name, 0, whole, inside(c.Name(name), lanes), lanes))
        elif whole:
            statements += inside(0, lanes)
        return statements + (inside(whole, size - whole) if whole < size else [])

    def _counted(self, loop: int, name: str, body: Statements) -> c.For:
        size = self._nest.sizes[loop]
        passes = row_passes(self._nest, self._schedule, loop) if self._schedule else 1
        if passes == 1:
            return c.For(name, 0, size, body)
        first = f"{name}_first"
        return c.For(first, 0, passes, [c.For(name, c.Name(first), size, body, passes)])

    def _should_unroll(self, size: int) -> bool:
        """Whether the innermost loop would spend much of its time on counting its turns."""
        body = self._nest.body
        is_short = sum(isinstance(op, Load) or op.kind is not Prim.CONVERT for op in body) <= 3
        is_narrow = any(load.view.dtype in (I8, I16) for load in self._nest.loads)
        is_scalar = self._unit.target.has_dsp and self._schedule is None
        return is_scalar and is_short and is_narrow and size >= 4 * _UNROLLED_TURNS

    def _declare(self, statements: Statements, type: str, value: c.Expr) -> c.Expr:
        name = f"t{next(self._numbers)}"
        statements.append(c.Declare(type, name, value))
        return c.Name(name)

    def _type(self, value: Value) -> str:
        is_vector = value in self._varying
        return self._vectors.type(value.dtype) if is_vector else c.storage_type(value.dtype)

    def _scalar(self, point: _Point, value: Value) -> c.Expr:
        return point.values[value] if value.data is None else scalars.constant(value)

    def _vector(self, point: _Point, value: Value) -> c.Expr:
        x = self._scalar(point, value)
        return x if value in self._varying else self._vectors.splat(x, value.dtype)

    def _compute(self, point: _Point) -> Statements:
        statements: Statements = []
        for op in self._nest.body:
            if op.result in point.values or not self._changes[op.result] <= point.counters.keys():
                continue
            if isinstance(op, Compute) and op.fault:
                failed = c.Unary("!", self._scalar(point, op.operands[0]))
                statements.append(c.If(failed, [c.Return(op.fault)]))
            if isinstance(op, Compute) and op.kind is Prim.CHECK:
                point.values[op.result] = c.Name("true")
            else:
                value = self._expression(point, op)
                point.values[op.result] = self._declare(statements, self._type(op.result), value)
        return statements

    def _expression(self, point: _Point, op: ScalarOp) -> c.Expr:
        if isinstance(op, Load):
            return self._load(point, op)
        if op.result in self._varying:
            return self._vectors.expression(op, [self._vector(point, x) for x in op.operands])
        return scalars.expression(self._unit, op, [self._scalar(point, x) for x in op.operands])

    def _index(self, point: _Point, view: View) -> c.Term:
        terms = [point.counters[loop] * step for loop, step in enumerate(view.strides) if step]
        if view.shift in self._changes and view.shift not in self._varying:
            terms.append(self._scalar(point, view.shift))
        return sum(sorted(terms, key=lambda term: isinstance(term, int)))

    def _load(self, point: _Point, op: Load) -> c.Expr:
        view = op.view
        index = self._index(point, op.view)
        stride = view.strides[self._schedule.loop] if self._schedule else 0
        if view.base is IOTA:
            first = self._position(point, view)
            if not stride:
                return first
            steps = self._vectors.counting(stride)
            lanes = (
                c.Cast(self._vectors.unsigned, x)
                for x in (self._vectors.splat(first, view.dtype), steps)
            )
            return c.Cast(self._vectors.mask, c.Binary("+", *lanes))
        if view.shift in self._varying:
            shifts = point.values[view.shift]
            places = [shifts[lane] + lane * stride for lane in range(point.lanes)]
            return self._vectors.gather(self._pointers[view] + index, view.dtype, places)
        if not stride:
            return self._pointers[view][index]
        return self._vectors.load(self._pointers[view] + index, view.dtype, stride, point.lanes)

    def _position(self, point: _Point, view: View) -> c.Expr:
        """The element of a view of `IOTA`, computed in 64 bits, which a counter may not have."""
        pairs = [(point.counters[loop], step) for loop, step in enumerate(view.strides) if step]
        terms = [c.Cast("int64_t", counter) * step for counter, step in pairs]
        return sum(terms[1:], terms[0]) + view.offset

    def _produce(self, point: _Point) -> Statements:
        """Computes and stores the results for one point of the parallel loops."""
        writes = self._nest.writes
        read = self._vector if self._schedule and not self._is_horizontal else self._scalar
        if not self._reduced:
            return self._checked_store(point, [read(point, write.value) for write in writes])
        starts = [read(point, write.start) for write in writes if write.start]
        statements: Statements = []
        if self._is_horizontal:
            totals = self._reduce_across_lanes(point, starts, statements)
        else:
            totals = self._accumulators(starts, statements)
            entered = self._with_accumulators(point, totals)
            statements += self._descend(entered, self._reduced, self._accumulate)
        return statements + self._checked_store(point, totals)

    def _checked_store(self, point: _Point, results: Sequence[c.Expr]) -> Statements:
        """Stores the results or, if a subnormal has been flushed, works them out in scalars."""
        if self._schedule is None or not self._schedule.may_flush(self._nest):
            return self._store(point, results)
        statements: Statements = []
        ready: dict[str, str] = {}
        for write, result in zip(self._nest.writes, results, strict=True):
            dtype = write.value.dtype
            type = c.storage_type(dtype) if self._is_horizontal else self._vectors.type(dtype)
            name = c.expression(self._declare(statements, type, result))
            ready[name] = "r" if self._is_horizontal else "w"
        stores = self._store(point, [c.Name(name) for name in ready])
        again = self._in_scalars(point, self._schedule.loop)
        # In an outer loop, a compiler may keep a flushed vector from one turn for the next.
        if self._parallel == [self._schedule.loop]:
            again.append(c.Do(c.call("lus_forget_flushes")))
        return [
            *statements,
            # One at a time, since there may be more of them than registers.
            *(c.Asm([""], {}, {name: kind}, []) for name, kind in ready.items()),
            c.If(c.call("lus_has_flushed"), again, stores),
        ]

    def _in_scalars(self, point: _Point, vector_loop: int) -> Statements:
        """Computes and stores the same results anew, without vectors."""
        plain = Loops(self._unit, self._nest, None, self._pointers, self._captured)
        start = _Point(dict(self._captured), point.counters)
        if self._is_horizontal:
            return plain._descend(start, (), plain._produce)
        lane = start.at(vector_loop, c.Name("lane") + point.counters[vector_loop])
        return [c.For("lane", 0, point.lanes, plain._descend(lane, (), plain._produce))]

    def _accumulators(self, starts: Sequence[c.Expr], statements: Statements) -> list[c.Expr]:
        pairs = zip(self._nest.writes, starts, strict=True)
        return [
            self._declare(statements, self._type(w.accumulator or w.value), x) for w, x in pairs
        ]

    def _with_accumulators(self, point: _Point, variables: Sequence[c.Expr]) -> _Point:
        accumulators = [write.accumulator for write in self._nest.writes if write.accumulator]
        return replace(
            point, values={**point.values, **dict(zip(accumulators, variables, strict=True))}
        )

    def _accumulate(self, point: _Point) -> Statements:
        statements: Statements = []
        updates: Statements = []
        for write in self._nest.writes:
            assert write.accumulator is not None
            old = point.values[write.accumulator]
            new = (self._vector if self._schedule else self._scalar)(point, write.value)
            if self._is_horizontal and point.lanes < self._vectors.lanes:
                used = self._vectors.compare("<", self._vectors.counting(1), point.lanes)
                new = self._vectors.select(write.value.dtype, used, new, old)
            if write.value not in (op.result for op in self._nest.body):
                new = self._declare(statements, self._type(write.accumulator), new)
            updates.append(c.Assign(old, new))
        return statements + updates

    def _reduce_across_lanes(
        self, point: _Point, starts: Sequence[c.Expr], statements: Statements
    ) -> list[c.Expr]:
        vectors = self._vectors
        writes = self._nest.writes
        loop = self._reduced[-1]
        size = self._nest.sizes[loop]
        lanes = vectors.lanes
        combiners = [self._combiner(write) for write in writes]
        firsts = [
            vectors.splat(_identity(op) or start, op.result.dtype)
            for op, start in zip(combiners, starts, strict=True)
        ]
        copies = (
            _ACCUMULATORS if len(self._nest.body) <= 16 and size >= 2 * _ACCUMULATORS * lanes else 1
        )
        banks = [self._accumulators(firsts, statements) for _ in range(copies)]

        def sweep(outer: _Point) -> Statements:
            def turn(bank: int, counter: c.Term, used: int) -> Statements:
                inner = self._with_accumulators(outer, banks[bank]).at(loop, counter, used)
                return self._descend(inner, (), self._accumulate)

            step = copies * lanes
            name = f"i{loop}"
            whole = size - size % step
            body = [s for n in range(copies) for s in turn(n, c.Name(name) + n * lanes, lanes)]
            rest = enumerate(range(whole, size, lanes))
            tail = [s for n, start in rest for s in turn(n, start, min(lanes, size - start))]
            return [c.For(name, 0, whole, body, step), *tail] if whole else tail

        statements += self._descend(point, self._reduced[:-1], sweep)
        columns = zip(combiners, starts, zip(*banks, strict=True), strict=True)
        return [self._total(op, start, list(parts), statements) for op, start, parts in columns]

    def _combiner(self, write: Write) -> Compute:
        total = Value(write.value.dtype)
        kind = combiner_of(self._nest, write)
        assert kind is not None
        return Compute(kind, (total, total), total)

    def _total(self, op: Compute, start: c.Expr, parts: list[c.Expr], out: Statements) -> c.Expr:
        vectors = self._vectors
        dtype = op.result.dtype

        def combine(x: c.Expr, y: c.Expr) -> c.Expr:
            return self._declare(out, vectors.type(dtype), vectors.expression(op, (x, y)))

        while len(parts) > 1:
            parts = [*parts[2:], combine(*parts[:2])]
        (total,) = parts
        half = vectors.lanes // 2
        if op.kind is Prim.ADD and dtype.kind == "f":
            lane = c.call(f"{vectors.type(dtype)}_sum", total)
        else:
            while half:
                upper = vectors.shuffle(total, total, range(half, 2 * half))
                total = combine(total, self._declare(out, vectors.type(dtype), upper))
                half = half // 2
            lane = c.Cast(c.storage_type(dtype), total[0])
        return scalars.expression(self._unit, op, (start, lane))

    def _store(self, point: _Point, results: Sequence[c.Expr]) -> Statements:
        targets = [write.target for write in self._nest.writes]
        places = [(self._pointers[target], self._index(point, target)) for target in targets]
        if self._schedule is None or self._is_horizontal:
            return [c.Assign(p[index], x) for (p, index), x in zip(places, results, strict=True)]
        vectors = self._vectors
        loop = self._schedule.loop
        pointers = [pointer + index for pointer, index in places]
        if are_paired(self._nest.writes, loop, vectors.width):
            return vectors.store_pairs(
                pointers[0], results[0], results[1], targets[0].dtype, point.lanes
            )
        return [
            statement
            for target, pointer, x in zip(targets, pointers, results, strict=True)
            for statement in vectors.store(
                pointer, x, target.dtype, target.strides[loop], point.lanes
            )
        ]


def _identity(op: Compute) -> c.Expr | None:
    """The start of a partial reduction.

    An idempotent primitive needs none: its start may be taken in any number of times.
    """
    return c.literal(IDENTITIES[op.kind], op.result.dtype) if op.kind in IDENTITIES else None
