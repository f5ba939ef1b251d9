"""Each kind of diagnostic in three sentences, for tools that show them beside a message."""

from typing import NamedTuple

from lus.diagnostics import Code


class CodeDescription(NamedTuple):
    summary: str
    detail: str
    remedy: str


DESCRIPTIONS = {
    Code.SYNTAX: CodeDescription(
        "The text is not a well-formed program.",
        "Besides malformed text, this covers unknown ops and names that are defined twice.",
        "Compare the op with the form that the message shows. The usual slips are commas between "
        "the operands of a lus op, and an op without its dialect.",
    ),
    Code.UNDEFINED: CodeDescription(
        "A name refers to nothing.",
        "No value, node, function or included file has this name.",
        "Correct the name, define it, or bring in its file with an include.",
    ),
    Code.TYPE: CodeDescription(
        "A value has the wrong type or shape.",
        "An op or a port is given something other than it takes, and nothing is converted by "
        "itself.",
        "Convert or reshape the value, or correct the type that is written.",
    ),
    Code.BAD_SIGNATURE: CodeDescription(
        "A node's ports or its clock clause make no sense.",
        "Labels are distinct, port attributes fit their types, and a clock's carriers are i1 "
        "ports.",
        "Give each port one label, and one clock if there is a clause. An input's clock names "
        "inputs only.",
    ),
    Code.CLOCK_MISMATCH: CodeDescription(
        "A value would be read on a cycle in which it is absent.",
        "The operands of an op must be present on the same cycles.",
        "Sample the faster value with `when`, or hold the slower one with `current` or `merge`.",
    ),
    Code.CLOCK_ESCAPE: CodeDescription(
        "A port's clock needs a carrier that callers cannot see.",
        "Callers can tell when a port is present only from the node's other ports.",
        "Make the carrier a port, or bring the value back to an outer clock.",
    ),
    Code.CAUSALITY: CodeDescription(
        "A value depends on itself within one cycle.",
        "No order of the equations computes each value before it is read.",
        "Put a delay, such as `fby`, on the loop.",
    ),
    Code.RECURSION: CodeDescription(
        "A node or function reaches itself.",
        "Memory is laid out at compile time, so nothing may contain itself.",
        "Use a delay for a recurrence over time, and an scf loop for one within a cycle.",
    ),
    Code.UNINITIALIZED: CodeDescription(
        "The first value of a `pre` can be seen.",
        "A `pre` has no value of its own on its first tick.",
        "Use `fby`, which states the first value.",
    ),
    Code.UNSUPPORTED: CodeDescription(
        "An op, type or option is not covered.",
        "The program may be well formed, but lusc cannot do this with it.",
        "Use another form, or give the op a decomposition or an external function.",
    ),
    Code.LIMIT: CodeDescription(
        "The program is too big or too deeply nested.",
        "It passes a bound that keeps time and memory in check.",
        "Stay below the limit that the message states. Large constants belong in a file.",
    ),
    Code.INPUT: CodeDescription(
        "A file cannot be read or written, or its data does not fit.",
        "This covers programs, folders, weights, models and traces.",
        "Check the path and its permissions, and that the data has the type and shape that the "
        "program states.",
    ),
    Code.FAULT: CodeDescription(
        "An op has no result for its operands.",
        "A run stopped, for instance at a division by zero, an index out of range or a check.",
        "Guard the op, or keep its operands in range.",
    ),
    Code.FALSIFIED: CodeDescription(
        "Some inputs break a check, or make an op fault.",
        "`lusc prove` found a run that meets the assumptions and fails, and has replayed it.",
        "Correct the program or the check, or rule those inputs out with an assumption.",
    ),
    Code.UNPROVED: CodeDescription(
        "A property is neither proved nor falsified.",
        "The time ran out, or the property depends on what the prover does not model.",
        "Allow more time, or add checks that state the facts on which it rests.",
    ),
    Code.VACUOUS: CodeDescription(
        "The assumptions rule out every run, or every run beyond some length.",
        "A property is valid if no run breaks it, which is then no news.",
        "Weaken the assumptions that contradict each other.",
    ),
}
