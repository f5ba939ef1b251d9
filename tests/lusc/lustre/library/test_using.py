"""The library as its users meet it: their mistakes, its use from IR, and what it compiles to."""

import re

import numpy as np
import pytest
from scipy import signal

import lusc
from tests import programs
from tests.lusc.lustre.sources import blamed, checked, program, trace, underlined

HEADER = """
open time; open control; open filters; open rates; open fixed;
node main(x: f32; n: int16; v: f32[4]) returns (y: bool);
"""


@pytest.mark.parametrize(
    ("call", "culprit", "words"),
    [
        ("comb<<0>>(x, 0.5)", None, "comb requires that the delay is at least 1"),
        ("comb(x, 0.5)", None, "nothing here tells the size N of comb"),
        ("moving_rms<<0>>(x)", None, "the length is at least 1"),
        ("moving_mean<<4>>(n)", None, "moving_mean works on floats, but is given int16"),
        ("moving_max<<4>>(complex(x, x))", None, "needs integers or floats"),
        ("rising(x)", None, "rising works on bool, but is given f32"),
        ("overlap_add<<5>>(v)", None, "the hop is from 1 to the length of a frame"),
        ("resample_down<<3, 2>>(x, [1.0])", None, "`resample` also goes up"),
        ("lookup(x, [0.0, 2.0, 1.0], v[:3])", None, "each point is greater than the one before"),
        ("low_pass<<1>>(9.0, 16.0)", None, "the cutoff lies between 0 and half of fs"),
        ("sos_q15(n, [[1, 0, 0, 3, 0, 0]])", None, "a[0] is a power of two"),
        ("comb<<9999999999>>(x, 0.5)", None, "a delay is at most"),
        ("sos(x, [[1.0, 2.0]])", "[[1.0, 2.0]]", "the input sections of sos is f32[1, 6]"),
        ("fir(x, int(v))", "int(v)", "the input taps of fir is f32[4]"),
        ("one_pole(v, v[:2])", "v[:2]", "the input pole of one_pole is f32[4]"),
        ("fir_q15(x, [1, 2])", "x", "the input x of fir_q15 is int16"),
        ("fir_q15(n, [0.5])", "[0.5]", "the input taps of fir_q15 is int16[1]"),
        ("decimate<<2>>(x, v)", "v", "the input taps of decimate must be a constant"),
        ("_greatest<<2>>(x)", "_greatest", "there is no node _greatest"),
        ("stft<<2>>(x, v)", "stft", "open spectra;"),
    ],
)
def test_a_mistake_is_shown_in_the_users_file(call, culprit, words):
    (error,) = checked(f"{HEADER} let y = all(\n{call}\n > 0); tel").diagnostics
    assert (error.span.file, underlined(error.span)) == ("test.lus", culprit or call)
    assert words in str(error)


def test_each_wrong_call_is_shown_though_both_are_alike():
    source = f"{HEADER} let y =\ncomb<<0>>(x, 0.5) >\ncomb<<0>>(x, 0.25); tel"
    assert blamed(source) == [("type", "comb<<0>>(x, 0.5)"), ("type", "comb<<0>>(x, 0.25)")]


def test_a_clock_error_is_shown_in_the_users_file():
    source = """
        open rates;
        node main(c: bool; x: f32[2]) returns (y: f32); let y = serialize(c, x); tel
        node top(c: bool; x: f32[2]) returns (y: f32); let y = main(c, x) + x[0]; tel
    """
    errors = checked(source.replace("x: f32[2])", "x: f32[2] :: .)")).diagnostics
    assert errors and {error.span.file for error in errors} == {"test.lus"}


def test_a_users_names_hide_the_librarys_but_not_from_it():
    source = """
        open filters;
        node moving_sum(x: real) returns (y: real); let y = -x; tel
        node main(x: real) returns (own, mean: real);
        let own = moving_sum(x); mean = moving_mean<<2>>(x); tel
    """
    assert trace(source, x=[2, 4]) == {"own": [-2, -4], "mean": [1, 3]}


