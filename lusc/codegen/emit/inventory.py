"""The largest constants and buffers of a node, with their places in the source."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest

from xdsl.ir import Attribute

from lus.base.locations import span_at
from lusc.codegen.generated import StoredArray
from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.values import DType, short_name
from lusc.codegen.storage.memory import Buffer
from lusc.codegen.writing.pool import Pool

_LISTED = 5


def largest_constants(pool: Pool) -> tuple[StoredArray, ...]:
    kept = nlargest(_LISTED, pool.contents(), key=lambda pair: pair[0].nbytes)
    return tuple(_array("constant", x.dtype, x.size, origin) for x, origin in kept)


def largest_buffers(
    code: NodeCode, slots: Sequence[Buffer], scratch: Iterable[Buffer]
) -> tuple[StoredArray, ...]:
    """Scalars are left out. Buffers of scratch may share their bytes."""
    largest = nlargest(_LISTED, scratch, key=lambda buffer: buffer.bytes)
    arrays = [_array("scratch", b.dtype, b.size, b.origin) for b in largest if b.size > 1]
    return tuple(nlargest(_LISTED, [*_state(code, slots), *arrays], key=lambda x: x.bytes))


def _state(code: NodeCode, slots: Sequence[Buffer]) -> Iterator[StoredArray]:
    for entry in (entry for entry in code.options.entries if entry.name in code.labelled_state):
        for slot in (slots[number] for number in code.labelled_state[entry.name].values):
            if slot.size > 1:
                type = _type_text(slot.dtype, slot.size)
                yield StoredArray(f"state {entry.name}", type, slot.bytes, entry.span)


def _array(role: str, dtype: DType, size: int, origin: Attribute | None) -> StoredArray:
    span = None if origin is None else span_at(origin)
    return StoredArray(role, _type_text(dtype, size), size * dtype.itemsize, span)


def _type_text(dtype: DType, size: int) -> str:
    return f"{short_name(dtype)}[{size}]"
