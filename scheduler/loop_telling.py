"""Words a causality loop for people: each step at its operand, and a way out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import networkx as nx
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from clocks.clock import Clock
from lus.base.locations import span_of, use_span
from lus.base.names import meaning_of
from lus.base.phrases import Phrasebook
from lus.base.regions import inputs_of
from lus.base.spelled import (
    is_copy_of,
    is_ir,
    is_named,
    phrases_for,
    spelled,
    spelled_in_code,
    spelled_op,
    spelled_symbol,
)
from lus.diagnostics import Code, Diagnostic, Label, Span
from lus.ops import ArrowOp, DelayOp, FbyOp, InstanceOp, MergeOp, NodeOp, StatefulOp, WindowOp
from scheduler.dependences import (
    Dependences,
    Vertex,
)

_STEPS_SHOWN = 16


def op_of(vertex: Vertex) -> Operation:
    owner = vertex.op if isinstance(vertex, OpResult) else vertex
    assert isinstance(owner, Operation)
    return owner


def vertex_name(vertex: Vertex) -> str:
    value = vertex.results[0] if isinstance(vertex, Operation) else vertex
    assert isinstance(value, SSAValue)
    return spelled(value)


def _is_variable(vertex: Vertex) -> bool:
    """Whether the user gave it its name."""
    if isinstance(vertex, Clock) or (isinstance(vertex, Operation) and not vertex.results):
        return False
    return is_ir(vertex) or vertex_name(vertex).isidentifier()


@dataclass
class _Step:
    span: Span | None
    text: str
    delayable: SSAValue | None = None
    """The value that this step needs, if delaying it here would be a sound way out."""
    surprise: str | None = None
    """Why this step is instantaneous, where people expect otherwise."""


@dataclass
class LoopTeller:
    """Tells a path in words, following it into the nodes that it passes through."""

    callees: dict[str, Dependences] = field(default_factory=dict)
    externals: set[str] = field(default_factory=set)

    def explain(self, dependences: Dependences, loop: list[Vertex]) -> Diagnostic:
        first = next((n for n, vertex in enumerate(loop) if _is_variable(vertex)), 0)
        loop = loop[first:] + loop[:first]
        steps = list(islice(self.walk(dependences, [*loop, loop[0]]), _STEPS_SHOWN + 1))
        notes = list(dict.fromkeys(step.surprise for step in steps if step.surprise))
        if len(steps) > _STEPS_SHOWN:
            notes.append(f"only the first {_STEPS_SHOWN} steps of the loop are shown")
        numbered = [
            (step.span, f"{n}. {step.text}" if len(steps) > 1 else step.text)
            for n, step in enumerate(steps[:_STEPS_SHOWN], 1)
        ]
        return Diagnostic(
            Code.CAUSALITY,
            f"{vertex_name(loop[0])} depends on itself within one cycle",
            *numbered[0],
            tuple(Label(span, text) for span, text in numbered[1:] if span),
            tuple(notes),
            _fix(steps, phrases_for(dependences.node)),
        )

    def walk(
        self, dependences: Dependences, path: list[Vertex], where: str = ""
    ) -> Iterator[_Step]:
        """Each vertex of `path` needs the next. Steps inside an expression are told as one."""
        subject = surprise = None
        for position, user in enumerate(path[:-1]):
            if isinstance(user, Clock):
                continue
            op, source = op_of(user), path[position + 1]
            name = subject or vertex_name(user)
            subject = None
            if isinstance(source, Clock):
                carrier = vertex_name(
                    next(v for v in path[position + 1 :] if not isinstance(v, Clock))
                )
                resets = op.resets if isinstance(op, StatefulOp) else ()
                verb = "is reset" if source in map(dependences.clocks.of_value, resets) else "is"
                text = f"{where}{name} {verb} on {source}, so it needs {carrier}"
                yield _Step(span_of(op), text)
            elif isinstance(source, NodeOp):
                yield _Step(span_of(op), f"{where}{name} has state, so it needs the reset")
                yield from self.enter(user, None)
            else:
                value = next(v for v in inputs_of(op) if dependences.vertex(v) is source)
                surprise = self.surprise(op, value) or surprise
                if _is_passed_over(op, value):
                    subject = name
                    continue
                text = f"{where}{name} {_relation(op, value, name)}"
                delayable = value if not where and _is_variable(value) else None
                yield _Step(use_span(op, value), text, delayable, surprise)
                surprise = None
                yield from self.enter(user, value)

    def surprise(self, op: Operation, value: SSAValue) -> str | None:
        title = spelled_op(op)
        pre = phrases_for(op).op.format("pre")
        match op:
            case InstanceOp(callee_name=name) if name in self.externals:
                callee = spelled_symbol(name, op)
                return f"{callee} is external, so each output needs every input and the reset"
            case StatefulOp() if value in op.resets:
                return "a reset acts in its own cycle, not in the next"
            case FbyOp():
                return f"{title} delays only its second operand: the first is usually a constant"
            case DelayOp() if not is_ir(op):
                return f"{title} delays only its stream, not its amount"
            case DelayOp():
                return f"{title} delays only its second operand, not its first or its amount"
            case ArrowOp():
                return f"{title} delays nothing: its second operand usually comes from a {pre}"
            case MergeOp() if op.results and meaning_of(op.results[0]).is_state:
                return "`unless` comes before its state runs: read `last` values, or use `until`"
            case WindowOp():
                return "a window includes the row of this tick"
        return None

    def enter(self, result: Vertex, value: SSAValue | None) -> Iterator[_Step]:
        """The steps inside an instance, from its result back to an argument or its reset."""
        if not isinstance(result, OpResult) or not isinstance(op := result.op, InstanceOp):
            return
        inner = self.callees.get(op.callee_name)
        if inner is None:
            return
        output = inner.vertex(inner.node.outputs[result.index])
        sources: list[Vertex] = [
            port for port, given in zip(inner.node.inputs, op.data, strict=True) if given is value
        ]
        for source in (*sources, inner.node):
            if isinstance(output, BlockArgument) or source not in inner.graph:
                continue
            if output in inner.graph and nx.has_path(inner.graph, source, output):
                path = nx.shortest_path(inner.graph, source, output)[::-1]
                yield from self.walk(inner, path, f"in {spelled_symbol(op.callee_name, op)}, ")
                return


def _is_passed_over(op: Operation, value: SSAValue) -> bool:
    """Whether a step would only tell of a value that has no name, or of a variable's own copy."""
    is_special = isinstance(op, FbyOp | DelayOp | InstanceOp)
    if is_special or (isinstance(op, StatefulOp) and value in op.resets):
        return False
    is_inner = not is_named(value) and isinstance(value, OpResult)
    return is_inner or any(is_copy_of(result, value) for result in op.results)


def _relation(op: Operation, value: SSAValue, subject: str) -> str:
    name = spelled(value)
    if isinstance(op, FbyOp | DelayOp) and value is op.init:
        return f"needs its initial value {name}, which is not delayed"
    if isinstance(op, StatefulOp) and value in op.resets:
        return f"is reset by {name} before it runs"
    is_itself = value in op.results and len(op.results) == 1 if is_ir(op) else name == subject
    name = "itself" if is_itself else name
    if isinstance(op, InstanceOp):
        return f"needs {name}, through {spelled_symbol(op.callee_name, op)}"
    return f"needs {name}"


def _fix(steps: list[_Step], phrases: Phrasebook) -> str:
    step = next((step for step in steps if step.delayable), None)
    if step is None or step.delayable is None:
        fby = phrases.op.format("fby")
        return f"delay a carrier with {fby}, so that it is known at the start of the cycle"
    name = spelled_in_code(step.delayable)
    line = f" on line {step.span.line}" if step.span else ""
    return phrases.delay_loop.format(value=name, type=step.delayable.type, where=line)
