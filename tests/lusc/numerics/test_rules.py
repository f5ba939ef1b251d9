"""What the language defines and MLIR does not, against exact arithmetic."""

import math
import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import lusc
from lus.diagnostics import Code
from lusc.numerics import EvaluationError
from tests.lusc.numerics.harness import (
    DTYPES,
    FLOATS,
    INTEGERS,
    Functions,
    assert_same,
    evaluate,
    function_text,
)
from tests.lusc.numerics.scalar_cases import Case, bits, faults, integer_cases, samples

SIZED = [type for type in INTEGERS if type != "index"]


def on_each(op, inputs, output, *arguments):
    text = Case(op, inputs, (output,)).in_a_loop("f", len(arguments[0]))
    return Functions(text).f(*arguments)[0]


def unsigned(array, type):
    return [int(x) % 2 ** bits(type) for x in array]


def signed(array, type):
    return [x - (x >> (bits(type) - 1) << bits(type)) for x in unsigned(array, type)]


@pytest.mark.parametrize("type", INTEGERS)
def test_over_wide_shifts_shift_every_bit_out(type):
    a, b = Case("", (type, type), ()).arguments()
    amounts = [min(n, bits(type)) for n in unsigned(b, type)]
    for name, expected in {
        "shli": [x << n for x, n in zip(unsigned(a, type), amounts, strict=True)],
        "shrui": [x >> n for x, n in zip(unsigned(a, type), amounts, strict=True)],
        "shrsi": [x >> n for x, n in zip(signed(a, type), amounts, strict=True)],
    }.items():
        actual = on_each(f"arith.{name}", (type, type), type, a, b)
        assert unsigned(actual, type) == unsigned(expected, type), name


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("target", SIZED)
def test_casts_to_integers_saturate(source, target):
    width = bits(target)
    with np.errstate(over="ignore"):
        edges = np.array([2.0 ** (width - 1), 2.0**width]).astype(DTYPES[source])
    x = np.concatenate(
        [samples(source), edges, -edges, np.nextafter(edges, 0 * samples(source)[1])]
    ).astype(DTYPES[source])
    for name, read, low in (("fptosi", signed, -(2 ** (width - 1))), ("fptoui", unsigned, 0)):
        high = low + 2**width - 1
        expected = [0 if math.isnan(v) else int(min(max(v, low), high)) for v in map(float, x)]
        assert read(on_each(f"arith.{name}", (source,), target, x), target) == expected


@pytest.mark.parametrize("type", INTEGERS)
def test_each_bad_division_is_a_fault(type):
    tried = 0
    for case in integer_cases(type):
        arguments = case.arguments()
        functions = Functions(case.on_scalars("f"))
        for row in np.flatnonzero(faults(case, arguments)):
            with pytest.raises(
                EvaluationError, match=f"(by zero|overflows) in {case.op}"
            ) as caught:
                functions.f(*(x[row] for x in arguments))
            assert caught.value.diagnostics[0].code == Code.FAULT
            tried += 1
    assert tried


def test_the_remainder_of_an_overflowing_division_is_zero():
    assert evaluate(["i64"] * 2, ["i64"], "%r = arith.remsi %a, %b : i64", -(2**63), -1) == 0


def nearest(exact, dtype):
    """Rounds a fraction within the normal range, with ties to even."""
    if exact == 0:
        return 0.0
    place = Fraction(2) ** (math.frexp(exact)[1] - 1 - ml_dtypes.finfo(dtype).nmant)
    return float(round(Fraction(exact) / place) * place)


@pytest.mark.parametrize(
    ("op", "source", "values"),
    [
        ("truncf", "f64", [1 + 2.0**-8 + 2.0**-40, 1 + 3 * 2.0**-8 - 2.0**-40, 1 + 2.0**-8]),
        ("sitofp", "i32", [2**30 + 2**22 + 1, -(2**30 + 3 * 2**22 - 1), 2**30 + 2**22]),
        ("sitofp", "i64", [2**62 + 2**54 + 1, -(2**62 + 2**54 + 1), -(2**62 + 3 * 2**54 - 1)]),
    ],
)
def test_a_conversion_to_bf16_rounds_once(op, source, values):
    actual = on_each(f"arith.{op}", (source,), "bf16", values)
    assert list(map(float, actual)) == [nearest(value, actual.dtype) for value in values]