@pytest.mark.parametrize(
    ("call", "type", "expected"),
    [
        ("integrator(1, 1, 0, 2)", "real", [1, 2, 2]),
        ("lookup(1, [0, 4], [0, 1])", "real", [0.25] * 3),
        ("fir(1, [0.5, 0.25])", "real", [0.5, 0.75, 0.75]),
        ("fir(1, [x, x])", "f32", [3, 12, 18]),
        ("fir(1, [2, 3])", "int", [2, 5, 5]),
        ("serialize(true, [x, 0])", "f32", [3, 6, 9]),
        ("serialize(false, [x, x])", "f32", [0, 0, 0]),
        ("mean_so_far(x)", "f32", [1.5, 3, 4.5]),
    ],
)
def test_any_argument_may_be_a_literal(call, type, expected):
    source = f"""
        open control; open filters; open rates;
        node mean_so_far(z: f32) returns (y: f32);
        var x: f32[1]; P: f32[1, 1];
        let
          (x, P) = kalman([0], true, [z], [[1]], [[0]], [[0]], [[1]], [[1]], [0], [[1]]);
          y = x[0];
        tel
        node main(x: f32) returns (y: {type}); let y = {call}; tel
    """
    assert trace(source, x=[3, 6, 9])["y"] == pytest.approx(expected)


def test_taps_may_change_on_every_tick():
    source = "open filters; node main(x: int; t: int[2]) returns (y: int); let y = fir(x, t); tel"
    assert trace(source, x=[1, 10], t=[[2, 3], [4, 5]]) == {"y": [2, 45]}


IR = """
lus.include "std:filters"
lus.include "std:rates"
lus.include "std:fixed"
lus.include "std:control"
lus.node @main(%x: f32, %r: i1) -> (%y: RESULT) {
  %taps = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %stored = lus.weights "taps.npy" : tensor<2xf32>
  BODY
  lus.yield(%y : RESULT)
}
"""
WITH_TAPS = "(f32, tensor<2xf32>)"


@pytest.fixture
def in_ir(tmp_path):
    np.save(tmp_path / "taps.npy", np.float32([1, 10]))
    return lambda body, result="f32": programs.checked(
        IR.replace("BODY", body).replace("RESULT", result), folder=tmp_path
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"%y = lus.instance @fir(%x, %taps) : {WITH_TAPS} -> (f32)", [1, 12, 23]),
        (f"%y = lus.instance @fir(%x, %stored) : {WITH_TAPS} -> (f32)", [1, 12, 23]),
        (
            "%y = lus.instance @fir(%x) every %r {taps = dense<[1, 10]> : tensor<2xi64>}"
            " : (f32) -> (f32)",
            [1, 12, 3],
        ),
        ("%y = lus.instance @comb(%x) {N = 2, gain = 0.5} : (f32) -> (f32)", [1, 2, 3.5]),
        *(
            (
                f"%tick, %slow = lus.instance @decimate(%x, {taps}) {{M = 2}}"
                f" : {WITH_TAPS} -> (i1, f32)\n%z = arith.constant 0.0 : f32"
                "\n%y = lus.current %tick %z %slow : f32",
                [1, 1, 23],
            )
            for taps in ("%taps", "%stored")
        ),
    ],
)
def test_in_ir_an_input_is_an_operand_or_an_attribute(in_ir, body, expected):
    loaded = lusc.Program.of(in_ir(body))
    assert programs.trace(loaded, x=[1, 2, 3], r=[False, False, True]) == {"y": expected}


