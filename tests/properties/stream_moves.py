"""Ways to add a lus op on some clock to a node."""

from tests.properties.body import EXACT, RESET, SMALL
from tests.properties.operands import I32, INDEX, index_below, obtain, sample, some
from tests.properties.program import BOOL, case_text, clock_text

DEEPEST_CLOCK = 3
MOST_CYCLES = 300
WORDS = ("(01)", "1(0)", "(110)", "00(101)", "(0^2 1)", "0^3(1^2 0^3)", "(1)", "(1 0^4)")


def resets(body):
    """The text `every …`, and what a stateful op that carries it depends on."""
    found = []
    while len(found) < 2 and body.chance(8 if body.is_plain else 30):
        if body.chance(25):
            found.append(body.promise(BOOL, body.random.choice(body.clocks)))
        else:
            found.append(obtain(body, BOOL, body.random.choice(body.clocks)))
    return (f" every {', '.join(map(str, found))}" if found else ""), [RESET, *found]


def split(body, clock):
    """A carrier on `clock`, with its two subclocks."""
    steps = [other[-1] for other in body.clocks if other and other[:-1] == clock]
    known = [carrier for carrier, case in steps if isinstance(case, bool)]
    carrier = body.random.choice(known) if known and not body.chance(35) else None
    carrier = carrier or str(obtain(body, BOOL, clock))
    sides = [(*clock, (carrier, polarity)) for polarity in (True, False)]
    body.clocks += [s for s in sides if s not in body.clocks and len(s) <= DEEPEST_CLOCK]
    return carrier, *sides


def enumerated(body, clock):
    """An integer carrier on `clock`, with a subclock for each value that it can have."""
    known = [name for name, (on, _) in body.enumerations.items() if on == clock]
    carrier = body.random.choice(known) if known and body.chance(60) else _enumeration(body, clock)
    sides = [(*clock, (carrier, number)) for number in body.enumerations[carrier][1]]
    body.clocks += [s for s in sides if s not in body.clocks and len(s) <= DEEPEST_CLOCK]
    return carrier, *sides


def _enumeration(body, clock):
    type = I32.of(body.random.choice(("i32", "i8", "i64")))
    count, first, step = (body.random.choice(some) for some in ((3, 1, 2, 5), (0, -2, 7), (1, 3)))
    x = obtain(body, type, clock)
    for name, number in (("remui", count), ("muli", step), ("addi", first)):
        x = body.op(type, f"arith.{name} {x}, {body.constant(type, number)} : {type}", x)
    numbers = [first + step * n for n in range(count)]
    body.enumerations[x.name] = clock, body.random.sample(numbers, count)
    return x.name


def _either_split(body, clock):
    return (enumerated if body.chance(50) else split)(body, clock)


def _words(values):
    return " ".join(map(str, values))


def _types(values):
    return ", ".join(str(value.type) for value in values)


def wide_when(body, clock):
    """Of one to three values, by either kind of carrier."""
    side = body.random.choice(_either_split(body, clock)[1:])
    xs = [some(body, clock) for _ in range(body.random.randint(1, 3))]
    results = [body.new(x.type, side, [x], x.bound) for x in xs]
    body.define(results, f"lus.when {case_text(*side[-1])} {_words(xs)} : {_types(xs)}")


def wide_merge(body, clock):
    """Of one to three values, by either kind of carrier."""
    carrier, *sides = _either_split(body, clock)
    types = [some(body, body.random.choice(sides)).type for _ in range(body.random.randint(1, 3))]
    groups = [[obtain(body, type, side) for type in types] for side in sides]
    results = [
        body.new(type, clock, [carrier, *column], max(x.bound for x in column))
        for type, *column in zip(types, *groups, strict=True)
    ]
    arrows = ("" if isinstance(side[-1][1], bool) else f"{side[-1][1]} -> " for side in sides)
    branches = (f"({arrow}{_words(group)})" for arrow, group in zip(arrows, groups, strict=True))
    body.define(results, f"lus.merge {carrier} {_words(branches)} : {_types(results)}")


def wide_fby(body, clock):
    """Its second value may start from its first, which only causality by value allows."""
    xs = [some(body, clock), body.promise(some(body, clock).type, clock)]
    inits = [_init(body, xs[0].type, clock), body.promise(xs[1].type, clock)]
    every, read = resets(body)
    results = [
        body.new(x.type, clock, [init, *read], max(x.bound, init.bound))
        for init, x in zip(inits, xs, strict=True)
    ]
    body.define(results, f"lus.fby ({_words(inits)}) ({_words(xs)}){every} : {_types(xs)}")


def delay_line(body, clock):
    x = some(body, clock)
    x = body.promise(x.type, clock) if body.chance(40) else x
    ticks = body.random.choice((3, 1, 2, 5, 8))
    init = _init(body, x.type, clock)
    amounts = []
    if body.chance(40):
        rest = index_below(body, ticks, clock)
        amounts = [body.op(INDEX, f"arith.addi {rest}, {body.constant(INDEX, 1)} : index", rest)]
    every, read = resets(body)
    by = f" by {amounts[0]}" if amounts else ""
    text = f"lus.delay {ticks} {init} {x}{by}{every} : {x.type}"
    body.stream(x.type, clock, text, [init, *amounts, *read], max(init.bound, x.bound))


