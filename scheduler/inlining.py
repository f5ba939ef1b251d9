"""Inlines the instances that ask for it, and those that lie on a loop as single ops."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from clocks import recorded
from clocks.recorded import NodeClocks, Recorder
from clocks.signatures import signature_of
from lus import limits
from lus.cloning import clone_ops
from lus.diagnostics import Code, error
from lus.locations import span_of
from lus.ops import InstanceOp, NodeOp, OnClockOp, StatefulOp, YieldOp
from lus.symbols import callees_first, instances_in, nodes_of
from scheduler.dependences import Dependences


def inline_instances(module: ModuleOp) -> None:
    """The module is causal, clocked and without sugar."""
    nodes = nodes_of(module)
    plan = {node: _choose(node, nodes) for node in callees_first(module) if not node.is_external}
    if not any(plan.values()):
        return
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


def require_few_ops(count: int, node: NodeOp) -> None:
    if count > limits.OPS:
        message = f"@{node.sym_name.data} comes to more than {limits.OPS:,} ops"
        raise error(Code.LIMIT, message, span_of(node), "use tensors or scf.for for what repeats")


def _size(node: NodeOp) -> int:
    return sum(1 for _ in node.walk())


def _choose(node: NodeOp, nodes: Mapping[str, NodeOp]) -> list[InstanceOp]:
    candidates = [op for op in instances_in(node) if not nodes[op.callee_name].is_external]
    if all(op.inline for op in candidates):
        return candidates
    on_loops = set().union(*Dependences(node, NodeClocks(node)).loops())
    return [op for op in candidates if op.inline or op in on_loops]


def inline(node: NodeOp, instances: Sequence[InstanceOp], nodes: Mapping[str, NodeOp]) -> None:
    # Callers were checked against this signature, which inference might no longer give.
    signature = signature_of(node)
    if not signature.escapes:
        node.declare(signature.inputs, signature.outputs)
    recorder = Recorder(node)
    for instance in instances:
        _inline_one(instance, nodes[instance.callee_name], node, recorder)


def _inline_one(instance: InstanceOp, callee: NodeOp, node: NodeOp, recorder: Recorder) -> None:
    values: dict[SSAValue, SSAValue] = dict(zip(callee.inputs, instance.data, strict=True))
    copies = clone_ops(recorded.equations(callee), values)
    numbers = {0: recorded.number_of(instance)}
    for op in recorded.declarations(callee):
        within = numbers[op.within.value.data]
        number = recorder.declare(within, values[op.carrier], op.negated is None)
        numbers[op.number.value.data] = number
    for copy in copies:
        if recorded.STATIC not in copy.attributes:
            recorded.set_number(copy, numbers[recorded.number_of(copy)])
        if isinstance(copy, InstanceOp):
            results_on = recorded.numbers_of(copy, recorded.RESULTS_ON)
            recorded.set_numbers(copy, recorded.RESULTS_ON, (numbers[n] for n in results_on))
        if isinstance(copy, StatefulOp) and instance.resets:
            copy.add_resets(instance.resets)
    node.block.insert_ops_before(copies, instance)
    # An output may be an argument that is itself a result, so it must follow each replacement.
    outputs = YieldOp(*(values[output] for output in callee.outputs))
    for n, number in enumerate(recorded.numbers_of(instance, recorded.RESULTS_ON)):
        value = outputs.operands[n]
        if recorded.is_static(value):  # A result has a clock, and must keep it.
            pin = OnClockOp(value, recorder.steps(number))
            pin.location = instance.location
            recorded.set_number(pin, number)
            node.block.insert_op_before(pin, instance)
            value = pin.result
        instance.results[n].replace_all_uses_with(value)
    outputs.drop_all_references()
    node.block.erase_op(instance)
