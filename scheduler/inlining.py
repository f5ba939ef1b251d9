"""Inlines the instances that ask for it, and those that lie on a loop as single ops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue, Use

from clocks import recorded
from clocks.recorded import NodeClocks, Recorder
from clocks.signatures import signature_of
from lus.analysis.default_node import default_candidates, keep_default
from lus.analysis.symbols import callees_first, instances_in, nodes_of
from lus.base import limits
from lus.base.cloning import clone_ops
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.diagnostics import Code, error
from lus.ops import InstanceOp, NodeOp, OnClockOp, StatefulOp, YieldOp
from lus.ops.attributes import PortPlace, Side
from scheduler.dependences import Dependences, is_written_in_order
from scheduler.state_labels import nest_label


def inline_instances(module: ModuleOp) -> None:
    """The module is causal, clocked and without sugar."""
    nodes = nodes_of(module)
    plan = {node: _choose(node, nodes) for node in callees_first(module) if not node.is_external}
    if not any(plan.values()):
        return
    defaults = default_candidates(module)
    # A first count, before any work, so that a hierarchy that doubles is refused at once.
    sizes: dict[str, int] = {}
    for node, chosen in plan.items():
        sizes[node.sym_name.data] = _size(node) + sum(sizes[op.callee_name] for op in chosen)
        require_few_ops(sizes[node.sym_name.data], node)
    for node, chosen in plan.items():
        size = _size(node)
        while chosen:
            size += sum(sizes[op.callee_name] for op in chosen)
            require_few_ops(size, node)
            inline(node, chosen, nodes)
            chosen = _choose(node, nodes)
        sizes[node.sym_name.data] = size
    keep_default(module, defaults)


def require_few_ops(count: int, node: NodeOp) -> None:
    if count > limits.OPS:
        message = (
            f"{spelled_symbol(node.sym_name.data, node)} comes to more than {limits.OPS:,} ops"
        )
        raise error(Code.LIMIT, message, span_of(node), "use tensors or scf.for for what repeats")


def _size(node: NodeOp) -> int:
    return sum(1 for _ in node.walk())


def _choose(node: NodeOp, nodes: Mapping[str, NodeOp]) -> list[InstanceOp]:
    candidates = [op for op in instances_in(node) if not nodes[op.callee_name].is_external]
    if all(op.inline for op in candidates) or is_written_in_order(node):
        return [op for op in candidates if op.inline]
    on_loops = set().union(*Dependences(node, NodeClocks(node)).loops())
    return [op for op in candidates if op.inline or op in on_loops]


def inline(node: NodeOp, instances: Sequence[InstanceOp], nodes: Mapping[str, NodeOp]) -> None:
    # Callers were checked against this signature, which inference might no longer give.
    signature = signature_of(node)
    if not signature.escapes:
        node.declare(signature.inputs, signature.outputs)
    recorder = Recorder(node)
    for instance in instances:
        _Inlining(instance, nodes[instance.callee_name], node, recorder).run()


@dataclass
class _Inlining:
    """Of one instance into `node`."""

    instance: InstanceOp
    callee: NodeOp
    node: NodeOp
    recorder: Recorder
    values: dict[SSAValue, SSAValue] = field(default_factory=dict)
    numbers: dict[int, int] = field(default_factory=dict)
    """The callee's values, and the numbers of its clocks, as the caller has them."""

    def run(self) -> None:
        instance = self.instance
        callee = self.callee
        self.values |= zip(callee.inputs, instance.data, strict=True)
        copies = clone_ops(recorded.equations(callee), self.values)
        self.numbers[0] = recorded.number_of(instance)
        for op in recorded.declarations(callee):
            within = self.numbers[op.within.value.data]
            number = self.recorder.declare(within, op.case.over(self.values[op.carrier]))
            self.numbers[op.number.value.data] = number
        for op, copy in zip(recorded.equations(callee), copies, strict=True):
            self.renumber(copy)
            nest_label(instance, copy)
            if isinstance(op, StatefulOp) and isinstance(copy, StatefulOp):
                self.carry_resets(op, copy)
        self.node.block.insert_ops_before(copies, instance)
        for copy in copies:
            if isinstance(copy, OnClockOp):  # It spells its clock out from the callee's `base`.
                copy.restate(self.recorder.steps(recorded.number_of(copy)))
        self.replace_results()
        self.node.block.erase_op(instance)

    def renumber(self, copy: Operation) -> None:
        if recorded.STATIC not in copy.attributes:
            recorded.set_number(copy, self.numbers[recorded.number_of(copy)])
        if isinstance(copy, InstanceOp):
            results_on = recorded.numbers_of(copy, recorded.RESULTS_ON)
            recorded.set_numbers(copy, recorded.RESULTS_ON, (self.numbers[n] for n in results_on))

    def carry_resets(self, op: StatefulOp, copy: StatefulOp) -> None:
        """A static reset gets the clock that it had in the callee, or it would fire every cycle."""
        for position, reset in enumerate(op.resets, len(op.data)):
            number = 0
            if isinstance(reset, BlockArgument):
                number = recorded.numbers_of(self.callee, recorded.INPUTS_ON)[reset.index]
            copy.operands[position] = self.clocked(self.values[reset], self.numbers[number])
        if self.instance.resets:
            copy.add_resets(self.instance.resets)

    def replace_results(self) -> None:
        # An output may be an argument that is itself a result, so it must follow each replacement.
        outputs = YieldOp(*(self.values[output] for output in self.callee.outputs))
        for n, number in enumerate(recorded.numbers_of(self.instance, recorded.RESULTS_ON)):
            result = self.instance.results[n]
            value = outputs.operands[n]
            if recorded.is_static(value) and self.carries_an_output(n):
                # A pinned copy would be another carrier than the one that the inlined ops have.
                result.replace_uses_with_if(value, lambda use: not self.needs_a_clock(use))
            if result.first_use is not None:
                result.replace_all_uses_with(self.clocked(value, number))
        outputs.drop_all_references()

    def carries_an_output(self, position: int) -> bool:
        """Whether the clock of one of the callee's outputs names its output at `position`."""
        port = PortPlace(Side.OUTPUT, position)
        return any(port in clock.carriers for clock in signature_of(self.callee).outputs)

    def needs_a_clock(self, use: Use) -> bool:
        """Whether this use takes its ticks from the value, and not from a record of its own."""
        op = use.operation
        if op is self.node.terminator:
            return self.node.output_clocks is None
        return isinstance(op, StatefulOp) and use.index >= len(op.data)

    def clocked(self, value: SSAValue, number: int) -> SSAValue:
        """The value, pinned to a clock if it is static."""
        if not recorded.is_static(value):
            return value
        pin = OnClockOp(value, self.recorder.steps(number))
        pin.location = self.instance.location
        recorded.set_number(pin, number)
        self.node.block.insert_op_before(pin, self.instance)
        return pin.result
