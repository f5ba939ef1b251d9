"""The model computes what the interpreter does, and the solver reads it as it is computed."""

from itertools import product
from random import Random

import numpy as np
import pytest

import lusc
from lus.base.types import element_of
from lusc.prover import planning
from lusc.prover.encoding.model import encode
from lusc.prover.encoding.values import FORMATS, elements_of
from lusc.prover.engines.simulation import Simulator
from lusc.prover.engines.solver import Script, Unrolling
from lusc.prover.logic import terms as t
from lusc.prover.logic.coarsening import coarsened
from lusc.prover.logic.evaluation import Calculator
from lusc.prover.logic.floats import FloatOp, Format
from lusc.prover.logic.system import Step, System
from lusc.runtime.machine import Fault
from lusc.runtime.reference.machine import ReferenceMachine
from tests.properties.generator import generate_any
from tests.properties.modes import FIRST_SEED, PROGRAMS
from tests.properties.traces import random_inputs


def numbers_of(port, value):
    flat = np.asarray(value).ravel().tolist()
    format = FORMATS.get(element_of(port.type))
    return [format.code_of(float(number)) for number in flat] if format else flat


def given(model, row):
    return {
        term: number
        for port, terms, value in zip(model.interface.inputs, model.ports, row, strict=False)
        if value is not None
        for term, number in zip(elements_of(terms), numbers_of(port, value), strict=True)
    }


def finished(turns):
    try:
        while True:
            next(turns)
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + PROGRAMS // 2))
def test_random_programs_run_as_on_the_interpreter(seed):
    source = generate_any(Random(seed))
    program = lusc.loads(str(source))
    interface = program.interface("main")
    model = encode(program.module, "main", is_ideal=False)
    outputs = model.ports[len(interface.inputs) :][: len(interface.outputs)]
    shown = [term for value in outputs for term in elements_of(value)]
    # As goals, the outputs go through every simplification of the system.
    step = Step(model.step.nexts, model.step.assumed, dict(enumerate(shown)), model.step.faults)
    system = planning.nominal(System.of(model.starts, step).merged())
    opaque = {term for term in system.terms if term.role is t.Role.OPAQUE}

    def numbered(terms):
        return [shown.index(term) for term in elements_of(terms)] if opaque else []

    rows = random_inputs(interface, min(source.cycles, 20), source.seed)
    cycles = Simulator(system).play([given(model, row) for row in rows])
    machine = ReferenceMachine(program.module, "main", {})
    for row, (step, values) in zip(rows, cycles, strict=True):
        computed = iter([values[term] for term in step.holds.values()])
        for port, terms, expected in zip(
            interface.outputs, outputs, machine.step(row), strict=True
        ):
            got = [next(computed) for _ in elements_of(terms)]
            if expected is not None and opaque.isdisjoint(system.cone(numbered(terms))):
                # A sum in another order may be the other zero.
                zeros = {-1: 0} if port.dtype.kind == "f" else {}
                assert [zeros.get(x, x) for x in got] == [
                    zeros.get(x, x) for x in numbers_of(port, expected)
                ]


INTEGERS = [-128, -127, -7, -1, 0, 1, 2, 7, 8, 127]
FLOATS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -2e-39, 0.1, -0.5, 2.5, -128.5, 255.5, 3e38]
VALUES = {"i1": [False, True], "i8": INTEGERS, "i32": [-(2**31), -1, 0, 2**24 + 1, 2**31 - 1]}
ON_INTEGERS = "addi subi muli andi ori xori divsi divui remsi remui floordivsi ceildivsi ceildivui shli shrsi shrui maxsi minsi maxui minui"
ON_FLOATS = "addf subf mulf divf maximumf minimumf maxnumf minnumf"
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
CASTS = "extsi i8 i32, extui i8 i32, extsi i1 i8, extui i1 i8, trunci i32 i8, trunci i8 i1, sitofp i32 f32, uitofp i32 f32, fptosi f32 i8, fptoui f32 i8, fptosi f32 i64, fptoui f32 i64, extf f32 f64, truncf f32 f16, truncf f32 bf16, bitcast i32 f32, bitcast f32 i32"
OPS = [
    *((f"arith.{name} %a, %b : {type}", type, type) for name in ON_INTEGERS.split() for type in ("i8", "i1")),
    *((f"arith.{name} %a, %b : f32", "f32", "f32") for name in ON_FLOATS.split()),
    *((f"arith.cmpi {p}, %a, %b : i8", "i8", "i1") for p in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]),
    *((f"arith.cmpf {p}, %a, %b : f32", "f32", "i1") for p in FLOAT_PREDICATES.split()),
    *((f"math.{name} %a : i8", "i8", "i8") for name in ["absi", "ctpop", "ctlz", "cttz"]),
    *((f"math.{name} %a : f32", "f32", "f32") for name in ["absf", "sqrt", "floor", "ceil", "trunc", "round", "roundeven"]),
    *((f"math.{name} %a : f32", "f32", "i1") for name in ["isnan", "isinf", "isfinite", "isnormal"]),
    *((f"arith.{name} %a : {x} to {y}", x, y) for name, x, y in map(str.split, CASTS.split(","))),
    ("arith.negf %a : f32", "f32", "f32"),
    ("math.copysign %a, %b : f32", "f32", "f32"),
    ("math.fma %a, %b, %a : f32", "f32", "f32"),
]  # fmt: skip


