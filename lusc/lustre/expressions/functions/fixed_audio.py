"""The composites of the fixed-point audio front end, each under its own name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lus import composites
from lus.diagnostics import Code, Error
from lusc.arrays.computing import composite
from lusc.arrays.refusals import require
from lusc.arrays.spectra import filter_bank
from lusc.lustre.core.conversions import mismatch, settled
from lusc.lustre.core.statics import constant_of
from lusc.lustre.core.terms import Flow, Term, known_array
from lusc.lustre.core.types import BUILT_IN_TYPES
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in

_SIGNATURES = {
    "fixed_window": ["int16 int16 int16"],
    "fixed_headroom": ["int16 int"],
    "fixed_rfft": ["int16 int16", "int int"],
    "fixed_irfft": ["int16 int16", "int int"],
    "fixed_energy": ["int16 uint32"],
    "fixed_sqrt": ["uint64 uint32"],
    "fixed_noise": ["uint32 uint32 uint32"],
    "fixed_denoise": ["uint32 uint32 uint32"],
    "fixed_pcan": ["uint32 uint32 int16 uint32"],
    "fixed_log": ["uint32 int16"],
}
"""The elements of the operands, and then that of the result. The IR does not tell signs apart."""

_BANK_SIGNATURES = ["uint32 int16 uint64", "f32 f32 f32", "real real real"]


@built_in(*_SIGNATURES)
def _fixed(call: BuiltInCall) -> Term:
    attributes = _attributes(call)
    flows, result = _operands(call, _SIGNATURES[call.name])
    with call.env.building(call.extent, flows):
        try:
            tensor = composite(call.name, [flow.tensor for flow in flows], result, **attributes)
        except Error as problem:
            reason = problem.diagnostics[0]
            raise call.env.error(Code.TYPE, reason.message, call.written, reason.help) from None
    return Flow(tensor, call.extent)


@built_in("filter_bank")
def _filter_bank(call: BuiltInCall) -> Term:
    """Takes a whole table, with a row for each channel, and keeps what is not zero."""
    (bins, table), result = _operands(call, _BANK_SIGNATURES)
    weights = known_array(table)
    if weights is None:
        raise call.env.error(Code.TYPE, "the weights of a filter bank must be a constant", table)
    with call.env.building(call.extent, [bins]):
        fits = weights.ndim == 2 and weights.shape[1:] == bins.type.shape
        require(fits, "the bins must be a vector, and the weights have a column for each")
        return Flow(filter_bank(bins.tensor, weights, result), call.extent)


def _attributes(call: BuiltInCall) -> dict[str, Any]:
    """Takes off the arguments `name = constant` that the composite has attributes for."""
    definition = composites.builtin(call.name)
    assert definition is not None
    attributes = {}
    for name in definition.attribute_names:
        if written := call.option(name):
            term = settled(call.env, constant_of(call.env, written, f"`{name}`"))
            attributes[name] = term.tensor.known(name).tolist()
    return attributes


def _operands(call: BuiltInCall, signatures: Sequence[str]) -> tuple[list[Flow], np.dtype[Any]]:
    """Returns the operands and the result's element. The first operand picks the signature."""
    choices = [[BUILT_IN_TYPES[name] for name in each.split()] for each in signatures]
    terms = call.terms(len(choices[0]) - 1)
    *wanted, result = next((c for c in choices if c[0] == terms[0].type.element), choices[0])
    flows = [settled(call.env, x, type.dtype) for x, type in zip(terms, wanted, strict=True)]
    for flow, type in zip(flows, wanted, strict=True):
        if flow.type.element != type:
            raise mismatch(call.env, flow, f"{call.what} needs {type} here", type)
    return flows, result.dtype
