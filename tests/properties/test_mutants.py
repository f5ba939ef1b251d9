"""Whatever the checker accepts never reads an absent value.

Each node of an accepted mutant runs with all of its values watched. The rules of presence are
then checked on that trace, cycle by cycle, with no regard to the clocks that were inferred.
"""

import re
from dataclasses import replace
from random import Random

from hypothesis import given, strategies

from clocks.recorded import equations, is_static
from lus import ops
from lus.analysis.top_node import top_node
from lus.base.names import name_of
from lus.base.regions import inputs_of
from lus.ops.attributes import Side
from lusc import pipeline
from lusc.runtime.machine import Fault
from lusc.transforms.watching import watch
from tests.properties.generator import generate_any, programs
from tests.properties.modes import examples
from tests.properties.program import VALUE
from tests.properties.traces import interface_of, interpret, random_inputs

CYCLES = 10


def mutate(program, random):
    """One operand becomes another value of its type, or one polarity flips."""
    node = random.choice(program.nodes)
    types = {port.value: port.type for port in node.inputs}
    types |= {name: type for equation in node.equations for name, type in equation.results}
    places = [
        (position, word)
        for position, equation in enumerate(node.equations)
        for word in re.finditer(
            rf"{VALUE.pattern}|\b(?:when|on)(?: not)?\b(?! \S+ =)", equation.text
        )
        if types.get(word[0], "") != ("index", ()) and (word[0] in types or word[0][0] != "%")
    ]
    if not places:
        return program
    position, word = random.choice(places)
    if word[0] in types:
        others = [name for name in types if types[name] == types[word[0]] and name != word[0]]
        new = random.choice(others or [word[0]])
    else:
        new = word[0].removesuffix(" not") if " " in word[0] else f"{word[0]} not"
    changed = list(node.equations)
    text = word.string[: word.start()] + new + word.string[word.end() :]
    changed[position] = changed[position]._replace(text=text)
    declares = node.declares_clocks and random.random() < 0.3
    return program.with_node(replace(node, equations=tuple(changed), declares_clocks=declares))


def demands(op, signatures):
    """Each value that an op reads or writes, with the carriers that narrow the op's own clock."""
    match op:
        case ops.WhenOp():
            return [(op.carrier, []), (op.value, []), (op.result, [(op.carrier, op.polarity)])]
        case ops.MergeOp():
            branches = [(value, [case]) for case, value in op.branches]
            return [(op.carrier, []), (op.result, []), *branches]
        case ops.CurrentOp():
            return [
                (op.carrier, []),
                (op.init, []),
                (op.result, []),
                (op.value, [(op.carrier, True)]),
            ]
        case ops.InstanceOp():
            signature = signatures[op.callee_name]
            sides = {Side.INPUT: op.data, Side.OUTPUT: op.results}
            ports = zip((*op.data, *op.results), signature.inputs + signature.outputs, strict=True)
            return [
                (value, [(sides[side][n], case) for (side, n), case in clock.data])
                for value, clock in ports
            ]
        case ops.OnClockOp():
            return [(op.value, []), (op.result, [])]
    reads = op.data if isinstance(op, ops.StatefulOp) else inputs_of(op)
    return [(value, []) for value in (*reads, *op.results)]


def violation(op, signatures, now):
    """An op either ticks, with exactly what it demands, or sees nothing at all."""

    def holds(carrier, polarity):
        return now[carrier] is not None and bool(now[carrier] == polarity)

    found = [
        (now[value] is not None, all(holds(*step) for step in steps))
        for value, steps in demands(op, signatures)
        if not is_static(value)
    ]
    return any(present for present, _ in found) and any(a != b for a, b in found)


def trace_of_every_value(checked, node, seed):
    values = [*node.inputs, *(result for op in equations(node) for result in op.results)]
    name, labels = node.sym_name.data, node.header.input_labels
    watched = watch(checked, name, [name_of(value) for value in values[len(labels) :]])
    rows = random_inputs(interface_of(watched.module, name), CYCLES, seed)
    for given_row, row in zip(rows, interpret(watched.module, rows, name), strict=True):
        yield dict(zip(values, [*given_row, *row[len(node.outputs) :]], strict=True))


def reads_an_absent_value(checked, name, seed):
    node = top_node(checked.module, name)
    try:
        trace = list(trace_of_every_value(checked, node, seed))
    except Fault:  # The mutation took the guard off a division, a merge or a check.
        return False
    return any(violation(op, checked.signatures, now) for now in trace for op in equations(node))


@examples(100)
@given(programs(), strategies.randoms(use_true_random=True))
def test_an_accepted_mutant_never_reads_an_absent_value(program, random):
    mutant = mutate(program, random)
    checked = pipeline.check_text(str(mutant))
    errors = {diagnostic.code for diagnostic in checked.diagnostics if diagnostic.is_error}
    assert errors <= {"clock-mismatch", "clock-escape", "causality"}
    if not errors:
        pipeline.lower(checked.module)
        assert not any(reads_an_absent_value(checked, n.name, mutant.seed) for n in mutant.nodes)


def test_some_mutants_are_accepted_and_some_refused():
    mutants = (mutate(generate_any(random), random) for random in map(Random, range(20)))
    assert 3 <= sum(pipeline.check_text(str(mutant)).ok for mutant in mutants) <= 17


def test_a_read_of_an_absent_value_would_be_noticed():
    checked = pipeline.check_text("""
    lus.node @main(%c: i1, %x: i32) -> () {
      %s = lus.when %c %x : i32
      %y = arith.addi %s, %x : i32
      lus.yield()
    }""")
    add = next(op for op in checked.module.walk() if op.name == "arith.addi")
    s, x = add.operands
    assert violation(add, {}, {s: None, x: 1, add.result: 1})
    assert not violation(add, {}, {s: 1, x: 1, add.result: 2})
