"""Copies by words or by Helium's vectors, neither of which needs alignment.

A microcontroller's C library copies byte by byte unless both sides happen to be aligned.
"""

from lusc.codegen import c
from lusc.codegen.ir.ops import Load, Nest
from lusc.codegen.ir.values import F32, IOTA, View
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_WORD_BYTES = 4
_WORDS_A_TURN = 8
_FLOATS_BYTES = 32
"""A run of floats this long goes through the FPU's registers, many at a time."""
_FLOATS_AT_ONCE = 16
_STRAIGHT_FLOATS = 128


def copied_view(nest: Nest, target: Target) -> View | None:
    """What a simplified nest reads, if it only copies runs that are better moved in words."""
    if not target.has_dsp or len(nest.writes) > 1 or nest.reduced:
        return None
    (write,) = nest.writes
    match nest.body:
        case [Load(view, result)] if result is write.value and view.base is not IOTA:
            is_in_runs = view.strides[-1:] == write.target.strides[-1:] == (1,)
            width = view.dtype.itemsize
            run = width * view.shape[-1] if is_in_runs else 0
            if target.has_helium and run >= target.vector_bytes:
                return view
            if width < _WORD_BYTES <= run and not view.is_static:
                return view
            if target.has_scalar_fpu and view.dtype == F32 and run >= _FLOATS_BYTES:
                return view
    return None


def copy_function(unit: Unit, source: View, target: View) -> str:
    """Takes pointers to the target and the source. Like a nest, it goes from first to last."""
    unit.include("helium.h" if unit.target.has_helium else "dsp.h")
    to = c.Name("to")
    start = c.Name("from")
    outer = range(len(source.shape) - 1)

    def row(pointer: c.Expr, view: View) -> c.Expr:
        return pointer + sum(c.Name(f"i{loop}") * view.strides[loop] for loop in outer)

    ends = row(to, target), row(start, source)
    width = source.dtype.itemsize
    body: list[c.Statement]
    if unit.target.has_helium:
        body = [c.Do(c.call("lus_copy", *ends, source.shape[-1] * width))]
    elif source.dtype == F32:
        body = _floats(unit, *ends, source.shape[-1])
    else:
        body = _run(*ends, source.shape[-1], _WORD_BYTES // width)
    for loop in reversed(outer):
        body = [c.For(f"i{loop}", 0, source.shape[loop], body)]
    element = c.storage_type(source.dtype)
    parameters = [c.Declare(f"{element} *", to.text), c.Declare(f"const {element} *", start.text)]
    return unit.function("copy", parameters, body)


def _floats(unit: Unit, to: c.Expr, start: c.Expr, count: int) -> list[c.Statement]:
    unit.include("fpu.h")
    target = c.Name("target")
    source = c.Name("source")

    def moved(floats: int) -> c.Statement:
        return c.Do(c.call("LUS_MOVE_FLOATS", target, source, floats - 1))

    turns, rest = divmod(count, _FLOATS_AT_ONCE)
    whole = [moved(_FLOATS_AT_ONCE)]
    return [
        c.Declare("float *", target.text, to),
        c.Declare("const float *", source.text, start),
        *(whole * turns if count <= _STRAIGHT_FLOATS else [c.For("j", 0, turns, whole)]),
        *[moved(rest)] * (rest > 1),
        *[c.Assign(target[0], source[0])] * (rest == 1),
    ]


def _run(to: c.Expr, start: c.Expr, count: int, word: int) -> list[c.Statement]:
    """`word` is how many elements a word holds."""

    def words(skip: c.Term, places: range) -> list[c.Statement]:
        loads = ((n, c.call("lus_word", start + skip + n)) for n in places)
        return [c.Do(c.call("lus_put_word", to + skip + n, load)) for n, load in loads]

    turn = word * _WORDS_A_TURN
    looped = count - count % turn if count >= 2 * turn else 0
    whole = count - count % word
    loop = [c.For("j", 0, looped, words(c.Name("j"), range(0, turn, word)), turn)] if looped else []
    rest = (c.Assign(to[n], start[n]) for n in range(whole, count))
    return [*loop, *words(0, range(looped, whole, word)), *rest]
