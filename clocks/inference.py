"""Gives each value of one node a clock, by unification."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.hints import hints
from clocks.recorded import Recorder
from clocks.rules import Demand, DemandRole, Ports, demands
from clocks.signatures import Signature, stated_signature
from clocks.terms import BASE, ClockVariable, On, Resolver, Term, unify
from lus.analysis.symbols import postorder
from lus.base.regions import inputs_of
from lus.base.spelled import expression_of, is_ir
from lus.ops import InstanceOp, LusOp, NodeOp, OnClockOp
from lus.ops.attributes import Side


@dataclass
class Clash:
    """A demand that could not be met. `anchor` is the one that settled the op's clock."""

    op: Operation
    demand: Demand
    anchor: Demand | None


@dataclass
class Inference:
    node: NodeOp
    static: set[Operation]
    signature_of: Callable[[InstanceOp], Signature]
    clashes: list[Clash] = field(default_factory=list)
    variables: dict[SSAValue, ClockVariable] = field(
        default_factory=lambda: defaultdict(ClockVariable)
    )
    resolve: Resolver = field(default_factory=Resolver)
    _op_clocks: dict[Operation, Term] = field(default_factory=dict)
    _failed: set[Operation] = field(default_factory=set)
    _failed_expressions: set[Hashable] = field(default_factory=set)

    def run(self) -> None:
        """Meets each op's demands, and notes the clashes. Raises `TooDeep`."""
        node = self.node
        stated = stated_signature(node)
        if stated:
            self._meet(node, Ports.inside(node).demands(stated, Side.INPUT, DemandRole.PINNED))
        for op in self._definitions_first():
            clock = self._op_clocks[op] = ClockVariable()
            if not isinstance(op, LusOp) and expression_of(op) in self._failed_expressions:
                self._failed.add(op)
            else:
                self._meet(op, demands(op, clock, self.signature_of))
        if stated:
            for demand in Ports.inside(node).demands(stated, Side.OUTPUT, DemandRole.OUTPUT):
                self._meet(node.terminator, [demand])
        if recorded.is_clocked(node):
            for subject, clock in hints(node):
                self._follow_hint(subject, clock)

    def _follow_hint(self, subject: SSAValue | Operation, clock: Clock) -> None:
        """Puts an input or an op on the clock that it had, unless the ops rule that out."""
        is_op = isinstance(subject, Operation)
        own = self._op_clocks.get(subject) if is_op else self.variables[subject]
        term: Term = BASE
        for case in clock.steps:
            carrier = case.carrier
            if not isinstance(carrier, OpResult | BlockArgument):  # It was erased.
                return
            parent = self.variables[carrier] if self.has_clock(carrier) else term
            term = On(parent, case, self.node)
        if own is not None:
            unify(own, term, subject if is_op else self.node)

    def _definitions_first(self) -> Iterator[Operation]:
        """So that a clash is blamed on a use, whatever the order of the equations."""

        def sources(op: Operation) -> Iterator[Operation]:
            owners = (value.op for value in inputs_of(op) if isinstance(value, OpResult))
            return (owner for owner in owners if owner not in self.static)

        clocked = (op for op in recorded.equations(self.node) if op not in self.static)
        order = postorder(clocked, sources)
        return order if is_ir(self.node) else self._pins_at_once(order)

    def _pins_at_once(self, order: Iterable[Operation]) -> Iterator[Operation]:
        """So that a variable meets its declaration before any reader does."""
        seen: set[Operation] = set()
        for op in order:
            users = (use.operation for result in op.results for use in result.uses)
            pins = [user for user in users if _declared_by(user) in op.results]
            for each in (op, *pins):
                if each not in seen and each not in self.static:
                    seen.add(each)
                    yield each

    def _meet(self, op: Operation, demanded: Iterable[Demand]) -> None:
        anchor = None
        for demand in demanded:
            if not self.has_clock(demand.value):
                continue
            if not unify(self.variables[demand.value], demand.clock, op):
                self.clashes.append(Clash(op, demand, anchor))
                self._fail(op)
                return
            anchor = anchor or demand

    def _fail(self, op: Operation) -> None:
        """Takes an op's results out of the inference, and whatever else would repeat its clash."""
        self._failed.add(op)
        self._failed_expressions.add(expression_of(op))
        if isinstance(held := _declared_by(op), OpResult):
            self._failed.add(held.op)

    def has_clock(self, value: SSAValue) -> bool:
        """The results of a clash have none, so that it is reported once."""
        if isinstance(value, OpResult):
            return value.op not in self.static and value.op not in self._failed
        return isinstance(value, BlockArgument)

    def clock_of(self, value: SSAValue) -> Clock:
        return self.resolve(self.variables[value])

    def record(self) -> None:
        """Writes the clocks into the node, in place of any that it had. Raises `TooDeep`."""
        node = self.node
        for op in recorded.declarations(node):
            node.block.erase_op(op)
        recorder = Recorder(node)

        def numbers(values: Iterable[SSAValue]) -> list[int]:
            return [recorder.number(self.clock_of(value)) for value in values]

        recorded.set_numbers(node, recorded.INPUTS_ON, numbers(node.inputs))
        for op in recorded.equations(node):
            recorded.forget(op)
            if op in self.static:
                recorded.set_number(op, None)
                continue
            term = self.variables[op.result] if isinstance(op, OnClockOp) else self._op_clocks[op]
            recorded.set_number(op, recorder.number(self.resolve(term)))
            if isinstance(op, InstanceOp):
                recorded.set_numbers(op, recorded.RESULTS_ON, numbers(op.results))
            elif op.results:
                self.clock_of(op.results[0])  # A `lus.when` may be what goes past the limit.


def _declared_by(op: Operation) -> SSAValue | None:
    """The Lustre variable that an op holds to its declared clock, if that is what it does."""
    return op.value if isinstance(op, OnClockOp) and op.is_declaration else None
