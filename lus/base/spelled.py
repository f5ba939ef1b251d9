"""Names for diagnostics, as their source spells them: `%wet` in IR, and `wet` in Lustre.

The op or value that a name belongs to tells which source that is. Without one, it is IR.
"""

import re
from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import ComplexType, FileLineColLoc, IntegerType, Signedness, f64, i1, i32
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from lus.base.cases import Case
from lus.base.locations import IR_NOTATION, Notation, PartKey, origin_of
from lus.base.names import given_name, meaning_of, name_of, op_name
from lus.base.phrases import IR_PHRASES, LUSTRE_PHRASES, Phrasebook
from lus.base.shortening import LONGEST_QUOTE
from lus.base.types import element_of, shape_of

LUSTRE_NOTATION = Notation("", "")
_LUSTRE_TYPES: dict[Attribute, str] = {i1: "bool", i32: "int", f64: "real"}
_OPERATOR = re.compile(r"\w+|[-+*/@=<>#^]+")


def notation_of(subject: Operation | SSAValue | None) -> Notation:
    """The notation of the file that an op or a value was read from."""
    if isinstance(subject, OpResult):
        location = subject.op.location
    elif isinstance(subject, BlockArgument):
        location = (subject.block.parent_op() or subject).location
    elif isinstance(subject, Operation):
        location = subject.location
    else:  # What stands in for a variable has no place, but only Lustre gives it a title.
        return LUSTRE_NOTATION if subject is not None and meaning_of(subject).title else IR_NOTATION
    if origin := origin_of(location):
        return origin.source.notation
    # A program that has been through a pickle has only the names of its files.
    return notation_of_file(location.filename.data if isinstance(location, FileLineColLoc) else "")


def notation_of_file(name: str) -> Notation:
    return LUSTRE_NOTATION if name.endswith(".lus") else IR_NOTATION


def is_ir(subject: Operation | SSAValue | None) -> bool:
    """Whether it was written as IR, where each value has a name and each op shows."""
    return notation_of(subject) == IR_NOTATION


def is_named(value: SSAValue) -> bool:
    """Whether the source has a name for it, as IR has for every value."""
    return is_ir(value) or bool(meaning_of(value).title or given_name(value))


def phrases_for(subject: Operation | SSAValue | Notation | None) -> Phrasebook:
    notation = subject if isinstance(subject, Notation) else notation_of(subject)
    return IR_PHRASES if notation == IR_NOTATION else LUSTRE_PHRASES


def spelled(value: SSAValue) -> str:
    """A value's name. In Lustre, one without a name is quoted from the source."""
    text = spelled_in_code(value)
    return f"`{text[1:-1]}`" if text.startswith("(") else text


def spelled_in_code(value: SSAValue) -> str:
    """As `spelled`, for use inside a quote: an expression is in parentheses."""
    if is_ir(value):
        return IR_NOTATION.value_prefix + name_of(value)
    if name := meaning_of(value).title or given_name(value):
        return name
    origin = origin_of(value.op.location) if isinstance(value, OpResult) else None
    if origin is None:
        return "this value"
    return f"({_quoted(origin.source.text, origin.start, origin.end)})"


def spelled_use(op: Operation, value: SSAValue, prefers_text: bool = False) -> str:
    """As `spelled`, but it quotes the operand of `op`, which may have been widened on its way."""
    origin = origin_of(op.location)
    if origin is None or is_ir(op) or (is_named(value) and not prefers_text):
        return spelled(value)
    extents = origin.operands if len(origin.operands) == len(op.operands) else ()
    at = next((at for each, at in zip(op.operands, extents, strict=False) if each is value), None)
    if at is None:
        return spelled(value)
    text = _quoted(origin.source.text, at.start, at.stop)
    is_name = text == spelled(value) if is_named(value) else text.isidentifier()
    return text if is_name else f"`{text}`"


def is_copy_of(value: SSAValue, other: SSAValue) -> bool:
    """Whether both are one variable of the source, as seen inside and outside a branch."""
    title = meaning_of(value).title
    return bool(title) and title == meaning_of(other).title and name_of(value) != name_of(other)


