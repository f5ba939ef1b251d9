"""The upstream ops by name, and a context that finds them. Nothing is built until it is used."""

from functools import cache
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Attribute, Dialect, Operation, OpTraits
from xdsl.traits import IsTerminator, Pure

from lus.upstream.attributes import ElementwiseKind, IteratorType, TypeFunction
from lus.upstream.definition import DefinedOp, Definition

DIALECTS = ("arith", "math", "complex", "tensor", "linalg", "scf", "func")


@cache
def _definitions(dialect: str) -> dict[str, Definition]:
    return import_module(f"lus.upstream.dialects.{dialect}").OPS if dialect in DIALECTS else {}


@cache
def definition_of(name: str) -> Definition | None:
    return _definitions(name.partition(".")[0]).get(name)


def op_names() -> list[str]:
    """Of every upstream op that has a custom syntax and a verifier here."""
    return [name for dialect in DIALECTS for name in _definitions(dialect)]


def is_upstream(name: str) -> bool:
    """Whether `run` and `compile` cover this op."""
    definition = definition_of(name)
    return definition is not None and definition.runs


@cache
def op_class(name: str) -> type[Operation]:
    """KeyError unless `name` is one of `op_names()`."""
    definition = definition_of(name)
    if definition is None:
        raise KeyError(name)
    members: dict[str, object] = {"name": name, "definition": definition}
    if definition.stock:
        # So that xDSL's passes, which go by class, know the op.
        dialect = name.partition(".")[0]
        stock = getattr(import_module(f"xdsl.dialects.{dialect}"), dialect.capitalize())
        bases = [op for op in stock.operations if op.name == name]
        if bases:
            return type(bases[0].__name__, (DefinedOp, *bases), members)
    traits = (IsTerminator(),) if definition.parents else (Pure(),) if definition.pure else ()
    members["traits"] = OpTraits(lambda: traits)
    return type(name.title().replace(".", "").replace("_", "") + "Op", (DefinedOp,), members)


class _LazyContext(Context):
    def clone(self) -> Context:
        return _LazyContext(**vars(super().clone()))

    def _get_known_op(self, name: str) -> type[Operation] | None:
        if definition_of(name) is not None:
            return op_class(name)
        return super()._get_known_op(name)


def _attributes_of(dialect: str) -> list[type[Attribute]]:
    if dialect == "arith":
        return list(import_module("xdsl.dialects.arith").Arith.attributes)
    return [ElementwiseKind, IteratorType, TypeFunction] if dialect == "linalg" else []


def make_context() -> Context:
    """Ops, types and attributes that it does not know are carried through in generic form."""
    context = _LazyContext(allow_unregistered=True)
    context.load_dialect(Builtin)
    for name in DIALECTS:
        context.register_dialect(name, lambda name=name: Dialect(name, [], _attributes_of(name)))
    return context
