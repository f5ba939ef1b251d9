"""Random nested automata, each of which can print itself and run itself.

Running knows nothing of clocks. A part that is idle is just not visited, and a restart makes it
forget. Statements are generated in an order in which they can run.
"""

import operator
from dataclasses import dataclass, field
from itertools import count

FLAGS = ("a", "b", "c")
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "mod": operator.mod,
    "<": operator.lt,
    "=": operator.eq,
    "and": operator.and_,
    "or": operator.or_,
}
PRELUDE = """
type side = enum { Left, Middle, Right };
node total(x: int) returns (y: int); let y = (x + (0 -> pre y)) mod 50; tel
"""


class Part:
    memory = None

    def restart(self):
        self.memory = None
        for child in vars(self).values():
            restart(child)


def restart(thing):
    if isinstance(thing, Part):
        thing.restart()
    elif isinstance(thing, list):
        for item in thing:
            restart(item)


@dataclass
class Leaf(Part):
    """A number, a variable, or `last` and a variable."""

    text: str

    def __str__(self):
        return self.text

    def value(self, values):
        return int(self.text) if self.text.isdigit() else values[self.text]


@dataclass
class Binary(Part):
    left: Part
    operator: str
    right: Part

    def __str__(self):
        return f"({self.left} {self.operator} {self.right})"

    def value(self, values):
        left, right = self.left.value(values), self.right.value(values)
        if self.operator in OPERATORS:
            return OPERATORS[self.operator](left, right)
        before, self.memory = self.memory, right
        if before is None:
            return left
        return before if self.operator == "fby" else right


@dataclass
class Total(Part):
    operand: Part

    def __str__(self):
        return f"total({self.operand})"

    def value(self, values):
        self.memory = (self.operand.value(values) + (self.memory or 0)) % 50
        return self.memory


def lines(parts):
    return "\n".join(map(str, parts))


def run(body, values):
    for statement in body:
        statement.run(values)


@dataclass
class Equation(Part):
    name: str
    right: Part

    def __str__(self):
        return f"{self.name} = {self.right};"

    def run(self, values):
        values[self.name] = self.right.value(values)


@dataclass
class Omitted(Part):
    name: str

    def __str__(self):
        return ""

    def run(self, values):
        values[self.name] = values[f"last {self.name}"]


@dataclass
class Reset(Part):
    body: list
    condition: Part

    def __str__(self):
        return f"reset\n{lines(self.body)}\nevery {self.condition};"

    def run(self, values):
        if self.condition.value(values):
            restart(self.body)
        run(self.body, values)


@dataclass
class Local(Part):
    name: str
    first: int
    body: list

    def __str__(self):
        return f"var last {self.name}: int = {self.first};\nlet\n{lines(self.body)}\ntel;"

    def run(self, values):
        values[f"last {self.name}"] = self.first if self.memory is None else self.memory
        run(self.body, values)
        self.memory = values[self.name]


@dataclass
class Switch(Part):
    subject: Part
    labels: tuple
    bodies: list

    def __str__(self):
        pairs = zip(self.labels, self.bodies, strict=True)
        branches = (f"| {label} do\n{lines(body)}" for label, body in pairs)
        return f"switch {self.subject}\n{lines(branches)}\nend;"

    def run(self, values):
        value = self.subject.value(values)
        label = str(value).lower() if isinstance(value, bool) else value
        run(self.bodies[self.labels.index(label) if label in self.labels else -1], values)


@dataclass
class Edge(Part):
    condition: Part
    restarts: bool
    target: int

    def __str__(self):
        return f"{self.condition} {'then' if self.restarts else 'continue'} S{self.target}"


def taken(edges, values):
    """The first whose condition holds. All are evaluated, as they may have memories."""
    holding = [edge for edge in edges if edge.condition.value(values)]
    return holding[0] if holding else None


@dataclass
class Mode(Part):
    body: list
    unless: list
    until: list

    def __str__(self):
        kinds = {"unless": self.unless, "until": self.until}
        exits = (f"{word} {' | '.join(map(str, edges))}" for word, edges in kinds.items() if edges)
        return f"{lines(self.body)}\n{lines(exits)}"


