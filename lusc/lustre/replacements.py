"""The values that `--const` and `constants=` put in place of top-level constants."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from lus.base.locations import Source
from lus.diagnostics import Code, Error
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.statics import constant_of, named_constant
from lusc.lustre.core.terms import Flow, Numeral
from lusc.lustre.core.types import INT, REAL
from lusc.lustre.loading import SUFFIXES, constant_from, loaded_constant
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parser import parse


def replacement_for(env: Environment, declaration: tree.ConstDecl, given: object) -> Flow | Numeral:
    """Takes numbers, an array, the path of a file of weights, or the text of an expression."""
    name = declaration.name
    try:
        term = _term(env, declaration, given)
    except Error as problem:
        if not problem.diagnostics:
            raise
        cause = problem.diagnostics[0]
        message = f"in the value given for {name.text}: {cause.message}"
        raise env.error(Code.INPUT, message, name, cause.help) from None
    is_whole = isinstance(term, Numeral) and term.numbers.dtype == object and term.default == INT
    if is_whole and _is_written_as_real(declaration):
        term = replace(
            term, default=REAL
        )  # Else `gain / 4` would turn into a division of integers.
    return named_constant(env, declaration, replace(term, extent=name.extent))


def _is_written_as_real(declaration: tree.ConstDecl) -> bool:
    value = declaration.value
    value = value.operand if isinstance(value, tree.UnaryExpr) else value
    is_real = isinstance(value, tree.NumberExpr) and not isinstance(value.value, int)
    return is_real and declaration.type is None


def _key(declaration: tree.ConstDecl) -> str:
    """Returns the key that the constant's own `load` names, or else its name."""
    match declaration.value:
        case tree.CallExpr(
            callee=tree.Lexeme(text="load"), arguments=[_, tree.StringExpr() as key]
        ):
            return key.text
    return declaration.name.text


def _term(env: Environment, declaration: tree.ConstDecl, given: object) -> Flow | Numeral:
    name = declaration.name
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _is_file_name(given)):
        path = Path(os.fspath(given)).absolute()
        key = None if path.suffix.lower() == ".npy" else _key(declaration)
        return loaded_constant(env, path.as_posix(), key, name.extent)
    if isinstance(given, str):
        return _expression(env, name, given)
    try:
        array = np.array(given)
    except ValueError:
        raise env.error(Code.INPUT, "its rows differ in length", name) from None
    return constant_from(env, array, name.extent, has_width=hasattr(given, "dtype"))


def _is_file_name(text: str) -> bool:
    return Path(text).suffix.lower() in SUFFIXES


def _expression(env: Environment, name: tree.Lexeme, text: str) -> Flow | Numeral:
    source = Source("--const", f"const value = {text}\n;", notation=env.source.notation)
    parsed = parse(source)
    match parsed.declarations:
        case [tree.ConstDecl(value=tree.UnsupportedExpr())]:
            pass  # The name of another kind of file, such as `taps.csv`, reads as a field.
        case [tree.ConstDecl(value=tree.Expression() as value)] if not parsed.diagnostics:
            return constant_of(env.within(source=source), value, "it")
    help = f"give a number, a list such as `[1, 2]`, or a file that ends in {', '.join(SUFFIXES)}"
    raise env.error(Code.INPUT, f"`{text}` is no expression", name, help)
