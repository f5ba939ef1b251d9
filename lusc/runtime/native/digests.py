"""Digests of what compiled code depends on. None of them needs the program lowered."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from lus.base.locations import Source, origin_of, span_of
from lus.base.regions import nested_ops
from lus.ops import WeightsOp
from lus.text.printer import to_text
from lus.weights import WeightFiles
from lusc.runtime.large_constants import taken_out

_PACKAGES = ("lus", "clocks", "scheduler", "lusc")


def digest(parts: Iterable[object]) -> str:
    """Hashes some parts. Bytes count as they are, and anything else by its `repr`."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(len(data).to_bytes(8, "little"))
        whole.update(data)
    return whole.hexdigest()


def of_meaning(module: ModuleOp) -> str:
    """Digests the ops and the weights, wherever their files lie."""
    files = WeightFiles()
    weights = (files.load(op).tobytes() for op in nested_ops(module) if isinstance(op, WeightsOp))
    light, large = taken_out(module)
    text = to_text(light, generic=True).encode(errors="backslashreplace")
    return digest([text, digest(weights), list(large), *large.values()])


def of_positions(module: ModuleOp) -> str:
    """Digests the file, line and column of each op, which is all that a pickle keeps of places."""
    spans = map(span_of, nested_ops(module))
    return digest([[span and (span.file, span.line, span.column) for span in spans]])


def of_places(module: ModuleOp) -> str:
    """Digests where the ops were written, which the messages of faults quote."""

    def places() -> Iterator[object]:
        sources: set[Source] = set()
        for op in nested_ops(module):
            if (origin := origin_of(op.location)) is None:
                yield str(op.location)
                continue
            if origin.source not in sources:
                sources.add(origin.source)
                yield origin.source.text.encode(errors="backslashreplace")
            yield origin.source.name, origin.start

    return digest(places())


@cache
def of_release() -> str:
    """Digests our own source. A version number would miss the edits in a checkout."""
    root = Path(__file__).parents[3]
    files = (path for package in _PACKAGES for path in sorted((root / package).rglob("*")))
    return digest(path.read_bytes() for path in files if path.suffix in (".py", ".h"))
