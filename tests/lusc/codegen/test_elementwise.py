"""Every elementwise op at every type, on awkward values, against the interpreter."""

from itertools import product

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, native, node, reference
from tests.lusc.numerics.harness import DTYPES, assert_same, flushed
from tests.lusc.numerics.scalar_cases import Case, cases_of, faults

LENGTH = 901
"""It holds every pair of samples, and leaves a partial vector at every width."""


def all_cases(type):
    extra = {
        "f32": [
            Case("arith.truncf", ("f32",), (narrow,), f"roundingmode = {mode} : i32")
            for narrow in ("f16", "bf16")
            for mode in range(5)
        ]
        + [Case("complex.create", ("f32", "f32"), ("complex<f32>",))],
        "complex<f32>": [
            Case("complex.bitcast", (type,), ("i64",)),
            Case("complex.bitcast", (type,), ("f64",)),
            Case("complex.powi", (type, "i1"), (type,), ulps=16),
        ],
        "i64": [Case("complex.bitcast", ("i64",), ("complex<f32>",))],
    }
    return cases_of(type) + extra.get(type, [])


def arguments_of(case):
    arguments = case.arguments()
    rows = np.flatnonzero(~faults(case, arguments))
    rows = np.resize(np.random.default_rng(0).permutation(rows), LENGTH)
    return [x[rows] for x in arguments]


def program_of(cases):
    """Each case is a function over tensors, with ports of its own."""
    inputs, outputs, lines, functions = {}, {}, [], ""
    for n, case in enumerate(cases):
        ins = {f"x{n}_{k}": f"tensor<{LENGTH}x{t}>" for k, t in enumerate(case.inputs)}
        outs = {f"y{n}_{k}": f"tensor<{LENGTH}x{t}>" for k, t in enumerate(case.outputs)}
        operands, results = (", ".join(f"%{name}" for name in names) for names in (ins, outs))
        types = f"({', '.join(ins.values())}) -> ({', '.join(outs.values())})"
        lines.append(f"{results} = func.call @f{n}({operands}) : {types}")
        functions += case.in_a_loop(f"f{n}", LENGTH)
        inputs, outputs = inputs | ins, outputs | outs
    return lusc.loads(functions + node(inputs, outputs, lines))


def check(type, part=slice(None), **how):
    cases = all_cases(type)[part]
    program, arguments = program_of(cases), [arguments_of(case) for case in cases]
    inputs = [x[None] for group in arguments for x in group]
    outcome = native(program, inputs, 1, **how)
    assert outcome.fault == 0, outcome.message
    pairs = iter(zip(outcome.outputs, reference(program, inputs, 1), strict=True))
    for case, given in zip(cases, arguments, strict=True):
        for _ in case.outputs:
            ours, theirs = (x[0] for x in next(pairs))
            assert_same(ours, theirs, case.ulps, str(case), given)


@pytest.mark.parametrize("type", DTYPES)
def test_as_scalars_in_strict_c99_with_no_undefined_behaviour(type):
    check(type, target="portable", flags=["-O0", "-fsanitize=float-cast-overflow"], sanitize=True)


@pytest.mark.parametrize(
    "type", ["i1", "i8", "i32", "i64", "f16", "bf16", "f32", "f64", "complex<f32>"]
)
def test_in_vectors(type):
    check(type, target=HOST)


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_extremes_against_constants(target):
    type, x = "tensor<8xf32>", np.array([[0.0, -0.0, 1, -1, 2, np.nan, np.inf, -np.inf]])
    limits = ["0.0", "-0.0", "1.0", "0xFF800000", "0x7FC00000"]
    lines = [f"%k{n} = arith.constant dense<{k}> : {type}" for n, k in enumerate(limits)]
    outputs = {}
    for op, n in product(("maximumf", "minimumf", "maxnumf", "minnumf"), range(len(limits))):
        lines.append(f"%{op}{n} = arith.{op} {f'%x, %k{n}' if n % 2 else f'%k{n}, %x'} : {type}")
        outputs[f"{op}{n}"] = type
    text = node({"x": type}, outputs, lines)
    results = zip(native(text, [x], 1, target).outputs, reference(text, [x], 1), strict=True)
    for name, (ours, theirs) in zip(outputs, results, strict=True):
        assert_same(ours, theirs, context=name)


@pytest.mark.parametrize("target, type", [("sse2", "f32"), ("neon", "f32"), ("avx2", "i32")])
def test_on_other_targets(target, type):
    check(type, target=target)


@pytest.mark.parametrize("third", range(3))
def test_floats_in_helium(third):
    """The board's RAM holds a third of the cases."""
    check("f32", slice(third, None, 3), target="cortex-m55")


@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_every_16_bit_float_and_every_tie_converts_in_vectors(half):
    narrow, wide = f"tensor<65536x{half}>", "tensor<65536xf32>"
    lines = [
        f"%a = arith.extf %h : {narrow} to {wide}",
        f"%b = arith.truncf %x : {wide} to {narrow}",
    ]
    halves = np.arange(2**16, dtype=np.uint16).view(DTYPES[half])
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        ties = exact / 2 + np.roll(exact, 1) / 2
        x = flushed(np.stack([exact, ties, np.nextafter(ties, 0), ties * np.float32(1.3)]))
        expected = x.astype(DTYPES[half])
    text = node({"h": narrow, "x": wide}, {"a": wide, "b": narrow}, lines)
    a, b = native(text, [[halves] * 4, x], 4, blocks=False).outputs
    np.testing.assert_array_equal(a[0], exact)
    np.testing.assert_array_equal(b.astype(np.float32), expected.astype(np.float32))
