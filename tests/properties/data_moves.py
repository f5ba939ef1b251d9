"""Ways to add an upstream op, or a composite, on some clock to a node."""

from math import prod

from tests.properties.body import EXACT
from tests.properties.operands import (
    INDEX,
    compare,
    convert,
    extract,
    index_below,
    obtain,
    partner,
    some,
)
from tests.properties.program import BOOL

FACTOR = 128
"""Sums of a few hundred products of floats up to this are exact."""


def _is_number(type):
    return type.element != "i1"


def _is_tensor(type):
    return bool(type.shape)


def _is_matrix(type):
    return len(type.shape) == 2 and _is_number(type)


def _is_numeric_tensor(type):
    return _is_tensor(type) and _is_number(type)


def _add(type):
    return "arith.addf" if type.is_float else "arith.addi" if _is_number(type) else "arith.xori"


def _listed(items):
    return f"[{', '.join(map(str, items))}]"


def arithmetic(body, clock):
    a = some(body, clock, bound=2**11)
    b = partner(body, a, clock, 2**11)
    names = ("xori", "andi", "ori")
    if _is_number(a.type):
        names = ("addi", "subi", "muli", "addi", "maxsi", "minui", "xori")
    if a.type.is_float:
        names = ("addf", "subf", "mulf", "addf", "maximumf")
    name = body.random.choice(names)
    bound = a.bound * b.bound if name == "mulf" else a.bound + b.bound
    body.op(a.type, f"arith.{name} {a}, {b} : {a.type}", a, b, bound=bound)


def comparison(body, clock):
    a = some(body, clock, _is_number)
    compare(body, a, partner(body, a, clock))


def selection(body, clock):
    a = some(body, clock)
    flag = obtain(body, a.type.of("i1") if body.chance(50) else BOOL, clock)
    b = partner(body, a, clock)
    types = f"{flag.type}, {a.type}" if flag.type.shape else a.type
    body.op(a.type, f"arith.select {flag}, {a}, {b} : {types}", flag, a, b)


def conversion(body, clock):
    convert(body, some(body, clock), body.any_type())


def element(body, clock):
    tensor = some(body, clock, _is_tensor)
    indices = [index_below(body, size, clock) for size in tensor.type.shape]
    if body.chance(40):
        extract(body, tensor, indices)
        return
    x = obtain(body, tensor.type.scalar, clock)
    text = f"tensor.insert {x} into {tensor}{_listed(indices)} : {tensor.type}"
    body.op(tensor.type, text, x, tensor, *indices)