@pytest.mark.parametrize(("op", "source", "result"), OPS, ids=[op for op, _, _ in OPS])
def test_each_op_at_its_edges(op, source, result):
    program = lusc.loads(f"lus.node @main(%a: {source}, %b: {source}) -> ({result}) {{\n%y = {op}\nlus.yield(%y : {result})\n}}")  # fmt: skip
    interface = program.interface()
    model = encode(program.module, "main", is_ideal=False)
    y = model.ports[2]
    calculator = Calculator([y, *model.step.roots()])
    machine = ReferenceMachine(program.module, "main", {})
    values = np.array(VALUES.get(source, FLOATS), interface.inputs[0].dtype)
    cases = []
    for row in product(values, values if "%b" in op else values[:1]):
        inputs = given(model, row)
        computed = calculator.run_warily(inputs)
        is_safe = all(computed[holds] for holds in model.step.holds.values())
        try:
            (expected,) = numbers_of(interface.outputs[0], machine.step(row)[0])
        except Fault:
            assert not is_safe, row
            continue
        assert is_safe, row
        if not ("bitcast" in op and np.isnan(row[0])):  # The bits of a NaN are not modelled.
            assert computed[y] == expected, row
            cases.append((inputs, expected))
    if cases:
        require_solver_to_agree(y, Random(0).sample(cases, min(len(cases), PROGRAMS // 15)))


def require_solver_to_agree(y, cases):
    """The solver, given the inputs of a case, finds its result."""
    state = t.variable(t.Role.STATE, y.sort, y.low, y.high)
    step = Step({state: y}, t.TRUE, {}, {})
    script = Script(System(step, step).fixing([t.Role.CHOICE, t.Role.ROUGH], t.FALSE))
    run = Unrolling(script, from_start=True)
    run.extend()
    for inputs, expected in cases:
        fixed = [t.equal(x, t.constant(n)) for x, n in inputs.items() if x in script.inputs(0)]
        assert finished(run.allows(script.formula(fixed, 0)))
        assert run.values([state], 1) == {state: expected}, inputs


@pytest.mark.parametrize(
    ("name", "count"), [("add", 2), ("mul", 2), ("div", 2), ("fma", 3), ("sqrt", 1), ("floor", 1)]
)
def test_a_linear_stand_in_can_give_the_true_result(name, count):
    """On every float of a tiny format, which has zeros, subnormals, infinities and a NaN."""
    tiny = Format(exponent_bits=2, fraction_bits=1)
    codes = range(~tiny.infinity, tiny.nan + 1)
    op = FloatOp(name, tiny, tiny)
    inputs = [t.variable(t.Role.INPUT, t.Sort.INT, codes[0], codes[-1]) for _ in range(count)]
    marks = [t.at_most(inputs[0], t.constant(code)) for code in codes]
    for row in product(codes, repeat=count):
        result = op(*row)
        for operands in (
            product(*zip(inputs, map(t.constant, row), strict=True)) if count < 3 else [inputs]
        ):
            exact = t.rounding(op, *operands)
            stand_in = coarsened([exact, *marks])[exact]
            calculator = Calculator([stand_in])
            guesses = {
                x: result == tiny.nan if x.sort is t.Sort.BOOL else result
                for x in calculator.variables
            }
            assert (
                calculator.run(guesses | dict(zip(inputs, row, strict=True)))[stand_in] == result
            ), row