def expression_of(op: Operation) -> Hashable:
    """A key that the ops of one operator or call share. In IR, each op has its own."""
    origin = origin_of(op.location)
    return op if origin is None or is_ir(op) else (origin.source, origin.start, origin.end)


def spelled_case(case: Case[SSAValue]) -> str:
    """What follows `on` in a clock, as in `not %c` or `Idle(mode)`."""
    carrier = spelled_in_code(case.carrier)
    if isinstance(case.value, bool):
        return case.text(carrier)
    if meaning_of(case.carrier).is_state:
        return f"state {spelled_case_value(case)}"
    return phrases_for(case.carrier).case.format(carrier=carrier, value=spelled_case_value(case))


def spelled_case_value(case: Case[SSAValue]) -> str:
    """The value that a carrier has in a case: `true`, `2` or `Idle`."""
    if isinstance(case.value, bool):
        return str(case.value).lower()
    names = meaning_of(case.carrier).cases
    return names[case.value] if 0 <= case.value < len(names) else str(case.value)


def spelled_port_case(case: Case[str], names: Sequence[str], notation: Notation) -> str:
    """As `spelled_case`, for a carrier that is a port's label, and whose values have `names`."""
    carrier = notation.value_prefix + case.carrier
    if notation == IR_NOTATION or not case.is_enumerated:
        return case.text(carrier)
    value = names[case.value] if 0 <= case.value < len(names) else case.value
    return LUSTRE_PHRASES.case.format(carrier=carrier, value=value)


def spelled_label(label: str, op: Operation | None) -> str:
    """The label of a port, in a message about `op`."""
    return notation_of(op).value_prefix + label


def spelled_symbol(name: str, op: Operation) -> str:
    """The name of a node or function, in a message about `op`."""
    return notation_of(op).symbol_prefix + name


def spelled_op(op: Operation) -> str:
    """An op's name. In Lustre, that is the operator or function that it was made for."""
    if is_ir(op):
        return op_name(op)
    written = written_operator(op)
    return f"`{written}`" if written else "this expression"


def written_operator(op: Operation) -> str | None:
    """The first word or sign of an op's text that is no part of an operand, if that is at hand."""
    if (origin := origin_of(op.location)) is None:
        return None
    text = origin.source.text
    start = origin.start
    operands = filter(None, origin.operands)
    inner = [at for at in operands if start <= at.start and at.stop <= origin.name_end]
    for operand in sorted(inner, key=lambda at: at.start):
        if word := _OPERATOR.search(text, start, operand.start):
            return word[0]
        start = max(start, operand.stop)
    word = _OPERATOR.search(text, start, origin.name_end) if inner else None
    return word[0] if word else _quoted(text, origin.start, origin.name_end)


def written_part(op: Operation, part: PartKey) -> str | None:
    """Quotes a part of an op's text, if that is at hand."""
    origin = origin_of(op.location)
    if origin is None or (extent := origin.parts.get(part)) is None:
        return None
    return _quoted(origin.source.text, extent.start, extent.stop)


def spelled_type(type: Attribute, notation: Notation) -> str:
    """A type: `tensor<4xi1>` in IR is `bool[4]` in Lustre."""
    if notation == IR_NOTATION:
        return str(type)
    element = element_of(type)
    text = str(element)
    if element in _LUSTRE_TYPES:
        text = _LUSTRE_TYPES[element]
    elif isinstance(element, IntegerType):
        sign = "u" if element.signedness.data is Signedness.UNSIGNED else ""
        text = f"{sign}int{element.width.data}"
    elif isinstance(element, ComplexType):
        text = f"complex<{element.element_type}>"
    shape = shape_of(type)
    return f"{text}[{', '.join(map(str, shape))}]" if shape else text


def _quoted(text: str, start: int, stop: int) -> str:
    """A part of a text on one line, with the middle of a long one left out."""
    if stop - start > LONGEST_QUOTE:
        half = LONGEST_QUOTE // 2 - 1
        return f"{_quoted(text, start, start + half)} … {_quoted(text, stop - half, stop)}"
    return " ".join(text[start:stop].split())