def test_in_ir_results_give_types_too(in_ir):
    body = "%y = lus.instance @quantize(%x) {scale = 0.5, zero_point = 1} : (f32) -> (i8)"
    loaded = lusc.Program.of(in_ir(body, "i8"))
    assert programs.trace(loaded, x=[3, 99], r=[False, False]) == {"y": [7, 127]}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%y = lus.instance @fir(%x) : (f32) -> (f32)", "takes the inputs (x, taps)"),
        ("%y = lus.instance @comb(%x, %x) : (f32, f32) -> (f32)", "{N = …}"),
        ("%y = lus.instance @comb(%x, %x) {N = 0} : (f32, f32) -> (f32)", "at least 1"),
        ('%y = lus.instance @comb(%x) {N = 1, gain = "a"} : (f32) -> (f32)', "is a number"),
        (
            "%v = tensor.splat %x : tensor<2xf32> %y = lus.instance @lookup(%x, %v, %v)"
            " : (f32, tensor<2xf32>, tensor<2xf32>) -> (f32)",
            "points of @lookup must be a constant",
        ),
    ],
)
def test_in_ir_a_mistake_is_shown_at_the_instance(in_ir, body, words):
    (error,) = in_ir(body).diagnostics
    assert underlined(error.span) == "lus.instance" and words in str(error)


@pytest.mark.parametrize("maker", ["lus.weights", "arith.constant", None])
def test_in_ir_a_broken_constant_is_an_error(in_ir, maker):
    body = f'%broken = "{maker}"() : () -> tensor<2xf32>\n' if maker else ""
    body += f"%tick, %y = lus.instance @decimate(%x, %broken) {{M = 2}} : {WITH_TAPS} -> (i1, f32)"
    assert in_ir(body).diagnostics[0].is_error


TAPS = np.float32(signal.firwin(48, 0.2) * np.linspace(0.5, 1.5, 48))
WINDOW = f"""
  %taps = arith.constant dense<"0x{TAPS[::-1].astype("<f4").tobytes().hex()}"> : tensor<48xf32>
  %zeros = arith.constant dense<0.0> : tensor<48xf32>
  %recent = lus.window %zeros %x : (tensor<48xf32>, f32) -> tensor<48xf32>
"""
DOT = '{spec = "k,k->"} : (tensor<48xf32>, tensor<48xf32>) -> f32'
PLAIN = ("y: f32", "(%y: f32) { BODY lus.yield(%y : f32) }")
SLOWER = (
    "c: bool; y: f32 when c",
    "(%c: i1, %y: f32) clock { lus.on_clock ((base) -> (base, base on %c)) }"
    " { BODY lus.yield(%c : i1, %y : f32) }",
)
BY_HAND = {
    "y = fir(x, taps)": (PLAIN, f'{WINDOW} %y = lus.composite "dot"(%taps, %recent) {DOT}'),
    "(c, y) = decimate<<3>>(x, taps)": (
        SLOWER,
        f"""{WINDOW}
        %c = lus.kperiodic "(100)"
        %due = lus.when %c %recent : tensor<48xf32>
        %y = lus.composite "dot"(%due, %taps) {DOT}""",
    ),
    "y = comb<<500>>(x, 0.5)": (
        PLAIN,
        """
        %zero = arith.constant 0.0 : f32
        %gain = arith.constant 0.5 : f32
        %late = lus.delay 500 %zero %y : f32
        %echo = arith.mulf %gain, %late : f32
        %y = arith.addf %x, %echo : f32""",
    ),
}


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
@pytest.mark.parametrize("equation", BY_HAND)
def test_a_node_gives_the_c_of_hand_written_ir(equation, target):
    (outputs, frame), body = BY_HAND[equation]
    ours = program(f"""
        open filters; open rates; const taps = {TAPS.tolist()};
        node main(x: f32) returns ({outputs}); let {equation}; tel
    """)
    theirs = lusc.loads(f"lus.node @main(%x: f32) -> {frame.replace('BODY', body)}")
    ours, theirs = (re.sub(r"_\d+", "", p.compile(target=target).source) for p in (ours, theirs))
    assert ours == theirs


def test_sections_get_a_block_step():
    sections = signal.butter(8, 0.2, output="sos").tolist()
    source = f"open filters; node main(x: f32) returns (y: f32); let y = sos(x, {sections}); tel"
    assert "lus_blocks" in program(source).compile(target="avx2").source
