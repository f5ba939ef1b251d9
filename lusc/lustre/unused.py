"""Checks what can be checked of the nodes with static parameters that nothing uses."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from lus.base.damage import Damage
from lus.base.locations import Source
from lus.diagnostics import Code, Diagnostic, Error
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.tensor import full
from lusc.lustre.core.body import Elaboration, NodeBody
from lusc.lustre.core.environment import Runaway
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.statics import type_of
from lusc.lustre.core.terms import Flow, Numeral
from lusc.lustre.core.types import DataType
from lusc.lustre.namespaces import TopNames
from lusc.lustre.nodes import StaticArgument, StaticArguments, environment_of, use_of
from lusc.lustre.syntax import tree

_ANY_SIZE = 4
_WHATEVER_THE_SIZES = (Code.UNDEFINED, Code.SYNTAX)


def check_unused(names: TopNames) -> None:
    """Tries each with made-up arguments, and reports the errors that no others would mend.

    A node whose only parameters are `const` inputs may be the top of a program, as in Kind 2.
    They then become plain inputs, unless the body needs them to be constants.
    """
    program = names.program
    trial = _trial_of(program)
    for node in reversed(names.nodes.values()):
        if node in program.used or not node.declaration.is_generic:
            continue
        found = _errors(trial, node, _made_up(trial, node))
        for key, diagnostic in found.items():
            if diagnostic.code in _WHATEVER_THE_SIZES:
                program.diagnostics.setdefault(key, replace(diagnostic, labels=()))
        if not node.declaration.statics and _errors(trial, node, {}).keys() <= found.keys():
            with suppress(Error):
                use_of(program, node, {})


def try_header(names: TopNames, wreck: tree.NodeDecl, source: Source) -> None:
    """Tries what is left of a node after a syntax error, so that its variables have clocks."""
    trial = _trial_of(names.program)
    node = DeclaredNode(wreck, source, names)
    _errors(trial, node, _made_up(trial, node))


def _trial_of(program: Elaboration) -> Elaboration:
    damage = Damage(symbols=set(program.damage.symbols), any_symbol=program.damage.any_symbol)
    return Elaboration(damage, steps_left=program.steps_left, bodies=program.tried)


def _errors(
    trial: Elaboration, node: DeclaredNode, statics: StaticArguments
) -> dict[Hashable, Diagnostic]:
    trial.diagnostics = {}
    with suppress(Error, Runaway, RecursionError):
        use_of(trial, node, statics)
    return trial.diagnostics


def _made_up(trial: Elaboration, node: DeclaredNode) -> StaticArguments:
    statics: dict[str, StaticArgument] = {}
    fixed = [port for port in node.declaration.inputs if port.is_const]
    for parameter in (*node.declaration.statics, *fixed):
        name = parameter.name
        statics[name.text] = Numeral.of(_ANY_SIZE, name.extent)
        if isinstance(parameter, tree.StaticDecl) and parameter.kind is tree.StaticKind.TYPE:
            statics[name.text] = DataType(FLOAT)
        elif parameter.type is not None:
            with suppress(Error, Runaway):
                type = type_of(environment_of(node, NodeBody(trial), statics), parameter.type)
                value = full(type.shape, 0 if type.enumeration else _ANY_SIZE, type.dtype)
                statics[name.text] = Flow(value, name.extent, type.enumeration)
    return statics
