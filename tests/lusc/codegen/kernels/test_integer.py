"""The integer kernels of the targets without vectors, against the reference back end."""

import pytest

import lusc
from tests.lusc.codegen import rig
from tests.lusc.codegen.kernels.quantized_layers import UNUSUAL_FACTORS, Layers, add_random_layer
from tests.lusc.codegen.stages import code_after, contractions
from tests.machines import compile_for

SAME = [[1, 1], [1, 1]]
RELU = {"zero_points": [-128, 0], "zero_point": -128}


def usual_layers():
    layers = Layers()
    layers.conv([1, 9, 10, 1], 8, (10, 4), strides=[2, 2], padding=[[4, 5], [1, 1]], **RELU)
    layers.conv([1, 5, 5, 16], 6, (3, 3), padding=SAME, zero_points=[5, 0], residual=True)
    layers.conv([1, 4, 19, 3], 3, (3, 3), groups=3, padding=SAME, **RELU)
    layers.conv([1, 24, 1, 5], 5, (10, 1), groups=5, zero_points=[-128, 0], zero_point=11)
    layers.conv([1, 3, 3, 70], 7, (1, 1), rounding="float", zero_points=[3, -2])
    layers.conv([1, 4, 4, 8], 5, (3, 3), padding=SAME, types="i16 i8 i64 i16")
    layers.dot("k,nk->n", {"n": 19, "k": 70}, per_channel=False, zero_points=[89, 0])
    layers.dot("mk,nk->mn", {"m": 3, "n": 5, "k": 41}, types="i16 i16 i64 i16")
    layers.dot("mk,nk->mn", {"m": 3, "n": 5, "k": 41}, weights="input", zero_points=[4, -7])
    return layers


def random_layers(seed):
    layers = Layers(seed)
    for _ in range(12):
        add_random_layer(layers)
    return layers


@pytest.mark.parametrize("flag", ["-O2", "-O0"])
def test_the_usual_layers_on_a_cortex_m4(flag):
    usual_layers().check("cortex-m4", flags=[flag])


def test_random_layers_on_a_cortex_m4():
    random_layers(1).check("cortex-m4", flags=["-Os"])


@pytest.fixture
def on_the_host(monkeypatch):
    """There the DSP instructions are plain C, which the sanitizers can follow."""
    monkeypatch.setattr(rig, "compile_for", lambda _, *rest: compile_for("portable", *rest))


@pytest.mark.parametrize("target", ["portable", "cortex-m4"])
def test_random_layers_touch_only_their_elements(target, on_the_host):
    random_layers(list(target.encode())).check(target, flags=["-O0"], sanitize=True)


@pytest.mark.parametrize("target", ["portable", "cortex-m4"])
def test_each_layer_is_one_op_with_no_copy_and_no_wide_sums(target):
    layers = usual_layers()
    code = code_after("fuse", layers.text, target)
    assert {op.kernel.name.split()[0] for op in contractions(code)} == {"dense", "sliding"}
    made = [value for op in code.cycle.ops for value in op.defines()]
    assert len(made) == len(layers.outputs)
    assert {value.dtype.name for value in made} == {"int8", "int16"}


def test_only_the_cortex_m4_has_dsp_instructions():
    program = lusc.loads(usual_layers().text)
    assert "lus_add_products32(sum" in program.compile(target="cortex-m4").source
    assert "__asm__ volatile(__VA_ARGS__)" not in program.compile(target="portable").source


@pytest.mark.parametrize("target", ["portable", "cortex-m4"])
def test_long_and_dilated_depthwise_windows(target, on_the_host):
    """Their borders are many pixels deep, or all that there is."""
    layers = Layers()
    how = {"groups": 3, "zero_points": [-9, 0]}
    layers.conv([1, 70, 1, 3], 3, (39, 1), padding=[[19, 19], [0, 0]], **how)
    layers.conv([1, 2, 50, 3], 6, (2, 61), padding=[[1, 0], [30, 30]], **how)
    layers.conv([1, 90, 1, 3], 3, (3, 1), padding=[[64, 0], [0, 0]], dilation=[32, 1], **how)
    layers.conv([1, 99, 1, 3], 3, (70, 1), padding=[[69, 0], [0, 0]], strides=[9, 1], **how)
    layers.check(target, flags=["-O0"], sanitize=True)


def test_sums_at_the_limits_of_each_form():
    """The least weights on the least inputs, up to and past what 24 and 32 bits hold."""
    layers = Layers()
    for terms in 508, 516:
        layers.dot("k,nk->n", {"n": 4, "k": terms}, weights=-127, types="i8 i8 i32 i32")
        layers.dot("k,nk->n", {"n": 4, "k": terms + 4}, weights=-127, types="i8 i8 i32 i32")
        layers.dot("k,nk->n", {"n": 3, "k": terms}, weights=-128, types="i16 i8 i64 i64")
    layers.dot("k,nk->n", {"n": 3, "k": 8}, weights=-32768, types="i16 i16 i32 i32")
    layers.check("cortex-m4")


@pytest.mark.parametrize("target", ["portable", "cortex-m4"])
def test_ties_and_unusual_factors(target):
    """Small sums and powers of two make ties common."""
    layers = Layers()
    for multipliers, shifts in UNUSUAL_FACTORS:
        for rounding in "double", "single":
            for zero_point in 0, -128:
                how = {"multiplier": multipliers, "shift": shifts, "zero_point": zero_point}
                sizes = {"m": 300, "n": 4, "k": 2}
                layers.dot("mk,nk->mn", sizes, weights=2, bias=9, rounding=rounding, **how)
    layers.check(target)
