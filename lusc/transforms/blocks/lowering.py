"""Writes a plan as a function over the node's own state."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from math import gcd, prod

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, UnitAttr, i1, i32
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from clocks.recorded import is_static, static_cone
from lus.analysis.symbols import symbols_of
from lus.base import tags
from lus.base.names import UniqueNames
from lus.base.regions import inputs_of
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder, Values, function
from lus.ops import DelayOp, FbyOp, StatefulOp, WindowOp
from lus.upstream.attributes import integer
from lusc.transforms.blocks import lines, ports, state_space, windows
from lusc.transforms.blocks.dataflow import BlockFlow
from lusc.transforms.blocks.long_filters import PartitionedCall, partitioned_call
from lusc.transforms.blocks.outlining import outline
from lusc.transforms.blocks.partitions import Memory, Taps
from lusc.transforms.blocks.rows import count_of, picked, put_row, row, rows, stacked_type
from lusc.transforms.blocks.sliding import Sliding
from lusc.transforms.blocks.stages import BlockPlan, BlockStage, Kind
from lusc.transforms.blocks.streams import BlockStreams
from scheduler.cycle import state_types
from scheduler.outlining import advance_window
from scheduler.step_functions import step_name


class BlockStep:
    """Builds the function for a plan, a stage at a time. `tags.BLOCK` says what it gives."""

    def __init__(self, module: ModuleOp, flow: BlockFlow, plan: BlockPlan) -> None:
        self._module = module
        self._flow = flow
        self._plan = plan
        self._node = node = flow.node
        self._tempo = tempo = flow.tempo
        self._names = UniqueNames(*symbols_of(module))
        self._helpers: list[Operation] = []
        self._streams = BlockStreams(Builder(Block(), node.location), tempo)
        self._states: dict[Operation, Values] = {
            op: [self._argument(type) for type in state_types(op)] for op in flow.stateful
        }
        self._before = dict(self._states)
        self._long_filters = list(filter(None, map(partitioned_call, flow.ops)))
        self._given = [self._argument(self._port_type(value)) for value in node.inputs]
        self._sampled = [x for x in (*node.inputs, *node.outputs) if tempo.of_value(x).depth]

    @property
    def _b(self) -> Builder:
        return self._streams.b

    def _argument(self, type: Attribute) -> SSAValue:
        return self._b.block.insert_arg(type, len(self._b.block.args))

    def _port_type(self, value: SSAValue) -> Attribute:
        return stacked_type(self._tempo.rows(self._tempo.of_value(value)), value.type)

    def add(self) -> None:
        """Adds the function to the module. Nothing is added if it raises `NoBlock`."""
        node = self._node
        b = self._b
        read = [value for op in (*self._flow.ops, node.terminator) for value in inputs_of(op)]
        self._streams.batcher.share(static_cone(filter(is_static, read)))
        for value in filter(self._tempo.table.has, self._flow.users):
            self._streams.tabulate(value)
        on_time = list(self._counters_at_the_start())
        conditions = [*on_time, *self._other_conditions()]
        results = self._only_if(conditions, self._from_the_start, partial(self._wait, on_time))
        has_tally = conditions or self._plan.resets or self._sampled
        b.return_(*(results if has_tally else results[:-1]))

        name = self._names.take(f"{node.sym_name.data}.block")
        tagged = {tags.BLOCK_CYCLES: integer(self._tempo.cycles)}
        made = function(name, b.block.arg_types, b.block, attributes=tagged, location=node.location)
        self._module.body.block.add_ops([*self._helpers, made])
        node.attributes[tags.BLOCK] = SymbolRefAttr(name)

    def _counters_at_the_start(self) -> Iterable[SSAValue]:
        b = self._b
        for counter, start in self._tempo.table.start.items():
            (state,) = self._states[counter]
            yield b.compare("eq", state, b.constant(start.item(), state.type))

    def _other_conditions(self) -> Iterable[SSAValue]:
        """What else must hold of the state where a block starts."""
        b = self._b
        for call in self._long_filters:
            yield self._kept_by(call.is_fresh)
            yield b.compare("eq", self._kept_by(call.memory.phase), b.zero(i32))
        for stage in self._plan.stages:
            op = stage.ops[0]
            if stage.kind is Kind.BATCHED and windows.delays_window(op, self._flow):
                assert isinstance(op, FbyOp) and isinstance(op.value.owner, WindowOp)
                differs = b.compare("ne", *self._states[op], *self._states[op.value.owner])
                yield b.not_(ports.any_of(b, b.reshape(differs, [prod(shape_of(differs.type))])))

    def _wait(self, on_time: Values, b: Builder) -> Values:
        """Declines until the clocks' period starts, and from there until a long filter's does.

        After a restore or a reset the two may never start together. The filter then starts anew.
        """
        one = b.constant(1, i32)
        skipped = one
        states = dict(self._before)
        is_on_time = reduce(partial(b.apply, "arith.andi"), on_time, b.constant(True, i1))
        for call in self._long_filters:
            mask = b.constant(call.sizes.period - 1, i32)
            left = b.apply("arith.andi", b.neg(self._kept_by(call.memory.phase)), mask)
            skipped = b.select(is_on_time, b.maximum(skipped, left), one)
            starts_anew = b.apply("arith.andi", is_on_time, self._is_astray(b, call))
            assert isinstance(call.is_fresh, OpResult)
            (is_fresh,) = states[call.is_fresh.op]
            states[call.is_fresh.op] = [b.apply("arith.andi", is_fresh, b.not_(starts_anew))]
        return self._declined(b, skipped, states)

    def _is_astray(self, b: Builder, call: PartitionedCall) -> SSAValue:
        """Whether a filter's periods miss those of the clocks, or of the longest on its clock."""
        clock = self._tempo.of_op(call.window)
        others = (each for each in self._long_filters if self._tempo.of_op(each.window) is clock)
        longest = max(others, key=lambda each: each.sizes.period)
        phase, leading = (self._kept_by(each.memory.phase) for each in (call, longest))
        stride = gcd(call.sizes.period, self._tempo.phases(clock))
        offset = b.apply("arith.andi", phase, b.constant(stride - 1, i32))
        is_due = b.compare("eq", leading, b.zero(i32))
        return b.compare("ne", b.select(is_due, phase, offset), b.zero(i32))

    def _only_if(
        self, conditions: Values, then: Callable[[], Values], otherwise: Callable[[Builder], Values]
    ) -> Values:
        """The function's results, by whether all conditions hold."""
        if not conditions:
            return then()
        outer = self._b
        batcher = self._streams.batcher

        def taken(b: Builder) -> Values:
            batcher.b = b
            return then()

        holds = reduce(partial(outer.apply, "arith.andi"), conditions)
        results = outer.if_(holds, taken, otherwise)
        batcher.b = outer
        return results

    def _declined(self, b: Builder, skipped: SSAValue, kept: dict[Operation, Values]) -> Values:
        """The results that leave some cycles to steps."""
        outputs = self._node.outputs
        types = [self._port_type(value) for value in outputs]
        types += [tensor([self._tempo.cycles], i1) for x in outputs if x in self._sampled]
        tally = [skipped, *[b.zero(i32)] * len(self._sampled)]
        states = (state for each in kept.values() for state in each)
        return [*states, *map(b.empty, types), b.from_elements(tally)]

    def _from_the_start(self) -> Values:
        tempo = self._tempo
        inputs = zip(self._node.inputs, self._given, strict=True)
        for value, given in sorted(inputs, key=lambda each: tempo.of_value(each[0]).depth):
            clock = tempo.of_value(value)
            if not tempo.is_known(clock):
                present = self._streams.presence(clock, tempo.frame(clock))
                given = ports.unpacked(self._b, given, present)
            self._streams[value] = given
        self._run(self._plan.stages[: self._plan.ahead])
        quiet = [self._b.not_(self._fires(reset)) for reset in self._plan.resets]
        whole = self._b.constant(tempo.cycles, i32)
        return self._only_if(
            quiet, self._to_the_end, lambda b: self._declined(b, whole, self._before)
        )

    def _fires(self, reset: SSAValue) -> SSAValue:
        clock = self._tempo.of_value(reset)
        present = self._streams.presence(clock, self._tempo.frame(clock))
        return ports.any_of(self._b, self._b.apply("arith.andi", present, self._own(reset)))

    def _own(self, value: SSAValue) -> SSAValue:
        return self._streams.on(self._tempo.of_value(value), value)

    def _to_the_end(self) -> Values:
        b = self._b
        tempo = self._tempo
        self._run(self._plan.stages[self._plan.ahead :])
        for stage in self._plan.stages:
            if stage.kind is Kind.LINE and isinstance(op := stage.ops[0], DelayOp | WindowOp):
                self._write_line(op)
        present = {x: self._streams.presence(tempo.of_value(x), tempo.base) for x in self._sampled}
        outputs = self._node.outputs
        return [
            *(state for states in self._states.values() for state in states),
            *map(self._output, outputs),
            *(present[value] for value in outputs if value in present),
            b.from_elements([b.zero(i32), *(ports.ticks_in(b, present[x]) for x in self._sampled)]),
        ]

    def _output(self, value: SSAValue) -> SSAValue:
        clock = self._tempo.of_value(value)
        if self._tempo.is_known(clock):
            return self._own(value)
        present = self._streams.presence(clock, self._tempo.frame(clock))
        return ports.packed(self._b, self._own(value), present)

    def _run(self, stages: Sequence[BlockStage]) -> None:
        for stage in stages:
            op = stage.ops[0]
            self._b.location = op.location
            if stage.kind in (Kind.STEPPED, Kind.FILTER):
                self._loop(stage)
            elif stage.kind is Kind.HELD:
                self._hold(stage.ops)
            elif stage.kind is Kind.PARTITIONED:
                self._convolve(stage.ops[-1])
            elif stage.kind is Kind.KEPT:
                (self._streams.batcher.shared[op.results[0]],) = self._states[op]
            elif stage.kind is Kind.LINE:
                self._read_line(op)
            elif isinstance(op, FbyOp):
                self._delay(op)
            elif isinstance(op, WindowOp):
                self._window(op)
            else:
                self._streams.add(op)

    def _operand(self, op: FbyOp | WindowOp | DelayOp) -> SSAValue:
        """What an op takes in over the block. For a window, that is rows of its own."""
        newest = self._streams.on(self._tempo.of_op(op), op.value)
        if not isinstance(op, WindowOp):
            return newest
        _, *shape = shape_of(op.result.type)
        return self._b.reshape(newest, (count_of(newest) * lines.hop_of(op), *shape))

    def _delay(self, op: FbyOp) -> None:
        b = self._b
        window = self._streams.batcher.stacked.get(op.value)
        if windows.delays_window(op, self._flow) and isinstance(window, Sliding):
            assert isinstance(op.value.owner, WindowOp)
            starts = [start - lines.hop_of(op.value.owner) for start in window.starts]
            self._streams[op.result] = Sliding.of(window.history, starts, window.shape)
            self._states[op] = self._states[op.value.owner]
            return
        (state,) = self._states[op]
        newest = self._operand(op)
        ticks = count_of(newest)
        result = b.reshape(state, (1, *shape_of(state.type)))
        if ticks > 1:
            result = b.concat([result, rows(b, newest, 0, ticks - 1)])
        for reset in op.resets:
            fires = b.broadcast(self._own(reset), shape_of(result.type), axes=[0])
            result = b.select(fires, self._streams.on(self._tempo.of_op(op), op.init), result)
        self._streams[op.result] = result
        self._states[op] = [row(b, newest, ticks - 1, state.type)]

    def _hold(self, ops: Sequence[Operation]) -> None:
        b = self._b
        held = self._flow.held_by(ops)
        assert held is not None
        delay, merge = held
        (state,) = self._states[delay]
        outer = self._tempo.of_op(merge)
        inner = outer.on(merge.cases[0])
        first = b.reshape(state, (1, *shape_of(state.type)))
        values = b.concat([first, self._streams.on(inner, merge.if_true)])
        latest = [n + 1 for n in self._tempo.latest(inner, outer)]
        self._streams[merge.result] = picked(b, values, latest)
        self._states[delay] = [row(b, values, latest[-1], state.type)]

    def _window(self, op: WindowOp) -> None:
        b = self._b
        (state,) = self._states[op]
        length = count_of(state)
        hop = lines.hop_of(op)
        newest = self._operand(op)
        # The oldest rows are of use only to a delay of the window.
        users = self._flow.users.get(op.result, ())
        is_delayed = any(windows.delays_window(x, self._flow) for x in users)
        kept = length if is_delayed or self._plan.keeps_windows_whole else length - hop
        history = b.concat([rows(b, state, length - kept, kept), newest]) if kept else newest
        starts = range(kept + hop - length, count_of(history) - length + 1, hop)
        self._streams[op.result] = Sliding.of(history, starts, shape_of(state.type))
        self._states[op] = [rows(b, history, starts[-1], length)]

    def _read_line(self, op: Operation) -> None:
        b = self._b
        ticks = self._tempo.rows(self._tempo.of_op(op))
        if isinstance(op, DelayOp):
            ring, newest = self._before[op]
            result = lines.read_ring(b, ring, newest, min(ticks, op.ticks))
            if op.ticks < ticks:
                result = b.concat([result, rows(b, self._operand(op), 0, ticks - op.ticks)])
            self._streams[op.result] = result
        elif not isinstance(op, WindowOp):
            window = op.operands[0].owner
            tapped = lines.tapped_rows(op)
            assert isinstance(window, WindowOp) and tapped is not None
            new = self._operand(window) if lines.lag_of(window, tapped) < ticks else None
            history = lines.tapped_history(
                b, window, self._kept_by(window.result), tapped, ticks, new
            )
            self._streams[op.results[0]] = history.through(op)

    def _write_line(self, op: DelayOp | WindowOp) -> None:
        b = self._b
        b.location = op.location
        state, *position = self._before[op]
        newest = self._operand(op)
        count = min(count_of(newest), count_of(state))
        newest = rows(b, newest, count_of(newest) - count, count)
        if isinstance(op, DelayOp):
            self._states[op] = lines.write_ring(b, state, position[0], newest)
            return
        name = self._names.take("lus.window.block")
        types = [state.type, newest.type]
        tagged = {tags.WINDOW: UnitAttr()}
        self._helpers.append(function(name, types, advance_window, private=True, attributes=tagged))
        self._states[op] = b.call(name, [state, newest], [state.type])

    def _convolve(self, op: Operation) -> None:
        call = partitioned_call(op)
        assert call is not None
        taps = Taps(*(self._streams.batcher.shared[value] for value in call.taps))
        memory = Memory(*map(self._kept_by, call.memory))
        window = self._kept_by(call.window.result)
        outputs, *following = call.sizes.block(
            self._b, window, self._operand(call.window), taps, memory
        )
        shape = count_of(outputs), *shape_of(op.results[0].type)
        self._streams[op.results[0]] = self._b.reshape(outputs, shape)
        for value, state in zip(call.memory, following, strict=True):
            assert isinstance(value, OpResult)
            self._states[value.op] = [state]

    def _kept_by(self, result: SSAValue) -> SSAValue:
        """The state of a delay or a window where the block starts."""
        assert isinstance(result, OpResult)
        return self._before[result.op][0]

    def _loop(self, stage: BlockStage) -> None:
        tempo = self._tempo
        clock = self._flow.clock_around(stage.ops)
        ticks = tempo.rows(clock)
        inputs, outputs = self._flow.ports(stage.ops)
        stateful = [op for op in stage.ops if isinstance(op, StatefulOp)]
        states = [state for op in stateful for state in self._states[op]]
        streams = [self._streams.on(clock, value) for value in inputs]
        name = self._names.take(f"{self._node.sym_name.data}.stage")
        self._helpers.append(outline(name, stage.ops, self._flow))
        output_types = [value.type for value in outputs]

        def one_tick(b: Builder, tick: SSAValue, *carried: SSAValue) -> Values:
            given = [row(b, x, tick, value.type) for x, value in zip(streams, inputs, strict=True)]
            types = [*(state.type for state in states), *output_types]
            results = b.call(step_name(name), [*carried[: len(states)], *given], types)
            made = zip(results[len(states) :], carried[len(states) :], strict=True)
            return [*results[: len(states)], *(put_row(b, x, into, tick) for x, into in made)]

        def stepped(b: Builder) -> Values:
            blanks = [b.empty(stacked_type(ticks, type)) for type in output_types]
            return b.for_(0, ticks, 1, [*states, *blanks], one_tick)

        if stage.filter is None:
            results = stepped(self._b)
        else:
            results = self._filter(stage.filter, states, streams, stepped)
        rest = iter(results)
        for op in stateful:
            self._states[op] = [next(rest) for _ in self._states[op]]
        for value, stacked in zip(outputs, rest, strict=True):
            self._streams[value] = picked(
                self._b, stacked, tempo.picks(tempo.of_value(value), clock)
            )

    def _filter(
        self,
        filter: state_space.Filter,
        states: Values,
        streams: Values,
        stepped: Callable[[Builder], Values],
    ) -> Values:
        """Takes the matrices' results, unless they cannot be trusted or a reset fires."""
        b = self._b
        resets = [x for x in streams if element_of(x.type) == i1]
        signals = [x for x in streams if x not in resets]
        following, filtered = state_space.advance(b, filter, states, signals)
        is_trusted = state_space.is_trusted(b, filter, signals, following, filtered)
        for reset in resets:
            is_trusted = b.apply("arith.andi", is_trusted, b.not_(ports.any_of(b, reset)))
        tagged = {tags.EITHER: UnitAttr()}
        return b.if_(is_trusted, lambda _: [*following, *filtered], stepped, tagged)
