"""A node under construction, which stays well clocked and causal as it grows.

Floats hold whole numbers below `EXACT`, so no order of summation and no fused multiply-add can
change a result, and every back end must agree exactly.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from tests.properties.program import BASE, BOOL, VALUE, Equation, Type

EXACT = 2**22
SMALL = 16
"""The most that a float may be as a port or as feedback."""
RESET = "reset"
"""What the stateful ops of a node depend on, besides their operands."""

ELEMENTS = ("i32", "f32", "i32", "f32", "f32", "i8", "i64", "f64", "i1")
SHAPES = ((3,), (1,), (2,), (5,), (7,), (8,), (9,), (17,), (35,), (2, 3), (3, 3), (5, 1), (4, 9))


@dataclass(frozen=True)
class Value:
    name: str
    type: Type
    clock: tuple | None
    """`None` is static."""
    bound: int = 0
    """Of a float's magnitude."""

    def __str__(self):
        return self.name


class Body:
    def __init__(self, random, name, is_plain):
        self.random = random
        self.name = name
        self.is_plain = is_plain
        """Ports on base and few resets, as a node needs in order to be stepped in blocks."""
        self.values = []
        self.equations = []
        self.functions = []
        self.clocks = [BASE]
        self.needs = {RESET: set()}
        """From each name to what it reads within a cycle."""
        self.unused = {}
        self.enumerations = {}
        """From an integer carrier to its clock and all the values that it can have."""
        self._promises = []
        self._avoided = None

    def chance(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def any_type(self):
        element = self.random.choice(ELEMENTS)
        return Type(element, self.random.choice(SHAPES) if self.chance(45) else ())

    def new(self, type, clock, needs=(), bound=0):
        """A name for a value, which no equation defines yet."""
        value = Value(f"%v{len(self.needs)}", type, clock, bound if type.is_float else 0)
        self.needs[value.name] = {*map(str, needs), *(carrier for carrier, _ in clock or ())}
        return value

    def define(self, results, text):
        for name in VALUE.findall(text):
            self.unused.pop(name, None)
        self.equations.append(Equation(tuple((v.name, v.type) for v in results), text))
        for value in results:
            if value.type.element != "index":
                self.offer(value)

    def offer(self, value):
        self.values.append(value)
        if value.clock is not None:
            self.unused[value.name] = value

    def stream(self, type, clock, text, needs, bound=0):
        value = self.new(type, clock, needs, bound)
        self.define([value], text)
        return value

    def op(self, type, text, *operands, bound=None):
        """An ordinary op: on its operands' clock, and static if they all are."""
        clock = next((value.clock for value in operands if value.clock is not None), None)
        if bound is None:
            bound = max((value.bound for value in operands), default=0)
        assert bound <= EXACT or not type.is_float
        return self.stream(type, clock, text, operands, bound)

    def constant(self, type, number=None):
        def literal(shape):
            if shape:
                return f"[{', '.join(literal(shape[1:]) for _ in range(shape[0]))}]"
            n = self.random.randint(-3, 4) if number is None else number
            return (
                ("false", "true")[n % 2] if type.element == "i1" else f"{n}{'.0' * type.is_float}"
            )

        is_splat = number is not None or not type.shape or self.chance(40)
        text = literal(() if is_splat else type.shape)
        text = f"dense<{text}>" if type.shape else text
        suffix = "" if type == BOOL else f" : {type}"
        return self.op(type, f"arith.constant {text}{suffix}", bound=abs(number or 4))

    def within(self, value, bound):
        """`value`, clamped if it is a float that could be past `bound`."""
        if value.bound <= bound:
            return value
        for name, limit in (("minimumf", bound), ("maximumf", -bound)):
            limit = self.constant(value.type, limit)
            text = f"arith.{name} {value}, {limit} : {value.type}"
            value = self.op(value.type, text, value, limit, bound=bound)
        return value

    def reach(self, name):
        """All that `name` reads within a cycle, itself included."""
        seen, waiting = set(), [name]
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                waiting += self.needs[name]
        return seen

    def pick(self, accepts):
        """An existing value, by preference one that nothing reads yet; else `None`."""
        found = [value for value in self.values if accepts(value)]
        if self._avoided:
            found = [value for value in found if self._avoided not in self.reach(value.name)]
        fresh = [value for value in found if value.name in self.unused]
        found = fresh if fresh and not self.chance(30) else found
        return self.random.choice(found[::-1]) if found else None

    def promise(self, type, clock):
        """A value to be chosen once the node is complete, which is how loops come about."""
        value = self.new(type, clock, bound=SMALL)
        self._promises.append(value)
        return value

    def keep_promises(self, obtain):
        """From each promised name to the name of a value that does not depend on it."""
        kept = {}
        for promised in self._promises:
            with self._avoiding(promised.name):
                value = self.within(obtain(self, promised.type, promised.clock), SMALL)
            self.needs[promised.name].add(value.name)
            self.unused.pop(value.name, None)
            kept[promised.name] = value.name
        return kept

    @contextmanager
    def _avoiding(self, name):
        self._avoided = name
        yield
        self._avoided = None