def assertion(body, clock):
    """It holds on its own ticks, and would fail on any other."""
    carrier, true, _ = split(body, clock)
    ok = body.stream(BOOL, true, f"lus.when {carrier} {carrier} : i1", [])
    if body.chance(50):
        other = obtain(body, BOOL, true)
        ok = body.op(BOOL, f"arith.ori {ok}, {other} : i1", ok, other)
    body.define([], f'lus.{body.random.choice(("check", "assume"))} "holds" {ok}')


def when(body, clock):
    sample(body, some(body, clock), body.random.choice(split(body, clock)[1:]))


def merge(body, clock):
    carrier, true, false = split(body, clock)
    type = some(body, body.random.choice([true, false])).type
    a, b = obtain(body, type, true), obtain(body, type, false)
    text = f"lus.merge {carrier} {a} {b} : {type}"
    body.stream(type, clock, text, [carrier, a, b], max(a.bound, b.bound))


def current(body, clock):
    carrier, true, _ = split(body, clock)
    x = some(body, true)
    _stateful(body, clock, f"current {carrier}", obtain(body, x.type, clock), x, [carrier, x])


def _init(body, type, clock):
    return obtain(body, type, clock) if body.chance(35) else body.constant(type)


def _stateful(body, clock, name, init, x, needs, types=None, bound=0):
    every, read = resets(body)
    text = f"lus.{name} {init} {x}{every} : {types or init.type}"
    bound = max(init.bound, x.bound, bound)
    return body.stream(init.type, clock, text, [init, *needs, *read], bound)


def delay(body, clock):
    x = some(body, clock)
    _stateful(body, clock, "fby", _init(body, x.type, clock), x, [])


def feedback(body, clock):
    type = some(body, clock).type if body.chance(70) else body.any_type()
    _stateful(body, clock, "fby", _init(body, type, clock), body.promise(type, clock), [])


def pre(body, clock):
    x = some(body, clock)
    x = body.promise(x.type, clock) if body.chance(30) else x
    last = body.stream(x.type, clock, f"lus.pre {x} : {x.type}", [RESET], x.bound)
    if not body.chance(20):
        _stateful(body, clock, "arrow", _init(body, x.type, clock), last, [last])


def arrow(body, clock):
    x = some(body, clock)
    _stateful(body, clock, "arrow", _init(body, x.type, clock), x, [x])


def periodic(body, clock):
    every, read = resets(body)
    body.stream(BOOL, clock, f'lus.kperiodic "{body.random.choice(WORDS)}"{every}', read)


def window(body, clock, x=None):
    x = x or some(body, clock, lambda type: len(type.shape) <= 2)
    shape, rows = x.type.shape, body.random.choice((3, 1, 2, 4, 7, 16, 19))
    is_many_rows = len(shape) == 2 or (shape and body.chance(60))
    type = (
        x.type.shaped(shape[0] + rows - 1, *shape[1:])
        if is_many_rows
        else x.type.shaped(rows, *shape)
    )
    init = _init(body, type, clock)
    return _stateful(body, clock, "window", init, x, [x], f"({type}, {x.type}) -> {type}")


def fir(body, clock):
    """A window times static taps, which has a lowering of its own."""
    rows = window(body, clock, some(body, clock, _is_scalar_number, SMALL))
    rows, taps = body.within(rows, 2**12), body.constant(rows.type)
    types = f"({rows.type}, {rows.type}) -> {rows.type.scalar}"
    text = f'lus.composite "dot"({rows}, {taps}) {{spec = "k,k->"}} : {types}'
    body.op(rows.type.scalar, text, rows, bound=rows.bound * 4 * rows.type.shape[0])


def recurrence(body, clock):
    """`y = x ± y'`, with nothing in the loop that is not linear."""
    x = some(body, clock, _is_scalar_number, EXACT // (2 * MOST_CYCLES))
    total = body.new(x.type, clock, bound=x.bound * MOST_CYCLES + 4)
    last = _stateful(body, clock, "fby", body.constant(x.type), total, [])
    body.needs[total.name] |= {x.name, last.name}
    name = body.random.choice(("add", "sub")) + ("f" if x.type.is_float else "i")
    body.define([total], f"arith.{name} {x}, {last} : {x.type}")


def guarded_division(body, clock):
    """It would trap if it ever ran off its clock."""
    divisor, zero = obtain(body, I32, clock), body.constant(I32, 0)
    safe = body.op(BOOL, f"arith.cmpi sgt, {divisor}, {zero} : i32", divisor)
    if safe.clock is not None:
        inner = (*clock, (safe.name, True))
        divisor, dividend = sample(body, divisor, inner), obtain(body, I32, inner)
        body.op(I32, f"arith.divsi {dividend}, {divisor} : i32", divisor, dividend)


def pin(body, clock, x=None):
    x = x or some(body, clock)
    text = f"lus.on_clock ({clock_text(clock)}) {x} : {x.type}"
    return body.stream(x.type, clock, text, [x], x.bound)


def _is_scalar_number(type):
    return not type.shape and type != BOOL


MOVES = {
    when: 8,
    merge: 7,
    current: 4,
    delay: 4,
    feedback: 8,
    pre: 3,
    arrow: 2,
    periodic: 3,
    window: 4,
    fir: 2,
    recurrence: 2,
    guarded_division: 1,
    pin: 1,
}
"""Each with its weight."""

NEWER_MOVES = {wide_when: 3, wide_merge: 6, wide_fby: 2, delay_line: 5, assertion: 2}
"""Those that 0.1.0 cannot read."""