@pytest.mark.parametrize("type", FLOATS)
def test_fma_rounds_once(type):
    dtype = DTYPES[type]
    a, b = np.random.default_rng(0).uniform(4, 8, (2, 200)).astype(dtype)
    # Half of the sums cancel. In the others, a tiny addend decides a tie in the product.
    a[100:], c = 1.5, -(a * b)
    c[100:] = np.resize([1, -1], 100) * ml_dtypes.finfo(dtype).tiny
    exact = [
        Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        for x, y, z in zip(a, b, c, strict=True)
    ]
    actual = on_each("math.fma", (type,) * 3, type, a, b, c)
    assert list(map(float, actual)) == [nearest(value, dtype) for value in exact]


@pytest.mark.parametrize(
    ("op", "inputs", "arguments", "expected"),
    [
        ("math.expm1", ["f64"], [[1e-20, -0.0]], [1e-20, -0.0]),
        ("math.log1p", ["f64"], [[1e-20, -0.0]], [1e-20, -0.0]),
        ("math.clampf", ["f64"] * 3, [[0, 2, 4, np.nan], [1] * 4, [3] * 4], [1, 2, 3, np.nan]),
        ("math.round", ["f64"], [[0.49999999999999994, 2.0**52 + 1]], [0.0, 2.0**52 + 1]),
        ("math.fpowi", ["f64", "i64"], [[-1, -2, np.nan], [2**62 + 1, 5000, 0]], [-1, np.inf, 1]),
    ],
)
def test_corners_that_llvm_lowers_loosely(op, inputs, arguments, expected):
    assert_same(on_each(op, tuple(inputs), "f64", *arguments), np.array(expected, float))


@pytest.mark.parametrize("type", FLOATS)
def test_classes_of_floats(type):
    info = ml_dtypes.finfo(DTYPES[type])
    x = [0, info.smallest_subnormal, -info.tiny, info.max, -np.inf, np.nan]
    assert on_each("math.isnormal", (type,), "i1", x).tolist() == [0, 0, 1, 1, 0, 0]
    assert on_each("math.isinf", (type,), "i1", x).tolist() == [0, 0, 0, 0, 1, 0]


def test_complex_division_keeps_infinities_as_c_does():
    inf, type = np.inf, "complex<f64>"
    a, b = [1 + 1j, 1 + 1j, complex(inf, inf)], [complex(-0.0, 0), complex(inf, inf), 2]
    quotients = on_each("complex.div", (type, type), type, a, b)
    assert quotients.tolist() == [complex(-inf, -inf), 0, complex(inf, inf)]


def test_a_maximum_keeps_the_rules_for_nan_and_zero_when_it_reduces():
    x = [[-0.0, 0.0, -0.0], [1, np.nan, 2], [-0.0, -0.0, -1]]
    for name, expected in (("maximumf", [0.0, np.nan, -0.0]), ("maxnumf", [0.0, 2, -0.0])):
        body = f"%r = linalg.reduce {{ arith.{name} }} ins(%a : tensor<3x3xf32>) outs(%b : tensor<3xf32>) dimensions = [1]"
        actual = evaluate(
            ["tensor<3x3xf32>", "tensor<3xf32>"], ["tensor<3xf32>"], body, x, [-9] * 3
        )
        assert_same(actual, np.float32(expected))


OUT_OF_RANGE = {
    "extract": ("%r = tensor.extract %t[%a] : tensor<4xi32>", "i32", [0, 3], [-1, 4]),
    "insert": (
        "%r = tensor.insert %v into %t[%a] : tensor<4xi32>",
        "tensor<4xi32>",
        [0, 3],
        [-1, 4],
    ),
    "slice": (
        "%r = tensor.extract_slice %t[%a] [2] [2] : tensor<4xi32> to tensor<2xi32>",
        *("tensor<2xi32>", [0, 1], [-1, 2, 2**63 - 1]),
    ),
    "stride": (
        "%r = tensor.insert_slice %s into %t[1] [2] [%a] : tensor<2xi32> into tensor<4xi32>",
        *("tensor<4xi32>", [-1, 0, 2], [-2, 3]),
    ),
    "dim": ("%r = tensor.dim %t, %a : tensor<4xi32>", "index", [0], [-1, 1]),
    "pad": (
        "%r = tensor.pad %s low[%a] high[1] { ^fill(%i: index): tensor.yield %v : i32 } : tensor<2xi32> to tensor<4xi32>",
        *("tensor<4xi32>", [1], [-1, 0, 2]),
    ),
    "in a body": (
        "%r = tensor.generate { ^fill(%i: index): %j = arith.addi %i, %a : index\n"
        "%e = tensor.extract %t[%j] : tensor<4xi32>\n tensor.yield %e : i32 } : tensor<2xi32>",
        *("tensor<2xi32>", [0, 2], [-1, 3]),
    ),
    "step": (
        "%r = scf.for %i = %a to %a step %a iter_args(%x = %v) -> i32 { scf.yield %x : i32 }",
        *("i32", [1], [0, -1]),
    ),
}


