"""The op classes of the upstream dialects, and a context that finds them."""

from functools import cache
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Operation

DIALECTS = ("arith", "math", "complex", "tensor", "linalg", "scf", "func")


def _stock(dialect: str):
    return getattr(import_module(f"xdsl.dialects.{dialect}"), dialect.capitalize())


def is_upstream(name: str) -> bool:
    return name.partition(".")[0] in DIALECTS


@cache
def op_class(name: str) -> type[Operation]:
    for op in _stock(name.partition(".")[0]).operations:
        if op.name == name:
            return op
    from xdsl.irdl import traits_def

    return type(name, (Operation,), {"name": name, "traits": traits_def()})


def make_context() -> Context:
    context = Context(allow_unregistered=True)
    context.load_dialect(Builtin)
    for dialect in DIALECTS:
        context.register_dialect(dialect, lambda dialect=dialect: _stock(dialect))
    return context
