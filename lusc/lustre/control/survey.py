"""What must be known of a block before it is elaborated: what it defines."""

from collections.abc import Iterable, Iterator

from lusc.lustre.syntax import tree

Targets = dict[str, tree.NameExpr]
"""Variables by name, each with the first place that defines it."""


def targets_of(body: tree.Stmts, own: Iterable[tree.VariableDecl] = ()) -> Targets:
    """Finds the variables that a block defines, apart from its `own` and those of inner blocks."""
    hidden = {variable.name.text for variable in own}
    found: Targets = {}
    for statement in body:
        for target in _targets_in(statement):
            if target.text not in hidden:
                found.setdefault(target.text, target)
    return found


def _targets_in(statement: tree.Stmt) -> Iterator[tree.NameExpr]:
    match statement:
        case tree.EquationStmt():
            yield from statement.targets
        case tree.ResetStmt():
            yield from targets_of(statement.body).values()
        case tree.LocalStmt():
            yield from targets_of(statement.body, statement.variables).values()
        case tree.SwitchStmt():
            for branch in statement.branches:
                yield from targets_of(branch.body).values()
        case tree.AutomatonStmt():
            for state in statement.states:
                yield from targets_of(state.body, state.variables).values()


def stated_lasts(body: tree.Stmts) -> set[str]:
    """Finds each outer `x` for which a block says `last x = …`, outside any branch."""
    found: set[str] = set()
    for statement in body:
        match statement:
            case tree.LastStmt():
                found.add(statement.variable.text)
            case tree.ResetStmt():
                found |= stated_lasts(statement.body)
            case tree.LocalStmt():
                own = {variable.name.text for variable in statement.variables}
                found |= stated_lasts(statement.body) - own
    return found
