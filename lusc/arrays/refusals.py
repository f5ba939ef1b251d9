"""Why an operation on tensors cannot be done. The caller knows where it was asked for."""

from collections.abc import Sequence
from typing import ClassVar

from lus.diagnostics import Code


class Refusal(Exception):
    """A message that speaks of the operation as "it", and perhaps a way out."""

    code: ClassVar[Code]

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.help = help


class Unsupported(Refusal):
    """The operation may be right, but is not implemented."""

    code = Code.UNSUPPORTED


class NotKnown(Unsupported):
    """A value that decides a shape is computed at run time, from the named `inputs`."""

    def __init__(self, message: str, inputs: Sequence[str], help: str | None = None) -> None:
        super().__init__(message, help)
        self.inputs = inputs


class Malformed(Refusal):
    """The operands' shapes, types or attributes do not fit together."""

    code = Code.INPUT


class TooLarge(Refusal):
    """The operation passes one of the stated limits."""

    code = Code.LIMIT


def require(condition: object, message: str) -> None:
    """Raises `Malformed` unless the condition holds."""
    if not condition:
        raise Malformed(message)
