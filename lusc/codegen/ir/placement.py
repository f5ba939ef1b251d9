"""Lines up the loops of an op that writes a tensor with those of an op that reads it."""

from dataclasses import replace
from typing import NamedTuple

from lusc.codegen.ir.values import Shape, View


class Placement(NamedTuple):
    """A producer's loop counters, as affine functions of its consumer's."""

    origin: Shape
    steps: tuple[Shape, ...]
    """For each loop of the consumer, how far one turn moves each counter."""

    def moved(self, view: View, sizes: Shape) -> View:
        def distance(counters: Shape) -> int:
            return sum(n * stride for n, stride in zip(counters, view.strides, strict=True))

        return view.with_axes(sizes, list(map(distance, self.steps)), distance(self.origin))


def locate(view: View, target: View) -> Placement | None:
    """Where a nest that writes `target` computes each element of `view`, if that is affine."""
    if view.shift or target.shift or min(target.strides, default=1) <= 0:
        return None

    def counters(position: int) -> Shape | None:
        found = []
        rest = position - target.offset
        for stride in target.strides:
            found.append(rest // stride)
            rest %= stride
        return None if rest else tuple(found)

    origin, *turned = (counters(view.offset + stride) for stride in (0, *view.strides))
    if origin is None or None in turned:
        return None
    steps = tuple(tuple(n - o for n, o in zip(t or (), origin, strict=True)) for t in turned)
    for axis, size in enumerate(target.shape):
        low, high = replace(view, strides=tuple(s[axis] for s in steps), offset=origin[axis]).extent
        if low < 0 or high >= size:
            return None
    return Placement(origin, steps)
