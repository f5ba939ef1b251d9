"""Bounds the size of C functions, so that the C compiler's time grows in step with the program.

Runs of statements move to functions of their own. Only then is it known which variables are
local, and which are shared between functions and must live in `N_state`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lusc.codegen import c
from lusc.codegen.writing.unit import Unit

LONGEST = 500
"""In statements."""


@dataclass(eq=False, slots=True)
class CVariable(c.Later):
    """A scalar that ends up as a local, or in `N_state` if several functions share it."""

    type: str = ""
    in_memory: Callable[[], c.Expr] | None = None
    """Where it goes if it is shared. A parameter has no such place, and is passed on instead."""
    is_local: bool = True

    @property
    def declaration(self) -> c.Declare:
        return c.Declare(self.type, c.expression(self))


@dataclass(slots=True)
class Define(c.Statement):
    """The only assignment to a variable, which comes before its uses."""

    variable: CVariable
    value: c.Term


@dataclass(eq=False, slots=True)
class _Part(c.Statement):
    """A run of statements that will become a function of its own."""

    body: Sequence[c.Statement]


def checked(call: c.Expr) -> c.Statement:
    """A call whose result is a fault's number, or 0."""
    fault = c.Name("fault")
    return c.Compound([c.Declare("int", "fault", call), c.If(fault, [c.Return(fault)])])


def _nodes(root: object) -> Iterator[object]:
    """Everything in a tree, short of what lies in its parts."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list | tuple):
            pending += reversed(node)
        elif isinstance(node, c.Expr | c.Statement):
            yield node
            if not isinstance(node, c.Later | c.Name | _Part):
                pending += [getattr(node, name) for name in reversed(node.__slots__)]


def variables_in(statements: Sequence[c.Statement]) -> dict[CVariable, None]:
    """The variables that the statements use, those in their parts too."""
    found: dict[CVariable, None] = {}
    for node in _nodes(statements):
        if isinstance(node, CVariable):
            found[node] = None
        elif isinstance(node, _Part):
            found |= variables_in(node.body)
    return found


def _bodies(statement: c.Statement) -> tuple[str, ...]:
    if isinstance(statement, c.If):
        return "then", "otherwise"
    return ("body",) if isinstance(statement, c.While | c.For | c.Compound) else ()


def divide(statements: Sequence[c.Statement]) -> list[c.Statement]:
    """Marks the parts. A `Compound` or a `For` has plain locals, so it is never cut."""
    return _divide(statements)[0]


def _divide(statements: Sequence[c.Statement]) -> tuple[list[c.Statement], int]:
    weighed: list[tuple[c.Statement, int]] = []
    for statement in statements:
        weight = 1
        for name in _bodies(statement):
            body = getattr(statement, name)
            if isinstance(statement, c.If | c.While):
                body, inner = _divide(body)
                setattr(statement, name, body)
                weight += inner
            else:
                weight += len(body)
        weighed.append((statement, weight))
    while (total := sum(weight for _, weight in weighed)) > LONGEST:
        weighed = [(_Part(run), 4) for run in _runs(weighed)]
    return [statement for statement, _ in weighed], total


def _runs(weighed: Sequence[tuple[c.Statement, int]]) -> Iterator[list[c.Statement]]:
    run: list[c.Statement] = []
    length = 0
    for statement, weight in weighed:
        if run and length + weight > LONGEST:
            yield run
            run = []
            length = 0
        run.append(statement)
        length += weight
    yield run


@dataclass
class Placer:
    """Settles the variables of one function and of its parts."""

    unit: Unit
    state: c.Declare
    _users: Counter[CVariable] = field(default_factory=Counter[CVariable])

    def settle(self, statements: Sequence[c.Statement]) -> None:
        pending = [statements]
        while pending:
            nodes = list(_nodes(pending.pop()))
            self._users.update({node for node in nodes if isinstance(node, CVariable)})
            pending += [node.body for node in nodes if isinstance(node, _Part)]
        for variable in variables_in(statements):
            if self._users[variable] > 1 and variable.in_memory:
                variable.value = variable.in_memory()
                variable.is_local = False

    def body(self, statements: Sequence[c.Statement]) -> list[c.Statement]:
        """The statements of a function, after the declarations that they need."""
        nodes = list(_nodes(statements))
        defined = {node.variable for node in nodes if isinstance(node, Define)}
        variables = dict.fromkeys(node for node in nodes if isinstance(node, CVariable))
        declarations = [
            c.Declare(variable.type, c.expression(variable), 0)
            for variable in variables
            if variable.in_memory and variable.is_local and variable not in defined
        ]
        return [*declarations, *self._resolved(statements)]

    def _resolved(self, statements: Sequence[c.Statement]) -> list[c.Statement]:
        resolved: list[c.Statement] = []
        for statement in statements:
            for name in _bodies(statement):
                setattr(statement, name, self._resolved(getattr(statement, name)))
            match statement:
                case Define(variable, value) if variable.is_local:
                    resolved.append(c.Declare(variable.type, c.expression(variable), value))
                case Define(variable, value):
                    resolved.append(c.Assign(variable, value))
                case _Part(body):
                    resolved.append(self._call(body))
                case _:
                    resolved.append(statement)
        return resolved

    def _call(self, statements: Sequence[c.Statement]) -> c.Statement:
        passed = [variable for variable in variables_in(statements) if not variable.in_memory]
        state = c.Name(self.state.name)
        body = [c.Do(c.Cast("void", state)), *self.body(statements)]
        can_fault = any(isinstance(node, c.Return) for node in _nodes(body))
        parameters = [self.state, *(variable.declaration for variable in passed)]
        result, ending = ("int", [c.Return(0)]) if can_fault else ("void", [])
        name = self.unit.define(c.Function(result, "part", parameters, [*body, *ending]), False)
        call = c.call(name, state, *passed)
        return checked(call) if can_fault else c.Do(call)
