"""Subnormals are exact, except in a decaying recurrence where a flush cannot show."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node, reference

on_x86 = pytest.mark.skipif(HOST in ("neon", "portable"), reason="only x86 flushes")
CYCLES = 256
IMPULSE = np.eye(1, CYCLES, dtype="f4")[0]


def constant(name, number, type):
    value = f"dense<{number:e}>" if "tensor" in type else f"{number:e}"
    return f"%{name} = arith.constant {value} : {type}"


def halving(name, type):
    """A filter whose response to an impulse is 2^-n, and so exact down to the last subnormal."""
    return [
        f"%{name}_before = lus.fby %zero %{name} : {type}",
        f"%{name}_less = arith.mulf %{name}_before, %half : {type}",
        f"%{name} = arith.addf %{name}_less, %x : {type}",
    ]


def program(type, outputs, lines):
    numbers = {"zero": 0, "half": 0.5, "huge": 2**120, "small": 1e-6}
    used = [name for name in numbers if any(f"%{name}" in line for line in lines)]
    constants = [constant(name, numbers[name], type) for name in used]
    return lusc.loads(node({"x": type}, outputs, [*constants, *lines]))


def impulse(type):
    return IMPULSE[:, None].repeat(20, 1) if "tensor" in type else IMPULSE


@pytest.mark.parametrize(
    ("type", "tiny"),
    [("f32", 1e-40), ("f64", 1e-310), ("bf16", 1e-39), ("f16", 1e-6), ("tensor<20xf32>", 1e-40)],
)
def test_arithmetic_without_feedback_is_exact(type, tiny):
    lines = [
        f"%less = arith.mulf %x, %half : {type}",
        f"%root = math.sqrt %less : {type}",
        f"%ratio = arith.divf %less, %x : {type}",
        f"%before = lus.fby %zero %sum : {type}",
        f"%sum = arith.addf %before, %x : {type}",
    ]
    outputs = dict.fromkeys(("less", "root", "ratio", "sum"), type)
    x = np.full((3, 20) if "tensor" in type else 3, tiny)
    assert all(y.astype(float).all() for y in assert_agrees(program(type, outputs, lines), [x], 3))


@on_x86
@pytest.mark.parametrize("type", ["f32", "tensor<20xf32>"])
@pytest.mark.parametrize("blocks", [True, False])
def test_only_the_recurrences_that_hide_it_are_flushed(type, blocks):
    """Each `fading` one is the same filter as each `exact` one."""
    uses = {
        "exact_log": "math.log %{}",
        "exact_root": "math.sqrt %{}",
        "exact_scaled": "arith.mulf %{}, %huge",
        "exact_divided": "arith.divf %small, %{}",
        "fading_offset": "arith.addf %{}, %small",
        "fading_floored": "arith.maximumf %{}, %small",
    }
    lines, outputs = [], {}
    for name, use in uses.items():
        lines += [*halving(name, type), f"%{name}_used = {use.format(name)} : {type}"]
        lines += [f"%{name}_shown = math.log %{name}_used : {type}"]
        outputs |= {name: type, f"{name}_shown": type}
    checked = program(type, outputs, lines)
    got = native(checked, [impulse(type)], CYCLES, flags=["-O2"], blocks=blocks).outputs
    expected = reference(checked, [impulse(type)], CYCLES)
    for name, ours, theirs in zip(outputs, got, expected, strict=True):
        if name.endswith("shown"):
            # Past the last subnormal, a block that has the factor in its matrices is more exact.
            np.testing.assert_allclose(ours[:150], theirs[:150], rtol=1e-5, atol=1e-6, err_msg=name)
        elif blocks and type == "f32":
            # A block computes each output from the state anew, so this one is free to fade.
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=2.0**-126, err_msg=name)
        elif name.startswith("exact"):
            np.testing.assert_array_equal(ours, theirs, err_msg=name)
        else:
            np.testing.assert_array_equal(ours, np.where(theirs < 2.0**-126, 0, theirs), name)


def test_comparisons_and_externals_see_a_fading_value_whole():
    lines = [
        *halving("a", "f32"),
        *halving("b", "f32"),
        "%is_on = arith.cmpf ogt, %a, %zero : f32",
        "%lifted = func.call @lift(%b) : (f32) -> f32",
    ]
    numbers = [constant("zero", 0, "f32"), constant("half", 0.5, "f32")]
    text = node({"x": "f32"}, {"is_on": "i1", "lifted": "f32"}, [*numbers, *lines])
    text += "func.func private @lift(f32) -> f32"
    c = "float lift(float x) { volatile float less = x * 0.5f; return less * 0x1p100f; }"
    is_on, lifted = native(text, [IMPULSE], CYCLES, c=c).outputs
    assert is_on.sum() == 150
    np.testing.assert_array_equal(lifted[:149], 2.0 ** (99 - np.arange(149)))


@pytest.mark.parametrize("op", ["addf", "subf", "mulf"])
def test_a_few_exact_ops_beside_a_filter_take_no_switch(op):
    lines = [constant("zero", 0, "f32"), constant("half", 0.5, "f32"), *halving("faded", "f32")]
    lines.append(f"%exact = arith.{op} %a, %b : f32")
    inputs = dict.fromkeys("xab", "f32")
    text = node(inputs, {"faded": "f32", "exact": "f32"}, lines)
    assert (
        "lus_flush(state,"
        not in lusc.loads(text).compile(blocks=False).source.split("lus_start")[1]
    )
    numbers = np.array([0, -0.0, 1e-40, -3e-40, 1.2e-38, -1.3e-38, 1e-20, 0.5, -0.5], "f4")
    a, b = (grid.ravel() for grid in np.meshgrid(numbers, numbers))
    exact = native(text, [a * 0, a, b], a.size, flags=["-O2"], blocks=False).outputs[1]
    expected = {"addf": a + b, "subf": a - b, "mulf": a * b}[op]
    assert exact.tobytes() == expected.tobytes()