@dataclass
class Automaton(Part):
    choice: Part | None
    """If it holds at first, the last state is the initial one."""
    modes: list

    def __str__(self):
        choice = f"if {self.choice} then S{len(self.modes) - 1}; otherwise" if self.choice else ""
        states = (f"state S{number} do\n{mode}" for number, mode in enumerate(self.modes))
        return f"automaton initially {choice} S0\n{lines(states)}\nend;"

    def run(self, values):
        initial = len(self.modes) - 1 if self.choice and self.choice.value(values) else 0
        number, restarts_guards, restarts_body = self.memory or (initial, False, False)
        if restarts_guards:
            restart(self.modes[number].unless)
        if strong := taken(self.modes[number].unless, values):
            number, restarts_body = strong.target, strong.restarts
        mode = self.modes[number]
        if restarts_body:
            restart([mode.body, mode.until])
        run(mode.body, values)
        if weak := taken(mode.until, values):
            self.memory = weak.target, weak.restarts, weak.restarts
        else:
            self.memory = number, bool(strong and strong.restarts), False


@dataclass
class Generator:
    """`known` is the integers that may be read at a place, as they are written."""

    random: object
    numbers: count = field(default_factory=count)

    def integer(self, known, depth=2):
        kind = self.random.choice(["leaf", "+", "-", "fby", "->", "total"]) if depth else "leaf"
        if kind == "leaf":
            return Leaf(self.random.choice([*known, str(self.random.randrange(9))]))
        if kind == "total":
            return Total(self.integer(known, depth - 1))
        both = Binary(self.integer(known, depth - 1), kind, self.integer(known, depth - 1))
        return Binary(both, "mod", Leaf("97"))

    def condition(self, known):
        flag = Leaf(self.random.choice(FLAGS))
        test = Binary(Binary(self.integer(known, 1), "mod", Leaf("3")), "=", Leaf("0"))
        timer = Binary(Leaf(str(self.random.randrange(1, 5))), "<", Total(Leaf("1")))
        return self.random.choice([flag, flag, test, timer, Binary(flag, "and", test)])

    def block(self, names, known, depth):
        cut = self.random.randrange(1, len(names) + 1) if depth else 1
        first = self.statement(names[:cut], known, depth)
        rest = self.block(names[cut:], known + names[:cut], depth) if names[cut:] else []
        return [first, *rest]

    def branches(self, number, names, known, depth):
        """All but the first may leave a variable out."""
        bodies = [self.block(names, known, depth)]
        for _ in range(number - 1):
            left_out = [name for name in names if self.random.random() < 0.2]
            rest = [name for name in names if name not in left_out]
            body = self.block(rest, known + left_out, depth) if rest else []
            bodies.append([*map(Omitted, left_out), *body])
        return bodies

    def statement(self, names, known, depth):
        if not depth:
            return Equation(names[0], self.integer(known))
        kind = self.random.choice(["automaton"] * 4 + ["reset", "switch", "local"])
        if kind == "reset":
            return Reset(self.block(names, known, depth - 1), self.condition(known))
        if kind == "local":
            name = f"v{next(self.numbers)}"
            body = self.block([name, *names], [*known, f"last {name}"], depth - 1)
            return Local(name, self.random.randrange(9), body)
        if kind == "automaton":
            return self.automaton(names, known, depth - 1)
        subject, labels = self.random.choice(
            [
                (self.condition(known), ("false", "true")),
                (Leaf("s"), ("Right", "Left", "Middle")),
                (Leaf("s"), ("Middle", "_")),
            ]
        )
        return Switch(subject, labels, self.branches(len(labels), names, known, depth - 1))

    def automaton(self, names, known, depth):
        size = self.random.randrange(1, 4)
        most_strong, most_weak = self.random.choice([(2, 0), (0, 2), (2, 2)])

        def edges(most, visible):
            return [
                Edge(
                    self.condition(visible), self.random.random() < 0.6, self.random.randrange(size)
                )
                for _ in range(self.random.choice([0, 1, 1, most]) if most else 0)
            ]

        modes = [
            Mode(body, edges(most_strong, known), edges(most_weak, known + names))
            for body in self.branches(size, names, known, depth)
        ]
        return Automaton(self.condition(known) if self.random.random() < 0.2 else None, modes)


class Machine:
    """A node with the outputs `x` and `y`."""

    def __init__(self, random, depth):
        self._body = Generator(random).block(["x", "y"], ["n", "last x", "last y"], depth)
        self._last = {"last x": 1, "last y": 2}

    def text(self, name):
        return (
            f"node {name}(a, b, c: bool; n: int; s: side)\n"
            f"returns (last x: int = 1; last y: int = 2);\nlet\n{lines(self._body)}\ntel\n"
        )

    def step(self, inputs):
        values = inputs | self._last
        run(self._body, values)
        self._last = {"last x": values["x"], "last y": values["y"]}
        return values["x"], values["y"]
