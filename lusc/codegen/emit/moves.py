"""Copies that all happen at once: the yields of a branch, of a loop, or of a whole cycle."""

from collections import Counter
from collections.abc import Hashable, Sequence

from lusc.codegen import c
from lusc.codegen.emit.places import Places
from lusc.codegen.ir.values import Value
from lusc.codegen.writing.unit import Unit


def copy(unit: Unit, value: Value, target: c.Expr, source: c.Expr) -> c.Statement:
    if value.is_scalar:
        return c.Assign(target, source)
    size = value.size * value.dtype.itemsize
    if unit.target.has_helium:
        unit.include("helium.h")
        return c.Do(c.call("lus_copy", target, source, size))
    return c.Do(c.call("memcpy", target, source, size))


def moves(places: Places, targets: Sequence[Value], sources: Sequence[Value]) -> list[c.Statement]:
    """Copies each source to its target, overwriting none unread. A ring takes a temporary."""

    def place(value: Value) -> c.Expr:
        return places.scalar(value) if value.is_scalar else places.pointer(value)

    waiting = {
        places.identity(target): (target, source)
        for target, source in zip(targets, sources, strict=True)
        if (target.is_scalar or not source.placeholder)
        and places.identity(target) is not places.identity(source)
    }
    readers = Counter(places.identity(source) for _, source in waiting.values())
    ready = [key for key in reversed(waiting) if not readers[key]]
    saved: dict[Hashable, c.Expr] = {}
    statements: list[c.Statement] = []
    while waiting:
        if not ready:
            key = next(reversed(waiting))
            blocked = waiting[key][0]
            saved[key] = places.temporary(blocked)
            statements.append(copy(places.unit, blocked, saved[key], place(blocked)))
            ready.append(key)
        target, source = waiting.pop(ready.pop())
        key = places.identity(source)
        statements.append(copy(places.unit, target, place(target), saved.get(key) or place(source)))
        readers[key] -= 1
        if not readers[key] and key in waiting:
            ready.append(key)
    return statements
