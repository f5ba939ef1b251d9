"""A program that needs no files, and so can travel to another process or machine."""

from functools import cached_property
from hashlib import sha256
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from lus.diagnostics import Code, error
from lus.text.printer import to_text
from lusc.pipeline import check_text

FORMAT = 1
"""Of pickles. It grows only when an older reader would misread them, and never with a release."""


class Bundle:
    """Clocked IR with its includes and weights inside."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    @cached_property
    def digest(self) -> bytes:
        """Names the program, whatever the source's path and layout."""
        return sha256(to_text(self.module, generic=True).encode()).digest()

    def __reduce__(self) -> tuple[Any, ...]:
        # As text: pickle itself would recurse along every chain of ops.
        return _unpickle, (FORMAT, to_text(self.module, generic=True, locations=True), self.digest)


def _unpickle(format: int | str, text: str, digest: bytes) -> Bundle:
    """Stored pickles name this function. The first ones hold a string in place of format 1."""
    if isinstance(format, int) and format > FORMAT:
        message = f"this pickle has format {format}, but this lusc reads up to format {FORMAT}"
        raise error(Code.INPUT, message, help="upgrade lusc")
    bundle = Bundle(check_text(text, "<pickle>", keep_locations=True).require())
    bundle.digest = digest
    return bundle
