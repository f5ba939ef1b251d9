"""Subnormals are exact, except in a decaying recurrence where a flush cannot show."""

import numpy as np
import pytest

import lusc
from lusc import pipeline
from lusc.codegen import Options, targets
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node, reference
from tests.lusc.codegen.stages import code_after

on_x86 = pytest.mark.skipif(HOST.startswith(("neon", "portable")), reason="only x86 flushes")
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


def recurrence(type, feedback, last="%s"):
    """`%s` is `%x` plus `%fed`, which some lines make of `%s1` and `%s2`, its earlier values."""
    numbers = {"zero": 0, "half": 0.5, "most": 0.9, "more": 1.8, "two": 2}
    lines = [constant(name, number, type) for name, number in numbers.items()]
    equations = ["%s1 = lus.fby %zero %s", "%s2 = lus.fby %zero %s1", "%s = arith.addf %fed, %x"]
    equations += [*feedback.split("; "), f"%y = lus.on_clock (base) {last}"]
    lines += [f"{equation} : {type}" for equation in equations]
    return lusc.loads(node({"x": type, "g": type}, {"y": type}, lines))


def response(checked, type, seed, gain, blocks, cycles=CYCLES):
    x = np.zeros((cycles, 20) if "tensor" in type else cycles, "f4")
    x[0] = seed
    inputs = [x, np.full_like(x, gain)]
    [ours] = native(checked, inputs, cycles, flags=["-O2"], blocks=blocks).outputs
    return ours, inputs


AMPLIFYING = {
    "a huge factor": ("%fed = arith.mulf %s1, %half; %z = arith.mulf %s, %g", "%z", 1e-36, 1e36),
    "by an input": ("%fed = arith.mulf %s1, %g", "%s", 1e-40, 1.25),
    "by two small factors": (
        "%a = arith.mulf %s1, %half; %b = arith.mulf %s2, %most; %fed = arith.addf %a, %b",
        "%s",
        1e-39,
        0,
    ),
    "up to a limit": ("%a = arith.mulf %s1, %two; %fed = math.tanh %a", "%s", 1e-40, 0),
    "by a sum": ("%a = arith.mulf %s1, %most; %fed = arith.addf %a, %a", "%s", 1e-39, 0),
}


@pytest.mark.parametrize("type", ["f32", "tensor<20xf32>"])
@pytest.mark.parametrize("case", AMPLIFYING)
def test_what_may_be_amplified_is_not_flushed(type, case):
    feedback, last, seed, gain = AMPLIFYING[case]
    checked = recurrence(type, feedback, last)
    ours, inputs = response(checked, type, seed, gain, blocks=True)
    [theirs] = reference(checked, inputs, CYCLES)
    # A fused multiply-add or a block may round a subnormal otherwise.
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=gain * 2.0**-148)


@on_x86
@pytest.mark.parametrize(
    ("type", "blocks"), [("f32", True), ("f32", False), ("tensor<20xf32>", False)]
)
@pytest.mark.parametrize(
    "feedback",
    [
        "%fed = arith.mulf %s1, %most",
        "%a = arith.mulf %s1, %more; %b = arith.mulf %s2, %most; %fed = arith.subf %a, %b",
        "%a = arith.minimumf %g, %most; %b = arith.maximumf %a, %zero; %fed = arith.mulf %s1, %b",
    ],
    ids=["one pole", "two poles", "a clamped factor"],
)
def test_a_filter_that_fades_leaves_no_subnormal(feedback, type, blocks):
    ours, _ = response(recurrence(type, feedback), type, 1e-30, 0.9, blocks, 1024)
    assert ours[1].all()
    assert not ((ours != 0) & (abs(ours) < 2.0**-126)).any()


@on_x86
@pytest.mark.parametrize(("gain", "fades"), [(0.6, True), (0.8, False)])
@pytest.mark.parametrize("form", ["matrix", "comb", "window", "subclock"])
def test_other_forms_of_feedback_are_flushed_just_if_they_decay(form, gain, fades):
    pair = "tensor<2xf32>"
    comb = "tensor<300xf32>"
    lines = {
        "matrix": [
            f"%a = arith.constant dense<[[{gain}, {gain}], [-{gain}, {gain}]]> : tensor<2x2xf32>",
            f"%before = lus.fby %none %s : {pair}",
            '%fed = lus.composite "dot"(%a, %before) {spec = "mk,k->m"}'
            f" : (tensor<2x2xf32>, {pair}) -> {pair}",
            f"%both = tensor.splat %x : {pair}",
            f"%s = arith.addf %fed, %both : {pair}",
            f"%y = tensor.extract %s[%first] : {pair}",
        ],
        "comb": [
            constant("empty", 0, comb),
            constant("k", gain + 0.3, "f32"),
            "%before = lus.fby %zero %y : f32",
            f"%past = lus.window %empty %before : ({comb}, f32) -> {comb}",
            f"%oldest = tensor.extract %past[%first] : {comb}",
            "%fed = arith.mulf %oldest, %k : f32",
            "%y = arith.addf %fed, %x : f32",
        ],
        "window": [
            f"%b = arith.constant dense<[-{gain + 0.3}, 1.5]> : {pair}",
            "%before = lus.fby %zero %y : f32",
            f"%past = lus.window %none %before : ({pair}, f32) -> {pair}",
            f'%fed = lus.composite "dot"(%b, %past) {{spec = "k,k->"}} : ({pair}, {pair}) -> f32',
            "%y = arith.addf %fed, %x : f32",
        ],
        "subclock": [
            constant("a", 1.5, "f32"),
            constant("b", gain + 0.3, "f32"),
            "%u = lus.when %c %x : f32",
            "%s1 = lus.fby %zero %s every %r : f32",
            "%s2 = lus.fby %zero %s1 every %r : f32",
            "%p = arith.mulf %s1, %a : f32",
            "%q = arith.mulf %s2, %b : f32",
            "%fed = arith.subf %p, %q : f32",
            "%s = arith.addf %fed, %u : f32",
            "%y = lus.current %c %zero %s : f32",
        ],
    }[form]
    starts = [constant("zero", 0, "f32"), constant("none", 0, pair)]
    starts.append("%first = arith.constant 0 : index")
    text = node({"x": "f32", "c": "i1", "r": "i1"}, {"y": "f32"}, [*starts, *lines])
    assert code_after("place-flushes", text).is_flushing == fades


def test_the_checks_on_a_block_do_not_keep_its_filter_from_being_flushed():
    printed = {}
    module = program("f32", {"y": "f32"}, halving("y", "f32")).module
    pipeline.compile_node(module, "main", Options(targets.target("avx2")), printed.__setitem__)
    text = printed["place-flushes"]()
    assert "contraction" in text.partition("main.block")[2]
    assert "flush off" not in text
