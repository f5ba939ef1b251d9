"""A program that needs no files, and so can travel to another process or machine."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

from xdsl.dialects.builtin import ModuleOp

from lus.diagnostics import Code, error
from lus.text.printer import to_text
from lusc.pipeline import check_text
from lusc.runtime.large_constants import put_back, taken_out

FORMAT = 2
"""Of pickles. It grows only when an older reader would misread them, and never with a release."""


class Bundle:
    """Clocked IR with its includes and weights inside."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    def __reduce__(self) -> tuple[Any, ...]:
        # As text: pickle itself would recurse along every chain of ops.
        light, large = taken_out(self.module)
        text = to_text(light, generic=True, locations=True)
        _alive[_key(text, large)] = self
        return _unpickle, (FORMAT, text, large)


_alive = WeakValueDictionary[bytes, Bundle]()
"""The bundles of this process that pickles stand for, so that their weights are held once."""


def _key(text: str, large: Mapping[int, bytes]) -> bytes:
    digest = sha256(ascii((text, list(large))).encode())
    for data in large.values():
        digest.update(data)
    return digest.digest()


def _unpickle(format: int | str, text: str, large: Mapping[int, bytes]) -> Bundle:
    """Rebuilds a bundle from its text and its large constants. Stored pickles name this."""
    if isinstance(format, str):  # Format 1 has its release, all of its text, and a digest.
        large = {}
    elif format > FORMAT:
        message = f"this pickle has format {format}, but this lusc reads up to format {FORMAT}"
        raise error(Code.INPUT, message, help="upgrade lusc")
    key = _key(text, large)
    if (bundle := _alive.get(key)) is None:
        module = check_text(text, "<pickle>", keep_locations=True).require()
        put_back(module, large)
        bundle = _alive[key] = Bundle(module)
    return bundle
