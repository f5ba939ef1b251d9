"""Finds an upstream op's row by its name. A dialect's table is imported when it is first used."""

from functools import cache
from importlib import import_module

from lus.upstream.definition import OpDefinition

DIALECTS = ("arith", "math", "complex", "tensor", "linalg", "scf", "func")


@cache
def _table(dialect: str) -> dict[str, OpDefinition]:
    return import_module(f"lus.upstream.dialects.{dialect}").OPS if dialect in DIALECTS else {}


@cache
def definition_of(name: str) -> OpDefinition | None:
    return _table(name.partition(".")[0]).get(name)


def op_names() -> list[str]:
    """Lists every upstream op that has a custom syntax and a verifier here."""
    return [name for dialect in DIALECTS for name in _table(dialect)]


def is_upstream(name: str) -> bool:
    """Tells whether `run` and `compile` cover this op."""
    definition = definition_of(name)
    return definition is not None and definition.runs
