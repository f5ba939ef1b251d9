"""An xDSL context that finds the upstream ops. Nothing is imported or built until it is used."""

from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Attribute, Dialect, Operation

from lus.upstream.attributes import ElementwiseKind, TypeFunction
from lus.upstream.classes import op_class, xdsl_class
from lus.upstream.tables import DIALECTS, definition_of


def make_context() -> Context:
    """Makes a context in which unknown ops, types and attributes are carried in generic form."""
    context = _LazyContext(allow_unregistered=True)
    context.load_dialect(Builtin)
    for name in DIALECTS:
        context.register_dialect(name, lambda name=name: Dialect(name, [], _attributes_of(name)))
    return context


class _LazyContext(Context):
    def clone(self) -> Context:
        return _LazyContext(**vars(super().clone()))

    def _get_known_op(self, name: str) -> type[Operation] | None:
        if definition_of(name) is not None or xdsl_class(name) is not None:
            return op_class(name)
        return super()._get_known_op(name)


def _attributes_of(dialect: str) -> list[type[Attribute]]:
    if dialect == "arith":
        return list(import_module("xdsl.dialects.arith").Arith.attributes)
    if dialect == "linalg":
        stock = import_module("xdsl.dialects.linalg").Linalg.attributes
        return [*stock, ElementwiseKind, TypeFunction]
    return []
