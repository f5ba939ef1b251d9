"""A nest that only looks bytes up in a table, as an int8 activation does, by shuffles of bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.emit.places import Places
from lusc.codegen.ir.ops import Compute, Load, Nest
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import I8, View, is_integer
from lusc.codegen.writing.unit import Unit


def is_lookup(nest: Nest, unit: Unit) -> bool:
    found = _source_and_table(nest) if not unit.target.has_helium else None
    return found is not None and 0 < unit.target.vector_bytes <= nest.sizes[0]


def looked_up(places: Places, nest: Nest, targets: dict[View, c.Expr]) -> list[c.Statement] | None:
    """Writes a simplified nest, if it is of that kind and fills a vector."""
    unit = places.unit
    if not is_lookup(nest, unit) or (found := _source_and_table(nest)) is None:
        return None
    source, table = found
    rows = table.reshape(2, 8, 16)
    changes = rows ^ np.pad(rows, [(0, 0), (1, 0), (0, 0)])[:, :-1]
    unit.include("byte_table.h")
    parameters = [
        c.Declare("int8_t *", "to"),
        c.Declare("const int8_t *", "from"),
        c.Declare("const int8_t *", "table"),
    ]
    body = c.call("lus_look_up", *(c.Name(each.name) for each in parameters), nest.sizes[0])
    function = unit.function("look_up", parameters, [c.Do(body)])
    both = unit.pool.pointer(np.append(table, changes))
    return [c.Do(c.call(function, *targets.values(), places.address(source), both))]


def _source_and_table(nest: Nest) -> tuple[View, NDArray[Any]] | None:
    """What the nest reads, and what it gives for each byte, in the order of their bits."""
    match nest.writes, nest.body:
        case [write], [Load(source, byte), *steps, Load(table, entry)] if entry is write.value:
            pass
        case _:
            return None
    is_plain = source.strides == write.target.strides == (1,) and not any(table.strides)
    if not is_plain or not source.dtype == table.dtype == I8 or table.base.data is None:
        return None
    known = {byte: np.arange(256).astype(I8)}
    for op in steps:
        if not isinstance(op, Compute) or not is_integer(op.result.dtype):
            return None
        x, *others = op.operands
        if x in known and op.kind is Prim.CONVERT:
            known[op.result] = known[x].astype(op.result.dtype)
        elif x in known and op.kind is Prim.SUB and others[0].data is not None:
            known[op.result] = known[x] - others[0].data
        else:
            return None
    if table.shift not in known:
        return None
    # Where the bytes are known to keep to a range, the table may end sooner.
    return source, table.base.data.take(known[table.shift].astype(int) + table.offset, mode="clip")
