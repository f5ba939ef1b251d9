"""A program that needs no files, and so can travel to another process or machine."""

from functools import cache, cached_property
from hashlib import sha256
from typing import Any

from xdsl.dialects.builtin import ModuleOp

import lusc
from lus.diagnostics import Code, error
from lus.text.printer import to_text
from lusc.pipeline import check_text


@cache
def release() -> str:
    return lusc.__version__


class Bundle:
    """Clocked IR with its includes and weights inside."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    @cached_property
    def digest(self) -> bytes:
        """Names the program and the release, whatever the source's path and layout."""
        return sha256(f"{release()}\n{to_text(self.module, generic=True)}".encode()).digest()

    def __reduce__(self) -> tuple[Any, ...]:
        # As text: pickle itself would recurse along every chain of ops.
        text = to_text(self.module, generic=True, locations=True)
        return _unpickle, (release(), text, self.digest)


def _unpickle(made_by: str, text: str, digest: bytes) -> Bundle:
    if made_by != release():
        raise error(Code.INPUT, f"this pickle is from lusc {made_by}, but this is lusc {release()}")
    bundle = Bundle(check_text(text, "<pickle>", keep_locations=True).require())
    bundle.digest = digest
    return bundle
