"""Where an expression or a statement stands: its node, names, clock, resets and guard."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

from xdsl.dialects.builtin import LocationAttr, UnitAttr
from xdsl.ir import Operation, SSAValue

from lus.base.locations import PartKey, Source
from lus.base.shortening import LONGEST_QUOTE, quoted
from lus.base.suggest import did_you_mean
from lus.base.tags import UNSIGNED_STATE
from lus.diagnostics import Code, Diagnostic, Error, Label, Span
from lus.ops import CurrentOp, DelayOp, FbyOp, PreOp, WindowOp
from lus.text.loader import LIBRARY
from lusc.arrays.refusals import Refusal
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.body import NodeBody, Steps
from lusc.lustre.core.frames import NameFrame
from lusc.lustre.core.guards import FaultGuard
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.core.types import DataType
from lusc.lustre.syntax import tree

R = TypeVar("R", bound=Callable[..., Any])

_RULES: dict[type[tree.Phrase], Callable[["Environment", Any], Any]] = {}
_MOST_SUGGESTIONS = 100


def rule(kind: type[tree.Phrase]) -> Callable[[R], R]:
    """Registers `function(env, phrase)` as the way to elaborate a kind of phrase."""

    def register(function: R) -> R:
        _RULES[kind] = function
        return function

    return register


class Runaway(Exception):
    """Elaboration has passed a limit, and stops altogether."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


