"""Tells a contextual keyword from a name, where the grammar would take either."""

from collections.abc import Collection, Sequence

from lark import Token

RESERVED = frozenset(
    "and assert else false function if let node not or pre returns tel then true var xor".split()  # noqa: SIM905
)

_CASTS = ("int", "real", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))
_BEFORE_A_NAME = (
    "last",
    "current",
    "restart",
    "activate",
    "fold",
    "const",
    "imported",
    "otherwise",
)
_AFTER_AN_OPERAND = frozenset(
    "div mod fby when whenot land lor lxor lsl lsr every for of do continue".split()  # noqa: SIM905
)
_OPENED_BY = {"subrange": "[", "enum": "{", "struct": "{", "subtype": "{"}


def is_word(token: Token) -> bool:
    """Whether the token may be a name."""
    return token.type == "NAME" or (token.isidentifier() and token not in RESERVED)


def is_keyword(word: str, following: Sequence[Token], nodes: Collection[str]) -> bool:
    """Decides by the tokens that follow, and by the names of the file's own nodes."""
    if not following:
        return False
    after = following[0]
    has_name_after = is_word(after) and after not in _AFTER_AN_OPERAND
    if word in _CASTS:
        return has_name_after or after == "pre" or after.type in ("INTEGER", "REAL")
    if word in _BEFORE_A_NAME:
        return has_name_after or (word == "current" and after == "pre")
    if word in _OPENED_BY:
        return after == _OPENED_BY[word]
    if word in ("merge", "case", "lnot", "forall", "exists"):
        is_operand = has_name_after or after.type == "INTEGER" or after in ("not", "true", "false")
        return is_operand or (after == "(" and word not in nodes)
    return after not in ("=", ",", ":", ")")


def starts_arm(following: Sequence[Token]) -> bool:
    """Whether these tokens after a `(` are a label and an arrow, as in `(true -> e)`."""
    match following:
        case [label, "->" | "=>"]:
            return is_word(label) or label in ("true", "false")
    return False
