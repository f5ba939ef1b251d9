"""Computes a call of a function where a constant is needed."""

from collections.abc import Sequence
from dataclasses import replace

from lus.base import limits
from lus.diagnostics import Code, Label
from lusc.lustre.core.body import NodeBody
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode, NamedValue, NameFrame
from lusc.lustre.core.statics import check_requirements, declared_constant, type_of
from lusc.lustre.core.terms import Term
from lusc.lustre.inference import spread_over_channels
from lusc.lustre.nodes import StaticArguments, environment_of
from lusc.lustre.syntax import tree


def folded_call(
    caller: Environment,
    call: tree.CallExpr,
    node: DeclaredNode,
    statics: StaticArguments,
    arguments: Sequence[Term],
) -> list[Term]:
    declaration = node.declaration
    name = declaration.name.text
    if declaration.body is None:
        message = f"{caller.constant_role} must be a constant, but {name} is external"
        raise caller.error(Code.TYPE, message, call.callee)
    if caller.body.depth >= limits.INSTANCE_DEPTH:
        message = f"calls are nested more than {limits.INSTANCE_DEPTH} deep here"
        raise caller.runaway(message, call.extent)
    calls = (Label(caller.span(call), f"in {name}, used here"), *caller.body.calls)
    body = NodeBody(caller.body.program, name, calls, caller.body.depth + 1)
    env = environment_of(node, body, statics).within(constant_role=caller.constant_role)
    check_requirements(env, declaration)
    for port, term in zip(declaration.inputs, arguments, strict=True):
        role = f"the input {port.name.text} of {name}"
        type = type_of(env, port.type)
        term = spread_over_channels(caller, term, declaration, port, type)
        env.names.values[port.name.text] = conformed(caller, term, type, role)
    for constant in declaration.constants:
        env.names.values[constant.name.text] = declared_constant(env, constant)
    frame = _OnDemand(env, declaration)
    return [replace(frame.computed(o.name), extent=call.extent) for o in declaration.outputs]


class _OnDemand(NameFrame):
    """A function's variables, each computed from its equation when it is first read."""

    def __init__(self, env: Environment, function: tree.NodeDecl) -> None:
        super().__init__(env.names)
        self.env = env.within(names=self)
        self.declared = {v.name.text: v for v in (*function.outputs, *function.variables)}
        self.results: dict[str, Term] = {}
        equations = [s for s in function.body or () if isinstance(s, tree.EquationStmt)]
        self.waiting = {target.text: each for each in equations for target in each.targets}

    def find(self, name: str) -> NamedValue | None:
        if name in self.declared:
            return self.computed(self.declared[name].name)
        return super().find(name)

    def computed(self, name: tree.Lexeme) -> Term:
        env = self.env
        if name.text not in self.results and (equation := self.waiting.pop(name.text, None)):
            terms = env.evaluate(equation.value)
            for target, term in zip(equation.targets, terms, strict=False):
                if declared := self.declared.get(target.text):
                    type = type_of(env, declared.type)
                    self.results[target.text] = conformed(env, term, type, target.text)
        if name.text not in self.results:
            message = f"{env.constant_role} must be a constant, but {name.text} cannot be computed"
            help = "it needs a plain equation that does not depend on itself"
            raise env.error(Code.TYPE, message, name, help)
        return self.results[name.text]