@pytest.mark.parametrize("name", OUT_OF_RANGE)
def test_an_index_out_of_range_is_a_fault(name):
    statement, type, good, bad = OUT_OF_RANGE[name]
    constants = """%t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
        %s = arith.constant dense<[5, 6]> : tensor<2xi32>
        %v = arith.constant 7 : i32\n"""
    functions = Functions(function_text("f", ["index"], [type], constants + statement))
    for index in good:
        functions.f(index)
    for index in bad:
        with pytest.raises(EvaluationError):
            functions.f(index)


def test_a_fault_is_located_at_the_innermost_op_that_the_user_wrote():
    program = lusc.loads("""
        func.func @quotients(%x: tensor<2xi32>, %c: i1) -> tensor<2xi32> {
          %r = scf.if %c -> tensor<2xi32> {
            %q = linalg.div ins(%x, %x : tensor<2xi32>, tensor<2xi32>) outs(%x : tensor<2xi32>) -> tensor<2xi32>
            scf.yield %q : tensor<2xi32>
          } else {
            scf.yield %x : tensor<2xi32>
          }
          func.return %r : tensor<2xi32>
        }
        lus.node @main(%x: tensor<2xi32>, %c: i1) -> (%y: tensor<2xi32>) {
          %y = func.call @quotients(%x, %c) : (tensor<2xi32>, i1) -> tensor<2xi32>
          lus.yield(%y : tensor<2xi32>)
        }""")
    instance = program.instantiate(backend="reference")
    assert instance.step({"x": [3, 0], "c": False})["y"].tolist() == [3, 0]
    with pytest.raises(lusc.Fault, match="division by zero") as caught:
        instance.step({"x": [3, 0], "c": True})
    assert caught.value.diagnostics[0].span.line == 4


def test_deep_calls_take_no_recursion():
    link = """%one = arith.constant 1 : i32
        %r = scf.if %b -> i32 {{
          %below = func.call @f{}(%a, %b) : (i32, i1) -> i32
          %sum = arith.addi %below, %one : i32
          scf.yield %sum : i32
        }} else {{ scf.yield %a : i32 }}"""
    bodies = ["%r = arith.divsi %a, %a : i32", *(link.format(n) for n in range(600))]
    text = "".join(function_text(f"f{n}", ["i32", "i1"], ["i32"], b) for n, b in enumerate(bodies))
    functions = Functions(text)
    assert functions.f600(5, True) == [601]
    with pytest.raises(EvaluationError):
        functions.f600(0, True)


def test_an_external_is_called_once_for_each_point_and_never_ahead_of_time():
    seen = []
    body = """%r = linalg.map ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) (%x: i32, %old: i32) {
        %y = func.call @next() : () -> i32
        linalg.yield %y : i32
    }"""
    text = "func.func private @next() -> i32\n"
    text += function_text("f", ["tensor<3xi32>"], ["tensor<3xi32>"], body)

    def count(_):
        seen.append(None)
        return [np.int32(len(seen))]

    assert Functions(text, {"next": count}).f([0, 0, 0])[0].tolist() == [1, 2, 3]
    with pytest.raises(lusc.Error, match="@next has no body"):
        Functions(text).f([0, 0, 0])


def test_more_loops_than_numpy_has_axes_is_a_limit():
    type = f"tensor<{'1x' * 33}f32>"
    body = f"%r = linalg.exp ins(%a : {type}) outs(%a : {type}) -> {type}"
    with pytest.raises(lusc.Error, match=r"error\[limit\]: linalg.exp has 33 loops"):
        evaluate([type], [type], body, np.ones((1,) * 33))


def test_memory_does_not_grow_with_the_iteration_space():
    n = 5000
    vector = f"tensor<{n}xf32>"
    body = f"""%r = linalg.generic {{iterator_types = ["parallel", "reduction"],
        indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>]}}
        ins(%a, %a : {vector}, {vector}) outs(%a : {vector}) {{
    ^body(%x: f32, %y: f32, %total: f32):
      %difference = arith.subf %y, %x : f32
      %next = arith.addf %total, %difference : f32
      linalg.yield %next : f32
    }} -> {vector}"""
    x = np.arange(n) % 7
    functions = Functions(function_text("f", [vector], [vector], body))
    tracemalloc.start()
    [result] = functions.f(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(result, x + x.sum() - n * x)
    assert peak < n * n  # a quarter of one temporary over the whole space
