"""Long, deep and huge programs."""

import re

import numpy as np
import pytest

import lusc
from lus.diagnostics import Code, Error
from lusc.codegen.emit import variables
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node
from tests.lusc.codegen.stages import code_after
from tests.lusc.codegen.tensor_programs import random_inputs, random_node


def refusal(text):
    """From the back end itself, which may be called without the pipeline's own checks."""
    with pytest.raises(Error) as caught:
        code_after("emit", text, "portable")
    return caught.value.diagnostics[0]


def calls(depth, body):
    text = "func.func @f0(%x: i32) -> i32 { %y = arith.addi %x, %x : i32  return %y : i32 }\n"
    for n in range(1, depth + 1):
        text += f"func.func @f{n}(%x: i32) -> i32 {{ {body.format(f'func.call @f{n - 1}')}  return %y : i32 }}\n"
    return text + node({"x": "i32"}, {"y": "i32"}, [f"%y = func.call @f{depth}(%x) : (i32) -> i32"])


def test_calls_may_nest_deeper_than_python_does():
    text = calls(1100, "%t = {0}(%x) : (i32) -> i32  %y = arith.addi %t, %x : i32")
    assert native(text, [[1, 2]], 2, flags=["-O0"]).outputs[0].tolist() == [1102, 2204]


TWO_CALLS = "%t = {0}(%x) : (i32) -> i32  %y = {0}(%t) : (i32) -> i32"
IN_A_TEST = """%y = scf.while (%a = %x) : (i32) -> i32 {{
  %t = {0}(%a) : (i32) -> i32  %c = arith.trunci %t : i32 to i1  scf.condition(%c) %t : i32
}} do {{ ^body(%b: i32): scf.yield %b : i32 }}"""


@pytest.mark.parametrize("body", [TWO_CALLS, IN_A_TEST], ids=["calls", "while"])
def test_code_that_doubles_at_each_level_is_refused_before_it_is_inlined(body):
    assert refusal(calls(40, body)).code == Code.LIMIT


def test_regions_that_nest_by_way_of_calls_are_limited():
    body = "%c = arith.trunci %x : i32 to i1  %y = scf.if %c -> (i32) {{ %t = {0}(%x) : (i32) -> i32  scf.yield %t : i32 }} else {{ scf.yield %x : i32 }}"
    assert refusal(calls(300, body)).code == Code.LIMIT
    assert native(calls(120, body), [[1, 2]], 2, flags=["-O0"]).outputs[0].tolist() == [2, 2]


def test_a_huge_splat_stays_one_number():
    type = "tensor<600000000xf32>"
    lines = [
        f"%a = arith.constant dense<1.5> : {type}",
        f"%b = arith.addf %a, %a : {type}",
        f"%y = tensor.extract %b[%i] : {type}",
    ]
    code = code_after("emit", node({"i": "index"}, {"y": "f32"}, lines), "portable")
    assert (code.constant_bytes, code.ram_bytes) == (0, 1) and "3.0f" in code.source


def test_too_much_state_is_refused():
    type = "tensor<600000000xf32>"
    lines = [
        f"%a = arith.constant dense<0.0> : {type}",
        f"%w = lus.window %a %x : ({type}, f32) -> {type}",
    ]
    diagnostic = refusal(node({"x": "f32"}, {"x": "f32"}, lines))
    assert diagnostic.code == Code.LIMIT and "state" in diagnostic.message


def test_a_long_program_becomes_short_functions():
    lines = ["%zero = arith.constant 0 : i32", "%s0 = lus.when %c %x : i32"]
    for n in range(400):
        lines.append(f"%d{n} = lus.fby %zero %s{n} every %r : i32")
        lines.append(f"%s{n + 1} = arith.{'xori' if n % 3 else 'addi'} %d{n}, %s{n // 2} : i32")
    lines.append("%q = arith.divui %s400, %s0 : i32")
    program = lusc.loads(node({"c": "i1", "r": "i1", "x": "i32"}, {"q": "i32"}, lines))
    bodies = re.findall(r"^\w[^\n]*\) \{\n(.*?)^\}", program.compile().source, re.M | re.S)
    assert max(body.count("\n") for body in bodies) < 3 * variables.LONGEST
    random = np.random.default_rng(0)
    inputs = [random.random(30) < 0.8, np.arange(30) == 20, random.integers(1, 99, 30)]
    assert_agrees(program, inputs, 30, target="portable", flags=["-O0"])


@pytest.mark.parametrize("seed", [100, 101])
def test_cutting_functions_anywhere_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(variables, "LONGEST", 9)
    program = lusc.loads(random_node(seed, "f32", 30))
    assert_agrees(program, random_inputs(program.interface(), 10), 10, target=HOST, flags=["-O0"])
