"""Writes a plan as a function over the node's own state."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from clocks import recorded
from clocks.recorded import is_static, static_cone
from clocks.signatures import signature_of
from lus.analysis.statics import Purity
from lus.analysis.symbols import instances_in, nodes_of, reachable, symbols_of
from lus.base import tags
from lus.base.cloning import Mapping, clone_ops
from lus.base.names import UniqueNames
from lus.base.regions import inputs_of
from lus.base.types import is_tensor, shape_of
from lus.builder import Builder, Values, function
from lus.ops import FbyOp, NodeOp, StatefulOp, WindowOp, YieldOp
from lusc.numerics import Evaluator
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import eligibility, state_space
from lusc.transforms.blocks.batching import Batcher, Sliding
from lusc.transforms.blocks.contractions import join_products_and_sums
from lusc.transforms.blocks.multiply_adds import fuse_multiply_adds
from lusc.transforms.blocks.stages import BlockPlan, BlockStage, Kind, Planner, hop_of
from lusc.transforms.blocks.static_arguments import record_statics
from scheduler.actions import state_types
from scheduler.inlining import inline
from scheduler.passes import ExpandSugar
from scheduler.step_functions import step_name


def add_block_step(module: ModuleOp, name: str, vector_bytes: int, fma_bits: int = 0) -> bool:
    """Adds a block step if that gains, and tells if it did. Either way it may flatten the node."""
    nodes = nodes_of(module)
    node = nodes[name]
    if any(signature_of(node).port_clocks) or not node.outputs:
        return False
    if not eligibility.is_self_contained(reachable(module, name)):
        return False
    ExpandSugar().transform(module)
    while instances := instances_in(node):
        inline(node, instances, nodes)
    if eligibility.may_fault(node, symbols_of(module)):
        return False
    record_statics(node, Purity(module))
    join_products_and_sums(node)
    fuse_multiply_adds(node, fma_bits)
    planner = Planner(node, StaticValues(Evaluator(module)), vector_bytes)
    plan = planner.plan()
    if plan is not None:
        _BlockStep(module, planner, plan).add()
    return plan is not None


class _BlockStep:
    """Builds the function for a plan, a stage at a time, and adds it to the module."""

    def __init__(self, module: ModuleOp, planner: Planner, plan: BlockPlan) -> None:
        self._module = module
        self._planner = planner
        self._plan = plan
        self._node = node = planner.node
        self._names = UniqueNames(*symbols_of(module))
        self._batcher = Batcher(Builder(Block(), node.location), plan.cycles)
        self._b = self._batcher.b
        # In the order in which the scheduler lays out the state of `@f_step`.
        stateful = [op for op in planner.ops if isinstance(op, FbyOp | WindowOp)]
        self._states: dict[Operation, Values] = {
            op: [self._argument(type) for type in state_types(op)] for op in stateful
        }
        for value in node.inputs:
            self._batcher.stacked[value] = self._argument(self._batcher.stacked_type(value.type))

    def _argument(self, type: Attribute) -> SSAValue:
        return self._b.block.insert_arg(type, len(self._b.block.args))

    def add(self) -> None:
        node = self._node
        batcher = self._batcher
        b = self._b
        read = (value for op in (*self._planner.ops, node.terminator) for value in inputs_of(op))
        batcher.share(static_cone(filter(is_static, read)))
        for stage in self._plan.stages:
            b.location = stage.ops[0].location
            if stage.kind is Kind.BATCHED:
                self._batch(stage.ops[0])
            else:
                self._loop(stage)
        outputs = [batcher.stack(value) for value in node.outputs]
        b.return_(*(state for states in self._states.values() for state in states), *outputs)
        name = self._names.take(f"{node.sym_name.data}.block")
        self._module.body.block.add_op(
            function(name, b.block.arg_types, b.block, location=node.location)
        )
        node.attributes[tags.BLOCK] = SymbolRefAttr(name)

    def _batch(self, op: Operation) -> None:
        if not isinstance(op, FbyOp | WindowOp):
            self._batcher.add(op)
            # The plan took these for streams, even where inlining left only static operands.
            for result in op.results:
                if result in self._batcher.shared:
                    self._batcher.stacked[result] = self._batcher.stack(result)
                    del self._batcher.shared[result]
            return
        b = self._b
        cycles = self._plan.cycles
        (state,) = self._states[op]
        shape = shape_of(state.type)
        newest = self._batcher.stack(op.value)
        if isinstance(op, FbyOp):
            history = b.concat([b.reshape(state, (1, *shape)), newest])
            self._batcher.stacked[op.result] = _rows(b, history, 0, cycles)
            self._states[op] = [_row(b, newest, cycles - 1, state.type)]
            return
        hop = hop_of(op)
        length, *row = shape
        history = b.reshape(newest, (cycles * hop, *row))
        if hop < length:
            history = b.concat([_rows(b, state, hop, length - hop), history])
        self._batcher.stacked[op.result] = Sliding(history, hop, range(len(shape)))
        self._states[op] = [_rows(b, history, (cycles - 1) * hop, length)]

    def _loop(self, stage: BlockStage) -> None:
        inputs, outputs = self._planner.ports(stage.ops)
        stateful = [op for op in stage.ops if isinstance(op, StatefulOp)]
        states = [state for op in stateful for state in self._states[op]]
        streams = [self._batcher.stack(value) for value in inputs]
        step = step_name(self._outline(stage.ops, inputs, outputs))
        output_types = [value.type for value in outputs]

        def one_cycle(b: Builder, cycle: SSAValue, *carried: SSAValue) -> Values:
            given = [
                _row(b, x, cycle, value.type) for x, value in zip(streams, inputs, strict=True)
            ]
            types = [*(state.type for state in states), *output_types]
            results = b.call(step, [*carried[: len(states)], *given], types)
            rows = zip(results[len(states) :], carried[len(states) :], strict=True)
            return [*results[: len(states)], *(_put(b, row, into, cycle) for row, into in rows)]

        def stepped(b: Builder) -> Values:
            blanks = [b.empty(self._batcher.stacked_type(type)) for type in output_types]
            return b.for_(0, self._plan.cycles, 1, [*states, *blanks], one_cycle)

        if stage.filter is None:
            results = stepped(self._b)
        else:
            following, filtered = state_space.advance(self._b, stage.filter, states, streams)
            is_trusted = state_space.is_trusted(self._b, stage.filter, streams, following, filtered)
            tagged = {tags.EITHER: UnitAttr()}
            results = self._b.if_(is_trusted, lambda _: [*following, *filtered], stepped, tagged)
        rest = iter(results)
        for op in stateful:
            self._states[op] = [next(rest) for _ in self._states[op]]
        self._batcher.stacked.update(zip(outputs, rest, strict=True))

    def _outline(self, ops: Sequence[Operation], inputs: Values, outputs: Values) -> str:
        """Adds a node of its own with copies of some ops, and gives its name."""
        numbers = {recorded.number_of(op) for op in ops}
        subclocks: list[Operation] = []
        for declaration in reversed(recorded.declarations(self._node)):
            if declaration.number.value.data in numbers:
                numbers.add(declaration.within.value.data)
                subclocks.append(declaration)
        statics = static_cone(x for op in (*subclocks, *ops) for x in inputs_of(op) if is_static(x))
        body = Block(arg_types=[value.type for value in inputs])
        copies: Mapping = dict(zip(inputs, body.args, strict=True))
        body.add_ops(clone_ops([*subclocks, *statics, *ops], copies))
        body.add_op(YieldOp(*(copies[value] for value in outputs)))
        part = NodeOp(self._names.take(f"{self._node.sym_name.data}.stage"), Region(body))
        part.location = ops[0].location
        recorded.set_numbers(part, recorded.INPUTS_ON, [0] * len(inputs))
        self._module.body.block.add_op(part)
        return part.sym_name.data


def _rows(b: Builder, x: SSAValue, start: int, count: int) -> SSAValue:
    _, *row = shape_of(x.type)
    return b.slice(x, [start, *[0] * len(row)], [count, *row])


def _row(b: Builder, x: SSAValue, at: int | SSAValue, type: Attribute) -> SSAValue:
    if not is_tensor(type):
        return b.extract(x, [at])
    row = shape_of(type)
    return b.slice(x, [at, *[0] * len(row)], [1, *row], shape=row)


def _put(b: Builder, row: SSAValue, into: SSAValue, at: SSAValue) -> SSAValue:
    if not is_tensor(row.type):
        return b.insert(row, into, [at])
    shape = shape_of(row.type)
    return b.insert_slice(row, into, [at, *[0] * len(shape)], [1, *shape])
