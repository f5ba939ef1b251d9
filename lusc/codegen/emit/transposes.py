"""A copy that swaps the fastest axis, in squares that are turned in registers."""

from lusc.codegen import c
from lusc.codegen.ir.ops import Load, Nest
from lusc.codegen.ir.values import IOTA, View
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_WIDTH = 4
"""Of an element, in bytes."""
_TO = c.Name("to")
_FROM = c.Name("from")


def transposed_view(nest: Nest, target: Target) -> View | None:
    """What a simplified nest reads, if it only copies and both sides half fill the vectors."""
    if not target.vector_bytes or target.spares_memory or nest.reduced:
        return None
    match nest.body, nest.writes:
        case [Load(view, result)], [write] if result is write.value and view.base is not IOTA:
            if view.dtype.itemsize != _WIDTH or view.is_static or 1 not in view.strides[:-1]:
                return None
            sides = view.shape[view.strides.index(1)], view.shape[-1]
            is_wide = min(sides) >= max(target.lanes(_WIDTH) // 2, 4)
            is_across = write.target.strides[-1] == 1 and view.strides[-1] not in (0, 1)
            return view if is_wide and is_across else None
    return None


def transposing_function(unit: Unit, source: View, target: View) -> str:
    """Takes pointers to the target and the source, which do not overlap."""
    unit.include("vector.h")
    vectors = Vectors(unit, _WIDTH)
    lanes = vectors.lanes
    loops = range(len(source.shape))
    turned = source.strides.index(1), loops[-1]

    def corner(pointer: c.Expr, view: View) -> c.Expr:
        return pointer + sum(c.Name(f"i{loop}") * view.strides[loop] for loop in loops)

    body = _square(vectors, corner(_FROM, source), corner(_TO, target), source, target)
    # The squares follow one another along the longer side, so few lines of the cache are in use.
    for loop in sorted(turned, key=source.shape.__getitem__):
        # The last square overlaps the one before it, and so needs no code of its own.
        last = max(source.shape[loop] - lanes, 0)
        at = c.Name(f"at{loop}")
        start = c.Declare("ptrdiff_t", f"i{loop}", c.Select(c.Binary("<", at, last), at, last))
        body = [c.For(at.text, 0, source.shape[loop], [start, *body], lanes)]
    for loop in reversed(loops):
        if loop not in turned:
            body = [c.For(f"i{loop}", 0, source.shape[loop], body)]
    element = c.storage_type(source.dtype)
    parameters = [c.Declare(f"{element} *", _TO.text), c.Declare(f"const {element} *", _FROM.text)]
    return unit.function("transpose", parameters, body)


def _square(
    vectors: Vectors, start: c.Expr, to: c.Expr, source: View, target: View
) -> list[c.Statement]:
    """Each round swaps the corners of blocks, of half the size of those before."""
    lanes = vectors.lanes
    dtype = source.dtype
    along = source.strides.index(1)
    width = min(source.shape[along], lanes)
    height = min(source.shape[-1], lanes)
    rows = [c.Name(f"row{n}") for n in range(lanes)]
    statements: list[c.Statement] = []
    for n, row in enumerate(rows):
        loaded = vectors.load(start + n * source.strides[-1], dtype, 1, width)
        statements.append(
            c.Declare(vectors.type(dtype), row.text, loaded if n < height else rows[0])
        )
    upper = c.Name("upper")
    for half in (lanes >> shift for shift in range(1, lanes.bit_length())):
        low = [lanes + n - half if n & half else n for n in range(lanes)]
        high = [lanes + n if n & half else n + half for n in range(lanes)]
        for n in (n for n in range(lanes) if not n & half):
            pair = upper, rows[n + half]
            swap = [
                c.Declare(vectors.type(dtype), upper.text, rows[n]),
                c.Assign(rows[n], vectors.shuffle(*pair, low)),
                c.Assign(rows[n + half], vectors.shuffle(*pair, high)),
            ]
            statements.append(c.Compound(swap))
    for n in range(width):
        statements += vectors.store(to + n * target.strides[along], rows[n], dtype, 1, height)
    return statements
