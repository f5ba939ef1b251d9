"""Where the windows of a convolution or a pool lie. Tensors are `[batch, height, width, depth]`."""

from collections.abc import Sequence

from lusc.arrays.refusals import require
from lusc.importers.tflite.registry import Edge, OpCall

SAME = 0
VALID = 1


def require_images(*edges: Edge) -> None:
    for x in edges:
        require(x.value.rank == 4, f"`{x.record.name}` has rank {x.value.rank}, not 4")


def strides_of(op: OpCall) -> list[int]:
    strides = [op.options["stride_h"], op.options["stride_w"]]
    require(min(strides) > 0, f"its strides are {strides}")
    return strides


def padding_of(op: OpCall, sizes: Sequence[int], spans: Sequence[int]) -> list[list[int]]:
    """Returns what goes before and after each axis. An odd element goes after."""
    kind = op.options["padding"]
    require(kind in (SAME, VALID), "its padding is neither SAME nor VALID")
    widths = []
    for size, span, stride in zip(sizes, spans, strides_of(op), strict=True):
        require(kind == SAME or span <= size, f"its window spans {span}, but an axis has {size}")
        last_start = (size - 1) // stride * stride
        total = max(last_start + span - size, 0) if kind == SAME else 0
        widths.append([total // 2, total - total // 2])
    return widths


def unless_all(numbers: Sequence[int], default: int) -> Sequence[int] | None:
    """Leaves out an attribute that would only state its default."""
    return None if set(numbers) == {default} else numbers


def unless_none(padding: list[list[int]]) -> list[list[int]] | None:
    return padding if any(map(any, padding)) else None
