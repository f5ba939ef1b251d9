"""Gives terms their types. Only what has no type of its own ever converts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod

import numpy as np

from lus.diagnostics import Code, Error
from lusc.arrays.arithmetic import common_shape
from lusc.arrays.dtypes import INT64, DType
from lusc.arrays.layout import broadcast
from lusc.arrays.refusals import Malformed
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow, Numeral, Pending, Quoted, Term
from lusc.lustre.core.types import BOOLEAN, INT, REAL, DataType

ANY = "biufce"
NUMBERS = "iufc"
ORDERED = "iuf"
INTEGERS = "iu"
FLOATS = "f"
"""Sets of `DataType.kind`."""

_KIND_WORDS = {
    NUMBERS: "numbers",
    ORDERED: "integers or floats",
    INTEGERS: "integers",
    FLOATS: "floats",
    "fc": "floats",
    "c": "complex numbers",
    "b": "bool",
    "biu": "integers or bool",
}
_BITWISE = {"`and`": "`land`", "`or`": "`lor`", "`xor`": "`lxor`", "`not`": "`lnot`"}


def mismatch(env: Environment, term: Term, demand: str, wanted: DataType | None = None) -> Error:
    """Returns the error for a term whose type is not as `demand` says."""
    help = None
    found = term.type
    if wanted and wanted.dtype != found.dtype and wanted.kind in ORDERED and found.kind in ORDERED:
        help = f"nothing converts unasked: write `{wanted.element}(…)`"
    elif wanted and wanted.kind == "b" and found.kind in ORDERED:
        help = "compare it, as in `… <> 0`"
    return env.error(Code.TYPE, f"{demand}, but {env.quote(term)} is {found}", term, help)


def settled(env: Environment, term: Term, dtype: DType | None = None) -> Flow:
    """Returns a term with a type: its own, else `dtype` if it can take that, else its default."""
    if isinstance(term, Flow):
        return term
    kind = "b" if dtype is None else DataType(dtype).kind
    if dtype is None or kind == "b":
        dtype = term.default
    if isinstance(term, Pending):
        return replace(term.build(dtype), extent=term.extent)
    if term.type.kind == "f" and kind in INTEGERS:
        dtype = term.default
    if dtype not in term.tensors:
        term.tensors[dtype] = replace(_tensor_of(env, term, dtype), declared_at=term.declared_at)
    return Flow(term.tensors[dtype], term.extent)


def _tensor_of(env: Environment, numeral: Numeral, dtype: DType) -> Tensor:
    numbers = numeral.numbers
    type = DataType(dtype)
    if type.kind in INTEGERS:
        limits = np.iinfo(dtype)
        for number in (int(numbers.min()), int(numbers.max())):
            if not limits.min <= number <= limits.max:
                message = f"{_shown(env, numeral, number)} does not fit {type}"
                help = f"{type} holds {limits.min} to {limits.max}"
                raise env.error(Code.TYPE, message, numeral, help)
        array = numbers.astype(dtype)
    else:
        if numeral.is_truncated:
            message = f"{env.quote(numeral)} divides integers, so it is no {type}"
            help = f"write a point in a number, as in `1.0 / 2`, or truncate with `{type}(…)`"
            raise env.error(Code.TYPE, message, numeral, help)
        try:
            with np.errstate(over="raise"):
                array = (numbers.astype(REAL) if numbers.dtype == object else numbers).astype(dtype)
        except (OverflowError, FloatingPointError):
            message = f"{env.quote(numeral)} is too large for {type}"
            raise env.error(Code.TYPE, message, numeral) from None
    exact = None if numbers.shape else numbers.item()
    is_as_stored = dtype == numbers.dtype and type.kind != "u"
    return Quoted(
        dtype,
        array.shape,
        array,
        name=numeral.name,
        exact=exact if isinstance(exact, int | Fraction) else None,
        entry=numeral.entry if is_as_stored else None,
    )


def _shown(env: Environment, numeral: Numeral, number: int) -> str:
    quote = env.quote(numeral)
    if number.bit_length() > 128 or quote == f"`{number}`":
        return quote
    return f"{number}, in {quote},"


def conformed(env: Environment, term: Term, wanted: DataType, role: str) -> Flow:
    """Returns the term as a flow of the wanted type, or refuses it as `role`."""
    flow = settled(env, term, None if wanted.enumeration else wanted.dtype)
    if not _has_own_shape(term) and flow.type.element == wanted.element:
        flow = spread(env, flow, wanted)
    if flow.type != wanted:
        raise mismatch(env, flow, f"{role} is {wanted}", wanted)
    return flow


def _has_own_shape(term: Term) -> bool:
    """A literal has none. `true` and `false` are literals, though their type is fixed."""
    return isinstance(term, Flow) and (term.type != BOOLEAN or term.tensor.array is None)


def spread(env: Environment, flow: Flow, wanted: DataType) -> Flow:
    """Repeats a scalar. A table or a file of another shape is more likely a mistake."""
    if flow.tensor.shape or not wanted.shape:
        return flow
    with env.building(flow.extent):
        return replace(flow, tensor=broadcast(flow.tensor, wanted.shape))


def joint_default(terms: Sequence[Term], kinds: str = ANY) -> DType:
    """Returns the type that terms without one take together. Floats win over integers."""
    types = [term.type for term in terms]
    if "i" not in kinds:
        types.append(DataType(REAL))
    return max(types, key=lambda type: (type.kind == "f", type.dtype not in (INT, REAL))).dtype


def unified(
    env: Environment, terms: Sequence[Term], what: str, kinds: str = ANY, dtype: DType | None = None
) -> list[Flow]:
    """Returns the operands of `what` as flows of one element type, which is one of `kinds`."""
    typed = [term for term in terms if isinstance(term, Flow)]
    if typed:
        dtype = None if typed[0].enumeration else typed[0].tensor.dtype
    elif dtype is None:
        dtype = joint_default(terms, kinds)
    flows = [settled(env, term, dtype) for term in terms]
    for flow in flows:
        if flow.type.kind not in kinds:
            demand = f"{what} needs {_KIND_WORDS.get(kinds, 'numbers')}"
            if what in _BITWISE and all(each.type.kind in INTEGERS for each in flows):
                message = f"{demand}, but {env.quote(flow)} is {flow.type}"
                help = f"to work on bits write {_BITWISE[what]}, or else compare, as in `… <> 0`"
                raise env.error(Code.TYPE, message, flow, help)
            raise mismatch(env, flow, demand, DataType(np.dtype(bool)) if kinds == "b" else None)
    leader = typed[0] if typed else flows[0]
    for flow in flows:
        if (flow.tensor.dtype, flow.enumeration) != (leader.tensor.dtype, leader.enumeration):
            demand = f"{what} needs one type: {env.quote(leader)} is {leader.type}"
            raise mismatch(env, flow, demand, leader.type)
    return flows


def of_one_shape(
    env: Environment, terms: Sequence[Term], flows: list[Flow], what: str
) -> list[Flow]:
    """Spreads those of `flows` whose terms had no type, and requires one shape of all."""
    typed = [flow for term, flow in zip(terms, flows, strict=True) if _has_own_shape(term)]
    leader = typed[0] if typed else max(flows, key=lambda flow: flow.tensor.size)
    pairs = zip(terms, flows, strict=True)
    flows = [f if _has_own_shape(term) else spread(env, f, leader.type) for term, f in pairs]
    for flow in flows:
        if flow.tensor.shape != leader.tensor.shape:
            demand = f"{what} needs one shape: {env.quote(leader)} is {leader.type}"
            raise mismatch(env, flow, demand)
    return flows


def require_broadcast(env: Environment, flows: Sequence[Flow]) -> None:
    shape: tuple[int, ...] = ()
    for flow in flows:
        try:
            shape = common_shape(shape, flow.tensor.shape) if flow.tensor.shape else shape
        except Malformed:
            demand = f"the shape {list(shape)} must broadcast with the next operand"
            raise mismatch(env, flow, demand) from None


def uniform(
    env: Environment,
    terms: Sequence[Term],
    extent: range,
    what: str,
    build: Callable[[list[Flow]], Tensor],
    kinds: str = ANY,
    folds: bool = True,
) -> Term:
    """Applies an operation whose result has the element type of its operands.

    If they have none, neither has the result. It `folds` if numerals then give a numeral.
    """

    def built(dtype: DType | None = None) -> Flow:
        flows = unified(env, terms, what, kinds, dtype)
        with env.building(extent, flows):
            return Flow(build(flows), extent, flows[0].enumeration)

    if any(isinstance(term, Flow) for term in terms):
        return built()
    default = joint_default(terms, kinds)
    is_real = DataType(default).kind == "f"
    numerals = [term for term in terms if isinstance(term, Numeral)]
    numbers = None
    if folds and len(numerals) == len(terms):
        widest = default if default == np.uint64 else INT64
        numbers = built(REAL if is_real else widest).tensor.array  # A guarded fault has none.
    if numbers is None:
        return Pending(built, extent, default, max((term.type.shape for term in terms), key=prod))
    is_truncated = any(numeral.is_truncated for numeral in numerals)
    return Numeral(numbers if is_real else numbers.astype(object), extent, default, is_truncated)
