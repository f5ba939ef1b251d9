"""A nest as a call: of `memmove`, or of a function with its loops."""

from dataclasses import replace

import numpy as np

from lusc.codegen import c
from lusc.codegen.emit import tables, transposes, words
from lusc.codegen.emit.loops import Loops
from lusc.codegen.emit.moves import moves
from lusc.codegen.emit.places import Places
from lusc.codegen.emit.results import Results
from lusc.codegen.emit.schedule import schedule
from lusc.codegen.emit.variables import checked
from lusc.codegen.ir.ops import Compute, Load, Nest
from lusc.codegen.ir.values import IOTA, Value, View, row_major
from lusc.codegen.writing.unit import Unit

Statements = list[c.Statement]

_LIBRARY_BYTES = 1024
"""Below this our own vectors are quicker, since later loads can be served from their stores."""


def emit(places: Places, nest: Nest) -> Statements:
    """Writes a nest, after copying in what its result keeps."""
    before = moves(places, nest.defines(), [nest.kept]) if nest.kept else []
    results = Results(places, nest.defines())
    nest = nest.simplified()
    targets = {write.target: results.address(write.target) for write in nest.writes}
    body = _in_words(places, nest, targets) or _bytes(places, nest, targets)
    body = body or _transposed(places, nest, targets)
    body = body or tables.looked_up(places, nest, targets)
    body = body or _loops(places, nest.with_views(_packed).simplified(), list(targets.values()))
    return before + results.around(body)


def _in_words(places: Places, nest: Nest, targets: dict[View, c.Expr]) -> Statements | None:
    if (source := words.copied_view(nest, places.unit.target)) is None:
        return None
    target = nest.writes[0].target
    is_in_place = places.identity(source.base) is places.identity(target.base)
    is_in_place &= replace(source, base=target.base, shift=None) == target
    if is_in_place and not source.shift:
        return [c.Comment("The rows are in place.")]
    function = words.copy_function(places.unit, source, target)
    call = c.Do(c.call(function, targets[target], places.address(source)))
    return [c.If(places.scalar(source.shift), [call]) if is_in_place and source.shift else call]


def _transposed(places: Places, nest: Nest, targets: dict[View, c.Expr]) -> Statements | None:
    if (source := transposes.transposed_view(nest, places.unit.target)) is None:
        return None
    target = nest.writes[0].target
    function = transposes.transposing_function(places.unit, source, target)
    return [c.Do(c.call(function, targets[target], places.address(source)))]


def _bytes(places: Places, nest: Nest, targets: dict[View, c.Expr]) -> Statements | None:
    """A long plain copy, or a long run of zeros."""
    write = nest.writes[0]
    size = write.target.size * write.target.dtype.itemsize
    least = places.unit.target.vector_bytes if places.unit.target.has_helium else _LIBRARY_BYTES
    if len(nest.writes) > 1 or write.target.strides != (1,) or size < least:
        return None
    pointer = targets[write.target]
    data = write.value.data
    match nest.body:
        case [] if data is not None and not any(data.tobytes()):
            return [c.Do(c.call(_clear(places.unit), pointer, size))]
        case [Load(view, result)] if result is write.value and view.strides == (1,):
            if view.base is not IOTA:
                return [c.Do(c.call("memmove", pointer, places.address(view), size))]
    return None


def _clear(unit: Unit) -> str:
    """A function that zeroes bytes.

    GCC suspects a direct `memset` of as many bytes as the array has elements.
    """
    parameters = [c.Declare("void *", "start"), c.Declare("size_t", "size")]
    routine = "memset"
    if unit.target.has_helium:  # A microcontroller's C library has no vectors.
        unit.include("helium.h")
        routine = "lus_fill"
    body = [c.Do(c.call(routine, c.Name("start"), 0, c.Name("size")))]
    return unit.function("clear", parameters, body, is_small=True)


def _packed(views: list[View]) -> list[View]:
    """The views, with each constant cut down to what is read of it, in the order of reading."""

    def pack(view: View) -> View:
        if not view.is_static or view.footprint > view.base.size:
            return view
        shape = [n if stride else 1 for n, stride in zip(view.shape, view.strides, strict=True)]
        data = np.ascontiguousarray(view.with_axes(shape, view.strides).array()).reshape(-1)
        strides = [new * bool(old) for new, old in zip(row_major(shape), view.strides, strict=True)]
        return View(replace(view.base, size=data.size, data=data), view.shape, tuple(strides))

    return [pack(view) if any(view.strides) and view.shift is None else view for view in views]


def _loops(places: Places, nest: Nest, destinations: list[c.Expr]) -> Statements:
    inner = {op.result for op in nest.body} | {write.accumulator for write in nest.writes}
    addresses = dict(zip((write.target for write in nest.writes), destinations, strict=True))
    sources = [load.view for load in nest.loads if load.view.base is not IOTA]
    addresses |= {view: places.address(view, view.shift not in inner) for view in sources}
    used = [value for op in nest.body if isinstance(op, Compute) for value in op.operands]
    used += [value for write in nest.writes for value in (write.value, write.start) if value]
    captured = {v: places.scalar(v) for v in used if v not in inner and v.data is None}
    if not nest.sizes:
        return Loops(places.unit, nest, None, addresses, captured).statements()
    return _call(places.unit, nest, addresses, captured)


def _call(
    unit: Unit, nest: Nest, addresses: dict[View, c.Expr], captured: dict[Value, c.Expr]
) -> Statements:
    """Puts the loops in a function, and calls it.

    The function is told nothing of where its operands are, so equal nests share it.
    """
    parameters: list[c.Declare] = []
    arguments: list[c.Expr] = []

    def parameter(type: str, letter: str, argument: c.Expr) -> c.Expr:
        parameters.append(c.Declare(type, f"{letter}{len(parameters)}"))
        arguments.append(argument)
        return c.Name(parameters[-1].name)

    pointers = dict[View, c.Expr]()
    results = nest.defines()
    for view, address in addresses.items():
        type = f"{'const ' * (view.base not in results)}{c.storage_type(view.dtype)} *"
        neighbour = pointers.get(view.with_axes(view.shape, view.strides, -1))
        pointers[view] = neighbour + 1 if neighbour else parameter(type, "p", address)
    names = {v: parameter(c.storage_type(v.dtype), "s", scalar) for v, scalar in captured.items()}
    lanes = schedule(nest, unit)
    body = Loops(unit, nest, lanes, pointers, names).statements()
    # Out of line, none of its arithmetic can move to before the flags are cleared.
    is_apart = lanes is not None and lanes.may_flush(nest)
    before: Statements = [c.Do(c.call("lus_forget_flushes"))] if is_apart else []
    if any(isinstance(op, Compute) and op.fault for op in nest.body):
        name = unit.function("loops", parameters, [*body, c.Return(0)], "int", is_apart=is_apart)
        return [*before, checked(c.Call(name, arguments))]
    name = unit.function("loops", parameters, body, is_apart=is_apart)
    return [*before, c.Do(c.Call(name, arguments))]