def slicing(body, clock):
    whole, ranges = some(body, clock, _is_tensor), []
    for length in whole.type.shape:
        offset, stride = body.random.randrange(length), body.random.choice((1, 1, 2))
        ranges.append((offset, body.random.randint(1, -((offset - length) // stride)), stride))
    offsets, sizes, strides = zip(*ranges, strict=True)
    moving = []
    if body.chance(25):
        room = whole.type.shape[0] - (sizes[0] - 1) * strides[0]
        moving = [index_below(body, room, clock)]
    type = whole.type.shaped(*sizes)
    place = f"{whole}{_listed([*moving, *offsets[len(moving) :]])} {list(sizes)} {list(strides)}"
    if body.chance(50):
        body.op(type, f"tensor.extract_slice {place} : {whole.type} to {type}", whole, *moving)
        return
    part = obtain(body, type, clock)
    text = f"tensor.insert_slice {part} into {place} : {type} into {whole.type}"
    body.op(whole.type, text, part, whole, *moving)


def shift(body, clock):
    """A tensor that overlaps its own old value, as a delay line written by hand does."""
    x = some(body, clock, lambda type: len(type.shape) == 1 and type.shape[0] > 1)
    size = x.type.shape[0]
    kept = body.random.randrange(1, size)
    type = x.type.shaped(kept)
    text = f"tensor.extract_slice {x}[{body.random.choice((0, size - kept))}] [{kept}] [1]"
    parts = [body.op(type, f"{text} : {x.type} to {type}", x)]
    parts.insert(body.chance(50), obtain(body, x.type.shaped(size - kept), clock))
    _concatenate(body, *parts, 0)


def concatenation(body, clock):
    a = some(body, clock, lambda type: type.shape and prod(type.shape) < 40)
    _concatenate(body, a, partner(body, a, clock), body.random.randrange(len(a.type.shape)))


def _concatenate(body, a, b, axis):
    shape = list(a.type.shape)
    shape[axis] += b.type.shape[axis]
    type = a.type.shaped(*shape)
    body.op(type, f"tensor.concat dim({axis}) {a}, {b} : ({a.type}, {b.type}) -> {type}", a, b)


def padding(body, clock):
    x = some(body, clock, lambda type: len(type.shape) == 1)
    low, high = body.random.randrange(3), body.random.randrange(3)
    fill, type = obtain(body, x.type.scalar, clock), x.type.shaped(x.type.shape[0] + low + high)
    region = f"{{ ^bb0(%i: index): tensor.yield {fill} : {fill.type} }}"
    body.op(type, f"tensor.pad {x} low[{low}] high[{high}] {region} : {x.type} to {type}", x, fill)


def reshaping(body, clock):
    x = some(body, clock, _is_tensor)
    size = prod(x.type.shape)
    if len(x.type.shape) == 2:
        type, text = x.type.shaped(size), f"tensor.collapse_shape {x} [[0, 1]]"
    else:
        rows = body.random.choice([n for n in range(1, size + 1) if size % n == 0])
        type = x.type.shaped(rows, size // rows)
        text = f"tensor.expand_shape {x} [[0, 1]] output_shape {list(type.shape)}"
    body.op(type, f"{text} : {x.type} into {type}", x)


def transposition(body, clock):
    x = some(body, clock, _is_matrix)
    out = obtain(body, x.type.shaped(*x.type.shape[::-1]), clock)
    text = f"linalg.transpose ins({x} : {x.type}) outs({out} : {out.type}) permutation = [1, 0]"
    body.op(out.type, text, x, out)


def reversal(body, clock):
    """Writing it over its input would be wrong."""
    x = some(body, clock, lambda type: len(type.shape) == 1, EXACT // 2)
    out, scalar = obtain(body, x.type, clock, EXACT // 2), x.type.scalar
    maps = f"affine_map<(i) -> ({x.type.shape[0] - 1} - i)>, affine_map<(i) -> (i)>"
    text = (
        f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}} '
        f"ins({x} : {x.type}) outs({out} : {x.type}) {{ ^bb0(%a: {scalar}, %b: {scalar}): "
        f"%c = {_add(scalar)} %a, %b : {scalar} linalg.yield %c : {scalar} }} -> {x.type}"
    )
    body.op(x.type, text, x, out, bound=x.bound + out.bound)


def reduction(body, clock):
    x, axis = some(body, clock, _is_matrix, 2**11), body.random.randrange(2)
    out, scalar = obtain(body, x.type.shaped(x.type.shape[1 - axis]), clock, 2**11), x.type.scalar
    text = (
        f"linalg.reduce ins({x} : {x.type}) outs({out} : {out.type}) dimensions = [{axis}] "
        f"(%a: {scalar}, %b: {scalar}) {{ %c = {_add(scalar)} %a, %b : {scalar} "
        f"linalg.yield %c : {scalar} }}"
    )
    body.op(out.type, text, x, out, bound=x.bound * x.type.shape[axis] + out.bound)


def contraction(body, clock):
    x = some(body, clock, lambda t: _is_numeric_tensor(t) and t.shape[-1] < 40, FACTOR)
    *rows, inner = x.type.shape
    columns = body.random.choice((inner, 1, 3, 9, 17))
    weights, type = x.type.shaped(inner, columns), x.type.shaped(*rows, columns)
    w = obtain(body, weights, clock, FACTOR) if body.chance(30) else body.constant(weights)
    bound = x.bound * w.bound * inner
    if body.chance(50):
        spec = "mk,kn->mn" if rows else "k,kn->n"
        text = f'lus.composite "dot"({x}, {w}) {{spec = "{spec}"}} : ({x.type}, {weights})'
        body.op(type, f"{text} -> {type}", x, w, bound=bound)
        return
    out = obtain(body, type, clock, FACTOR)
    name = "linalg.matmul" if rows else "linalg.vecmat"
    text = f"{name} ins({x}, {w} : {x.type}, {weights}) outs({out} : {type}) -> {type}"
    body.op(type, text, x, w, out, bound=bound + out.bound)


def branch(body, clock):
    a = some(body, clock, bound=EXACT // 2)
    flag, b = obtain(body, BOOL, clock), partner(body, a, clock, EXACT // 2)
    type = a.type
    text = (
        f"scf.if {flag} -> ({type}) {{ %sum = {_add(type)} {a}, {b} : {type} "
        f"scf.yield %sum : {type} }} else {{ scf.yield {b} : {type} }}"
    )
    body.op(type, text, flag, a, b, bound=a.bound + b.bound)


def loop(body, clock):
    """Two loop-carried values that trade places, and a captured one."""
    a = some(body, clock, bound=2**11)
    type, b = a.type, partner(body, a, clock, 2**11)
    zero, one = body.constant(INDEX, 0), body.constant(INDEX, 1)
    end = index_below(body, 4, clock) if body.chance(40) else body.constant(INDEX, 3)
    text = (
        f"scf.for %i = {zero} to {end} step {one} iter_args(%p = {a}, %q = {b}) -> ({type}, {type}) "
        f"{{ %sum = {_add(type)} %p, {b} : {type} scf.yield %q, %sum : {type}, {type} }}"
    )
    clock = next((value.clock for value in (a, b, end) if value.clock is not None), None)
    body.define([body.new(type, clock, [a, b, end], a.bound + 4 * b.bound) for _ in "pq"], text)


def call(body, clock):
    a = some(body, clock, bound=EXACT // 2)
    type, b = a.type, partner(body, a, clock, EXACT // 2)
    name = f"@{body.name}_add{len(body.functions)}"
    body.functions.append(
        f"func.func private {name}(%a: {type}, %b: {type}) -> {type} {{\n"
        f"  %c = {_add(type)} %a, %b : {type}\n  func.return %c : {type}\n}}\n"
    )
    forms = (
        f"func.call {name}({a}, {b})",
        f'lus.composite "acme.add"({a}, {b}) decomposition {name}',
    )
    text = f"{body.random.choice(forms)} : ({type}, {type}) -> {type}"
    body.op(type, text, a, b, bound=a.bound + b.bound)


MOVES = {
    arithmetic: 14,
    comparison: 4,
    selection: 3,
    conversion: 2,
    element: 3,
    slicing: 3,
    shift: 2,
    concatenation: 1,
    padding: 1,
    reshaping: 2,
    transposition: 1,
    reversal: 2,
    reduction: 1,
    contraction: 3,
    branch: 2,
    loop: 1,
    call: 1,
}
"""Each with its weight."""
