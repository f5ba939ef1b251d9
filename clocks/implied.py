"""Explains a clash at an op that a Lustre source only implies.

A declaration implies a `lus.on_clock`. A `switch` or an automaton implies a `lus.when` for each
outer variable that a branch reads.
"""

from clocks.clock import Clock
from clocks.inference import Clash, Inference
from clocks.remedies import Party, counterexample, fix_value
from lus.base.locations import span_of, use_span
from lus.base.names import meaning_of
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
        help = fix_value(found, wanted)
        if span_of(op) == use_span(op, value):  # What a `switch` tests.
            message = f"{found.name} is on `{found.clock}`, but chooses variables on `{wanted}`"
        elif not meaning_of(op.result if meaning_of(op.result).title else value).is_declared:
            message = f"{subject} must be on `{wanted}` here, but {found.name} is on "
            message += f"`{found.clock}`"
        elif _can_be_written(found.clock):
            help += f", or declare {subject} on `{found.clock}`"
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


def _can_be_written(clock: Clock) -> bool:
    """Whether a declaration could state a clock. None can name the state of an automaton."""
    return not any(meaning_of(case.carrier).is_state for case in clock.steps)
