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
from lusc.lustre.loading import SUFFIXES, constant_from, loaded_constant
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parser import parse


def replacement_for(env: Environment, declaration: tree.ConstDecl, given: object) -> Flow | Numeral:
    """Takes numbers, an array, the path of a file of weights, or the text of an expression."""
    name = declaration.name
    try:
        term = _term(env, name, given)
    except Error as problem:
        if not problem.diagnostics:
            raise
        cause = problem.diagnostics[0]
        message = f"in the value given for {name.text}: {cause.message}"
        raise env.error(Code.INPUT, message, name, cause.help) from None
    return named_constant(env, declaration, replace(term, extent=name.extent))


def _term(env: Environment, name: tree.Lexeme, given: object) -> Flow | Numeral:
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _is_file_name(given)):
        path = Path(os.fspath(given)).absolute()
        key = None if path.suffix.lower() == ".npy" else name.text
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
        case [tree.ConstDecl(value=tree.Expression() as value)] if not parsed.diagnostics:
            return constant_of(env.within(source=source), value, "it")
    help = f"give a number, a list such as `[1, 2]`, or a file that ends in {', '.join(SUFFIXES)}"
    raise env.error(Code.INPUT, f"`{text}` is no expression", name, help)
