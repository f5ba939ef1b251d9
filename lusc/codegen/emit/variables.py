"""Bounds the size of C functions, and with it their stack and the C compiler's time for each.

Runs of statements move to functions of their own. Only then is it known which variables are
local, and which are shared between functions and must live in `N_state`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lusc.codegen import c
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

LONGEST = 500
"""In statements or, where the stack is small, in the bytes that they might spill to it."""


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


class SiteMark(c.Do):
    """Tells the profiler what follows. It has no say in where functions are cut."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class _Part(c.Statement):
    """A run of statements that will become a function of its own."""

    body: Sequence[c.Statement]


def checked(call: c.Expr) -> c.Statement:
    """A call whose result is a fault's number, or 0."""
    fault = c.Name("fault")
    return c.Compound([c.Declare("int", "fault", call), c.If(fault, [c.Return(fault)])])


def nodes_in(root: object) -> Iterator[object]:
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
    for node in nodes_in(statements):
        if isinstance(node, CVariable):
            found[node] = None
        elif isinstance(node, _Part):
            found |= variables_in(node.body)
    return found


def _bodies(statement: c.Statement) -> tuple[str, ...]:
    if isinstance(statement, c.If):
        return "then", "otherwise"
    return ("body",) if isinstance(statement, c.While | c.For | c.Compound) else ()


def divide(statements: Sequence[c.Statement], target: Target) -> list[c.Statement]:
    """Marks the parts. A `Compound` or a `For` has plain locals, so it is never cut."""
    return _divide(statements, target.has_small_stack)[0]


def _divide(statements: Sequence[c.Statement], by_bytes: bool) -> tuple[list[c.Statement], int]:
    weights = [_weight(statement, by_bytes) for statement in statements]
    inner: list[tuple[int, int, str]] = []
    for number, statement in enumerate(statements):
        if isinstance(statement, c.If | c.While):
            for name in _bodies(statement):
                body, weight = _divide(getattr(statement, name), by_bytes)
                setattr(statement, name, body)
                weights[number] += weight
                inner.append((weight, number, name))
    # A slow clock's code goes first, so that the cycles between its ticks pay for no call.
    total = sum(weights)
    for weight, number, name in sorted(inner, reverse=True):
        if by_bytes and total > LONGEST and weight > LONGEST // 8:
            setattr(statements[number], name, [_Part(getattr(statements[number], name))])
            weights[number] -= weight - _part_weight(by_bytes)
            total -= weight - _part_weight(by_bytes)
    weighed = list(zip(statements, weights, strict=True))
    while (total := sum(weight for _, weight in weighed)) > LONGEST:
        weighed = [(_Part(run), _part_weight(by_bytes)) for run in _runs(weighed)]
    return [statement for statement, _ in weighed], total


def _part_weight(by_bytes: bool) -> int:
    return min(16, LONGEST // 2) if by_bytes else 4


def _weight(statement: c.Statement, by_bytes: bool) -> int:
    """That of a statement, without the bodies that can be cut."""
    match statement:
        case SiteMark():
            return 0
        case c.For(body=body) | c.Compound(body):
            return 1 + sum(_weight(inner, by_bytes) for inner in body)
        case Define(variable) | c.Assign(CVariable() as variable) if by_bytes:
            return 8 if variable.type in ("double", "int64_t") else 4
        case c.Do(c.Call(_, arguments)) | c.Declare(value=c.Call(_, arguments)) if by_bytes:
            return 4 * len(arguments)
    return 1


def _runs(weighed: Sequence[tuple[c.Statement, int]]) -> Iterator[list[c.Statement]]:
    run: list[c.Statement] = []
    length = 0
    for statement, weight in weighed:
        if length and weight and length + weight > LONGEST:
            # The mark of the statement that did not fit goes with it.
            following = [run.pop()] if isinstance(run[-1], SiteMark) else []
            yield run
            run = list[c.Statement](following)
            length = 0
        run.append(statement)
        length += weight
    yield run


@dataclass
class Placer:
    """Settles the variables of one function and of its parts."""

    unit: Unit
    memory: Sequence[c.Declare]
    """The parameters that point to the state, and to scratch that is apart."""
    _users: Counter[CVariable] = field(default_factory=Counter[CVariable])

    def settle(self, statements: Sequence[c.Statement]) -> None:
        pending = [statements]
        while pending:
            nodes = list(nodes_in(pending.pop()))
            self._users.update({node for node in nodes if isinstance(node, CVariable)})
            pending += [node.body for node in nodes if isinstance(node, _Part)]
        for variable in variables_in(statements):
            if self._users[variable] > 1 and variable.in_memory:
                variable.value = variable.in_memory()
                variable.is_local = False

    def body(self, statements: Sequence[c.Statement]) -> list[c.Statement]:
        """The statements of a function, after the declarations that they need."""
        nodes = list(nodes_in(statements))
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
        memory = [c.Name(parameter.name) for parameter in self.memory]
        body = [*(c.Do(c.Cast("void", pointer)) for pointer in memory), *self.body(statements)]
        can_fault = any(isinstance(node, c.Return) for node in nodes_in(body))
        parameters = [*self.memory, *(variable.declaration for variable in passed)]
        result, ending = ("int", [c.Return(0)]) if can_fault else ("void", [])
        name = self.unit.define(c.Function(result, "part", parameters, [*body, *ending]), False)
        call = c.call(name, *memory, *passed)
        return checked(call) if can_fault else c.Do(call)