@dataclass(frozen=True, eq=False)
class Environment:
    """A rule raises `Error` for what it cannot do: an empty one, if the cause was reported."""

    body: NodeBody
    source: Source
    names: NameFrame
    clock: Steps = ()
    """That of the block, on which its variables are unless they say otherwise."""
    resets: tuple[SSAValue, ...] = ()
    """Those that each delay and instance gets."""
    guard: FaultGuard | None = None
    constant_role: str | None = None
    """What is being computed, if it must be a constant."""
    ranks: tuple[int, ...] = ()
    """The most axes that each of its values can have, where that is known."""
    is_condition: bool = False
    """Whether its elements choose those of an `if`."""
    is_repeated: bool = False
    """Whether this text is elaborated for several sizes or counters."""

    def within(self, **changes: Any) -> "Environment":
        return replace(self, **changes)

    @property
    def is_scalar(self) -> bool:
        """Whether only scalars can come of it. `=` and `<>` then compare whole tensors."""
        return bool(self.ranks) and not any(self.ranks)

    def scalar(self) -> "Environment":
        """Returns the same place, for one scalar."""
        return self.within(ranks=(0,))

    def nested(self) -> "Environment":
        """Returns the same place, with room for names of its own."""
        return self.within(names=NameFrame(self.names))

    # Elaborating

    def evaluate(self, expression: tree.Expression) -> list[Term]:
        """Returns a term for each stream of the expression."""
        self.spend(1, expression.extent)
        return _RULES[type(expression)](self, expression)

    def single(self, expression: tree.Expression) -> Term:
        terms = self.evaluate(expression)
        if len(terms) != 1:
            message = f"one value is needed here, but {self.quote(expression)} gives {len(terms)}"
            raise self.error(Code.TYPE, message, expression)
        return terms[0]

    def elaborate(self, statements: tree.Stmts) -> None:
        """Adds the ops of each statement, and reports its errors."""
        for statement in statements:
            try:
                _RULES[type(statement)](self, statement)
            except Error as problem:
                self.report(problem)
            except RecursionError:
                self.report(self.error(Code.LIMIT, "this is nested too deeply", statement))

    def spend(self, steps: float, extent: range) -> None:
        self.body.program.steps_left -= steps
        if self.body.program.steps_left < 0:
            message = "this program grows too large as its loops and sizes are filled in"
            raise self.runaway(message, extent)

    # Building

    def location(
        self,
        extent: range,
        operands: Sequence[range | None] = (),
        parts: Mapping[PartKey, range] | None = None,
    ) -> LocationAttr:
        return self.source.location(extent.start, extent.stop, extent.stop, operands, parts)

    @contextmanager
    def building(self, extent: range, operands: Iterable[Term] = ()) -> Iterator[None]:
        """Gives the ops that a `with` block builds their place, and likewise its refusals."""
        builder = self.body.emitter.builder
        outer = builder.location
        builder.location = self.location(extent, [term.extent for term in operands])
        try:
            yield
        except Refusal as refusal:
            code = Code.TYPE if refusal.code is Code.INPUT else refusal.code
            message = f"in {self.quote(extent)}, {refusal}"
            raise self.error(code, message, extent, refusal.help) from None
        finally:
            builder.location = outer

    def add(
        self,
        op: Operation,
        extent: range,
        operands: Sequence[Term] = (),
        parts: Mapping[PartKey, range] | None = None,
    ) -> Sequence[SSAValue]:
        """Adds an op, whose first operands are written as `operands`. Returns its results."""
        implied = [None] * (len(op.operands) - len(operands))
        op.location = self.location(extent, [term.extent for term in operands] + implied, parts)
        if isinstance(op, FbyOp | PreOp | WindowOp | DelayOp | CurrentOp):
            kept = operands[isinstance(op, CurrentOp) :][:1]  # A carrier comes first.
            if kept and kept[0].type.kind == "u":
                op.attributes[UNSIGNED_STATE] = UnitAttr()
        self.body.emitter.block.add_op(op)
        return op.results

    def value(self, flow: Flow) -> SSAValue:
        """Returns the value in the node that a flow is."""
        stored = flow.tensor.stored
        if stored is not None and stored.type == flow.type.ir:
            return stored
        with self.building(flow.extent):
            return self.body.emitter.value(flow.tensor)

    def flow(self, value: SSAValue, type: DataType, extent: range) -> Flow:
        tensor = Tensor(type.dtype, type.shape, None, value, self.body.emitter)
        return Flow(tensor, extent, type.enumeration)

    def require_memory(self, word: tree.Lexeme) -> None:
        """Refuses what keeps state, where none may be kept."""
        if self.constant_role:
            message = f"{self.constant_role} must be a constant, but `{word.text}` changes in time"
            raise self.error(Code.TYPE, message, word)
        if self.body.function:
            message = f"the function {self.body.function} has no state, but `{word.text}` does"
            raise self.error(Code.TYPE, message, word, "declare it with `node`")

    # Reporting

    def span(self, place: "range | tree.Phrase | Term") -> Span:
        extent = place if isinstance(place, range) else place.extent
        return self.source.span(extent.start, extent.stop)

    def text(self, place: "range | tree.Phrase | Term") -> str:
        """Returns what the source says there, on one line."""
        extent = place if isinstance(place, range) else place.extent
        return " ".join(self.source.text[extent.start : extent.stop].split())

    def quote(self, place: "range | tree.Phrase | Term") -> str:
        extent = place if isinstance(place, range) else place.extent
        return quoted(self.text(extent[: 10 * LONGEST_QUOTE]))

    def error(
        self,
        code: Code,
        message: str,
        place: "range | tree.Phrase | Term",
        help: str | None = None,
        labels: Sequence[Label] = (),
    ) -> Error:
        """Returns an error to raise or report. It shows the calls that led here.

        One inside the standard library is put at the user's call, which is what can be mended.
        """
        if self.source.name.startswith(LIBRARY) and (call := self.body.users_call):
            labels = (*labels, Label(self.span(place), "in the library, here"))
            label = call.message.removesuffix(", used here")
            return Error([Diagnostic(code, message, call.span, label, labels, help=help)])
        labels = (*labels, *self.body.shown_calls)
        return Error([Diagnostic(code, message, self.span(place), labels=labels, help=help)])

    def suggestion(self, name: str, kind: str, built_in: Iterable[str] = ()) -> str | None:
        """Offers a `value`, `type` or `node` of a like name. That is slow, so only at first."""
        if len(self.body.program.diagnostics) >= _MOST_SUGGESTIONS:
            return None
        return did_you_mean(name, chain(built_in, self.names.known(kind)))

    def runaway(self, message: str, extent: range, help: str | None = None) -> Runaway:
        return Runaway(self.error(Code.LIMIT, message, extent, help).diagnostics[0])

    def report(self, problem: Error) -> None:
        self.body.has_errors = True
        for diagnostic in problem.diagnostics:
            key = (diagnostic.span, diagnostic.code)
            self.body.program.diagnostics.setdefault(key, diagnostic)


def evaluate_each(*jobs: tuple[Environment, tree.Expression]) -> list[list[Term]]:
    """Evaluates each expression in its environment, so that one's error hides no other's."""
    results: list[list[Term]] = []
    for env, expression in jobs:
        try:
            results.append(env.evaluate(expression))
        except Error as problem:
            env.report(problem)
    if len(results) < len(jobs):
        raise Error([])
    return results
