"""Finding a value of the type and clock that an equation needs, or deriving one."""

from math import prod

from tests.properties.body import EXACT
from tests.properties.program import BOOL, Type, case_text

INDEX = Type("index")
I32 = Type("i32")


def obtain(body, type, clock, bound=EXACT):
    """A value of `type` that is on `clock`, or static."""
    if body.chance(10):
        static = body.pick(lambda v: v.type == type and v.clock is None)
        return body.within(static or body.constant(type), bound)
    value = body.pick(lambda v: v.type == type and v.clock == clock)
    if value is None:
        other = body.pick(lambda v: v.clock == clock)
        if clock and (other is None or body.chance(50)):
            value = sample(body, obtain(body, type, clock[:-1]), clock)
        else:
            value = convert(body, other, type) if other else body.constant(type)
    return body.within(value, bound)


def partner(body, value, clock, bound=EXACT):
    """A second operand. It is seldom `value` again, as `x - x` would hide a wrong `x`."""
    other = obtain(body, value.type, clock, bound)
    return body.constant(value.type) if other == value and not body.chance(15) else other


def some(body, clock, accepts=lambda type: True, bound=EXACT):
    """A value on `clock` of any type that `accepts` likes."""
    value = body.pick(lambda v: v.clock == clock and accepts(v.type))
    if value is None:
        types = (body.any_type() for _ in range(6))
        fallback = filter(accepts, (I32, I32.shaped(3), I32.shaped(2, 3), Type("f32")))
        value = obtain(body, next(filter(accepts, types), None) or next(fallback), clock)
    return body.within(value, bound)


def sample(body, value, clock):
    text = f"lus.when {case_text(*clock[-1])} {value} : {value.type}"
    return body.stream(value.type, clock, text, [value], value.bound)


def convert(body, value, type):
    """Through a scalar where the shapes differ."""
    if value.type.shape == type.shape:
        return cast(body, value, type.element)
    if value.type.shape:
        indices = [body.constant(INDEX, body.random.randrange(n)) for n in value.type.shape]
        value = extract(body, value, indices)
    value = cast(body, value, type.element)
    if not type.shape:
        return value
    splat = body.op(type, f"tensor.splat {value} : {type}", value)
    if prod(type.shape) == 1:
        return splat
    # Elements that differ show an index that is off.
    ramp = body.constant(type)
    name = "xori" if type.element == "i1" else "addf" if type.is_float else "addi"
    splat = body.within(splat, EXACT // 2)
    return body.op(type, f"arith.{name} {splat}, {ramp} : {type}", splat, bound=splat.bound + 4)


def extract(body, tensor, indices):
    text = f"tensor.extract {tensor}[{', '.join(map(str, indices))}] : {tensor.type}"
    return body.op(tensor.type.scalar, text, tensor, *indices)


def index_below(body, size, clock):
    number, modulus = obtain(body, I32, clock), body.constant(I32, size)
    rest = body.op(I32, f"arith.remui {number}, {modulus} : i32", number)
    return body.op(INDEX, f"arith.index_cast {rest} : i32 to index", rest)


def cast(body, value, element):
    source, target = value.type, value.type.of(element)
    if source == target:
        return value
    if target.scalar == BOOL:
        return compare(body, value, body.constant(source))
    # A detour keeps floats small, and keeps a cast from saturating, which MLIR's does not.
    if target.is_float and source.element in ("i32", "i64"):
        value = cast(body, value, "i8")
    elif source.is_float and element == "i8":
        value = cast(body, value, "i32")
    name = _cast_name(value.type, target)
    bound = {"uitofp": 1, "sitofp": 128}.get(name, value.bound)
    return body.op(target, f"arith.{name} {value} : {value.type} to {target}", value, bound=bound)


def _cast_name(source, target):
    is_wider = int(target.element[1:]) > int(source.element[1:])
    if source.element == "i1":
        return "uitofp" if target.is_float else "extui"
    if source.is_float != target.is_float:
        return "fptosi" if source.is_float else "sitofp"
    if source.is_float:
        return "extf" if is_wider else "truncf"
    return "extsi" if is_wider else "trunci"


def compare(body, left, right):
    predicates = ("olt", "oge", "une") if left.type.is_float else ("slt", "sge", "ne", "ugt")
    name = f"arith.cmp{'f' if left.type.is_float else 'i'} {body.random.choice(predicates)}"
    return body.op(left.type.of("i1"), f"{name}, {left}, {right} : {left.type}", left, right)
