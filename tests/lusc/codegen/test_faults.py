"""A fault stops the run at its op and cycle, wherever that op ends up in the C."""

import pytest

import lusc
from lusc.runtime.machine import Fault
from tests.lusc.codegen.rig import native, reference

TABLE = "%t = arith.constant dense<[4, 5, 6]> : tensor<3xi32>"
GET = "%c0 = arith.constant 0 : index  %y = tensor.extract %r[%c0]"

# Each takes `%i: index` and `%n: i32`, which are equal; then a good value, and those that fault.
CASES = {
    "division": ("%k = arith.constant 6 : i32\n%y = arith.divsi %k, %n : i32 // here", 2, [0]),
    "overflow": ("%k = arith.constant -2147483648 : i32\n%y = arith.floordivsi %k, %n : i32 // here", 2, [-1, 0]),
    "extract": (f"{TABLE}\n%y = tensor.extract %t[%i] : tensor<3xi32> // here", 2, [3, -1, 2**32]),
    "extract from a splat": ("%t = arith.constant dense<7> : tensor<3xi32>\n%y = tensor.extract %t[%i] : tensor<3xi32> // here", 2, [3]),
    "insert": (f"{TABLE}\n%r = tensor.insert %n into %t[%i] : tensor<3xi32> // here\n{GET} : tensor<3xi32>", 0, [3, -(2**63)]),
    "slice": (f"{TABLE}\n%r = tensor.extract_slice %t[%i] [2] [1] : tensor<3xi32> to tensor<2xi32> // here\n{GET} : tensor<2xi32>", 1, [2, -1, 2**63 - 1]),
    "reversed slice": (f"{TABLE}\n%r = tensor.extract_slice %t[%i] [2] [-1] : tensor<3xi32> to tensor<2xi32> // here\n{GET} : tensor<2xi32>", 1, [0, 3]),
    "stride": (f"{TABLE}\n%r = tensor.extract_slice %t[0] [3] [%i] : tensor<3xi32> to tensor<3xi32> // here\n{GET} : tensor<3xi32>", 1, [2, -1, -(2**63)]),
    "padding": (f"{TABLE}\n%r = tensor.pad %t low[%i] high[1] {{ // here\n^b(%j: index): tensor.yield %n : i32 }} : tensor<3xi32> to tensor<6xi32>\n{GET} : tensor<6xi32>", 2, [1, 3, -1]),
    "gather": (f"{TABLE}\n%r = tensor.generate {{ ^b(%j: index): %k = arith.addi %i, %j : index\n%e = tensor.extract %t[%k] : tensor<3xi32> // here\ntensor.yield %e : i32 }} : tensor<2xi32>\n%c1 = arith.constant 1 : index  %y = tensor.extract %r[%c1] : tensor<2xi32>", 1, [2]),
    "step": ("%y = scf.for %j = %n to %n step %n iter_args(%a = %n) -> (i32) : i32 { // here\nscf.yield %j : i32 }", 1, [0, -1]),
    "static, in a branch": ("%z = arith.constant 0 : i32  %c = arith.cmpi slt, %n, %z : i32\n%y = scf.if %c -> (i32) {\n%q = arith.remui %z, %z : i32 // here\nscf.yield %q : i32 } else { scf.yield %n : i32 }", 1, [-1]),
}  # fmt: skip


def all_cases():
    """One node, in which `%which` picks the case."""
    text = ""
    for number, (body, _, _) in enumerate(CASES.values()):
        text += f"func.func @f{number}(%i: index) -> i32 {{\n%n = arith.index_cast %i : index to i32\n{body}\nreturn %y : i32 }}\n"
    arms = [
        f"%r = func.call @f{n}(%i) : (index) -> i32  scf.yield %r : i32" for n in range(len(CASES))
    ]
    cases = "".join(f"case {n} {{ {arm} }}\n" for n, arm in enumerate(arms) if n)
    switch = f"%y = scf.index_switch %which -> i32\n{cases}default {{ {arms[0]} }}"
    return (
        text
        + f"lus.node @main(%which: index, %i: index) -> (%y: i32) {{\n{switch}\nlus.yield(%y : i32) }}"
    )


TEXT = all_cases()
LINES = [n for n, line in enumerate(TEXT.splitlines(), 1) if line.endswith("// here")]


@pytest.fixture(scope="module")
def instance():
    return lusc.loads(TEXT).instantiate(backend="native")


@pytest.mark.parametrize("name", CASES)
def test_is_located(instance, name):
    number, (_, good, bad) = list(CASES).index(name), CASES[name]
    expected = reference(TEXT, [[number] * 2, [good] * 2], 2)[0]
    for value in bad:
        instance.reset()
        assert (
            instance.run({"which": [number] * 2, "i": [good] * 2})["y"].values.tolist()
            == expected.tolist()
        )
        instance.reset()
        with pytest.raises(Fault) as caught:
            instance.run({"which": [number] * 4, "i": [good, good, value, good]})
        assert (caught.value.cycle, caught.value.diagnostics[0].span.line) == (2, LINES[number])


def test_c_gets_a_number_a_count_and_a_message():
    which, values = [*range(len(CASES)), 2], [*(case[1] for case in CASES.values()), 3]
    outcome = native(TEXT, [which, values], len(which), "portable", ["-O2"], sanitize=True)
    assert outcome.fault > 0 and outcome.done == len(CASES)
    assert (
        outcome.message == f"<string>:{LINES[2]}:6: an index is out of range for an axis of size 3"
    )


def test_an_index_that_is_known_to_fit_is_not_checked():
    text = """lus.node @main(%x: tensor<8xf32>, %i: index) -> (%y: f32) {
      %first = arith.constant 0 : index  %last = arith.constant 7 : index  %one = arith.constant 1 : index
      %low = arith.maxsi %i, %first : index  %clamped = arith.minsi %low, %last : index
      %e = tensor.extract %x[%clamped] : tensor<8xf32>
      %y = scf.for %j = %first to %last step %one iter_args(%sum = %e) -> (f32) {
        %next = arith.addi %j, %one : index  %v = tensor.extract %x[%next] : tensor<8xf32>
        %more = arith.addf %sum, %v : f32  scf.yield %more : f32
      }
      lus.yield(%y : f32) }"""
    assert lusc.loads(text).compile().faults == ()
