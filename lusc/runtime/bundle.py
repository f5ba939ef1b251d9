"""A program that needs no files, and so can travel to another process or machine."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from lus.diagnostics import Code, error
from lus.text.printer import to_text
from lusc.pipeline import check_text

FORMAT = 2
"""Of pickles. It grows only when an older reader would misread them, and never with a release."""


class Bundle:
    """Clocked IR with its includes and weights inside."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    def __reduce__(self) -> tuple[Any, ...]:
        # As text: pickle itself would recurse along every chain of ops.
        return _unpickle, (FORMAT, to_text(self.module, generic=True, locations=True))


def _unpickle(format: int | str, text: str, *_: object) -> Bundle:
    """Rebuilds a bundle from its text.

    Stored pickles name this function. Those of 0.1.0, which are format 1, hold a string.
    """
    if isinstance(format, int) and format > FORMAT:
        message = f"this pickle has format {format}, but this lusc reads up to format {FORMAT}"
        raise error(Code.INPUT, message, help="upgrade lusc")
    return Bundle(check_text(text, "<pickle>", keep_locations=True).require())
