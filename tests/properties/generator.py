"""Random programs that are well clocked and causal by construction."""

from dataclasses import dataclass

from hypothesis import strategies

from tests.properties import data_moves, stream_moves
from tests.properties.body import RESET, SMALL, Body
from tests.properties.operands import I32, obtain, some
from tests.properties.program import BASE, BOOL, Node, Port, Program
from tests.properties.stream_moves import MOST_CYCLES, pin, resets

MOVES = [m for m, weight in (data_moves.MOVES | stream_moves.MOVES).items() for _ in range(weight)]
NEWER_MOVES = [move for move, weight in stream_moves.NEWER_MOVES.items() for _ in range(weight)]
FILTERS = [stream_moves.fir, stream_moves.delay, data_moves.contraction, data_moves.arithmetic] * 15


@dataclass(frozen=True)
class Callee:
    node: Node
    needs: list
    """For each output, the inputs that it reads within a cycle, and `RESET` if it reads that."""
    bounds: list


def programs():
    """For Hypothesis, which makes every choice and so can shrink them."""
    return strategies.randoms(use_true_random=False).map(generate_any)


def generate_any(random):
    """A program that may use the whole language."""
    return generate(random, NEWER_MOVES)


def generate(random, newer_moves=()):
    """Without `newer_moves`, a program that 0.1.0 runs too, as `tests/released` needs."""
    callees, functions, is_plain = [], [], random.randrange(5) == 4
    for name in [*(f"node{n}" for n in range(random.choice((0, 1, 1, 2, 2, 3)))), "main"]:
        body = Body(random, name, is_plain)
        callees.append(_build(body, callees, newer_moves))
        functions += body.functions
    cycles = MOST_CYCLES if is_plain else random.choice((12, 20, 20, 33, 33, 70))
    nodes = tuple(callee.node for callee in callees)
    return Program(nodes, tuple(functions), cycles, random.randrange(1000))


def _build(body, callees, newer_moves):
    is_main, random = body.name == "main", body.random
    inputs = _inputs(body, has_cases=bool(newer_moves))
    menu = [*MOVES, *newer_moves, *FILTERS * body.is_plain]
    moves = [random.choice(menu) for _ in range(random.randint(1, 9 if is_main else 4))]
    wanted = [*callees[-1:], *(callee for callee in callees if body.chance(35))]
    for callee in wanted if is_main or body.chance(60) else ():
        moves.insert(random.randint(0, len(moves)), lambda b, ck, c=callee: _instance(b, ck, c))
    for move in moves:
        move(body, random.choice(body.clocks) if body.chance(20 if body.is_plain else 60) else BASE)
    kept = body.keep_promises(obtain)

    declares = body.chance(50)
    may_escape = is_main and not declares and body.chance(50)
    outputs = _outputs(body, inputs, 6 if is_main else 3, may_escape)
    if not declares:
        # Inference leaves on base what nothing ties down.
        for value in inputs + outputs:
            if value.clock:
                pin(body, value.clock, value)
    labels = {value.name: f"%out{n}" for n, value in reversed(list(enumerate(outputs)))}
    labels |= {value.name: value.name for value in inputs}

    def port(label, value):
        clock = tuple((labels.get(carrier, carrier), sign) for carrier, sign in value.clock or ())
        return Port(label, value.name, value.type, clock)

    node = Node(
        body.name,
        tuple(port(value.name, value) for value in inputs),
        tuple(port(f"%out{n}", value) for n, value in enumerate(outputs)),
        tuple(body.equations),
        declares,
    )
    needs = [body.reach(value.name) for value in outputs]
    return Callee(node.substituted(kept), needs, [value.bound for value in outputs])


def _inputs(body, has_cases):
    inputs = []
    for _ in range(body.random.randint(1, 4) if not body.chance(5) else 0):
        clock = body.random.choice(body.clocks) if not body.is_plain and body.chance(40) else BASE
        value = body.new(BOOL if body.chance(35) else body.any_type(), clock, bound=SMALL)
        body.offer(value)
        inputs.append(value)
        if value.type == BOOL and body.chance(60):
            body.clocks += [(*clock, (value.name, polarity)) for polarity in (True, False)]
        if has_cases and value.type in (I32, I32.of("i8")) and body.chance(30):
            body.clocks += [(*clock, (value.name, number)) for number in (-1, 2)]
    body.random.shuffle(inputs)
    return inputs


def _outputs(body, inputs, most, may_escape):
    """What nothing reads, so that little is dead, and then the carriers that those need."""
    by_name = {value.name: value for value in body.values}

    def may_leave(value):
        carriers = (by_name[carrier] for carrier, _ in value.clock or ())
        return all(carrier.clock is not None and not body.is_plain for carrier in carriers)

    unread = [value for value in body.unused.values() if value not in inputs]
    outputs = list(filter(may_leave, unread))[-most:]
    if not outputs or body.chance(20):
        outputs.append(some(body, BASE))
    needed = [by_name[carrier] for value in outputs for carrier, _ in value.clock or ()]
    if not may_escape:
        outputs += [value for value in dict.fromkeys(needed) if value not in inputs + outputs]
    body.random.shuffle(outputs)
    return outputs


def _instance(body, clock, callee):
    node, actual = callee.node, {}
    carriers = {carrier for port in node.inputs + node.outputs for carrier, _ in port.clock}

    def clock_of(port):
        return clock + tuple((str(actual[carrier]), sign) for carrier, sign in port.clock)

    for port in sorted(node.inputs, key=lambda port: len(port.clock)):
        if port.label not in carriers and body.chance(30):
            actual[port.label] = body.promise(port.type, clock_of(port))
        else:
            actual[port.label] = obtain(body, port.type, clock_of(port), SMALL)
    every, read = resets(body)
    described = zip(node.outputs, callee.needs, callee.bounds, strict=True)
    for port, needs, bound in sorted(described, key=lambda entry: len(entry[0].clock)):
        reads = [actual[p.label] for p in node.inputs if p.label in needs]
        reads += read if RESET in needs else []
        actual[port.label] = body.new(port.type, clock_of(port), reads, bound)
    results = [actual[port.label] for port in node.outputs]
    body.clocks += [c for c in dict.fromkeys(v.clock for v in results) if c not in body.clocks]

    arguments = ", ".join(str(actual[port.label]) for port in node.inputs)
    ins, outs = (", ".join(str(p.type) for p in side) for side in (node.inputs, node.outputs))
    name = f"{'inline ' if body.chance(15) else ''}@{node.name}"
    body.define(results, f"lus.instance {name}({arguments}){every} : ({ins}) -> ({outs})")
