"""Explains a clash at an op that a Lustre source only implies.

A declaration implies a `lus.on_clock`. A `switch` or an automaton implies a `lus.when` for each
outer variable that a branch reads.
"""

from clocks.inference import Clash, Inference
from clocks.remedies import Party, counterexample, fix_value
from lus.base.locations import span_of, use_span
from lus.base.spelled import is_copy_of, is_ir, spelled_op, spelled_use, written_operator
from lus.diagnostics import Code, Diagnostic, Label
from lus.ops import OnClockOp, WhenOp


def explain_implied(clash: Clash, inference: Inference) -> Diagnostic | None:
    """Returns None for an op that the user wrote."""
    op = clash.op
    value = clash.demand.value
    if is_ir(op):
        return None
    wanted = inference.resolve(clash.demand.clock)
    found = Party(spelled_use(op, value), inference.clock_of(value))
    if isinstance(op, OnClockOp):
        found.name = spelled_use(op, value, prefers_text=True)
        subject = written_operator(op) or ""
        message = f"{subject} is declared on `{wanted}`, but {found.name} is on `{found.clock}`"
        reason = f"on {wanted}"
        help = f"{fix_value(found, wanted)}, or declare {subject} on `{found.clock}`"
        if span_of(op) == use_span(op, value):  # What a `switch` tests.
            message = f"{found.name} is on `{found.clock}`, but chooses variables on `{wanted}`"
            help = fix_value(found, wanted)
    elif isinstance(op, WhenOp) and is_copy_of(op.result, op.value):
        subject = f"this {spelled_op(op)}"
        message = f"{subject} runs on `{wanted}`, but {found.name} is on `{found.clock}`"
        reason = f"on {wanted}, like the variables that it defines"
        help = f"{fix_value(found, wanted)}, outside {subject}"
    else:
        return None
    span = use_span(op, value)
    place = span_of(op)
    labels = (Label(place, reason),) if place and place != span else ()
    notes = tuple(counterexample(found, Party(subject, wanted), both_are_values=False))
    return Diagnostic(Code.CLOCK_MISMATCH, message, span, f"on {found.clock}", labels, notes, help)
