"""The elementwise ops against LLVM, wherever MLIR defines them."""

import numpy as np
import pytest

from tests.lusc.numerics.harness import DTYPES, Functions, assert_same, flushed
from tests.lusc.numerics.scalar_cases import bits, cases_of, faults
from tests.mlir_runner import call_all


def comparable(case, arguments):
    """Where MLIR has one answer, and LLVM's lowering gives it. `test_rules.py` has the rest."""
    name, type, a, b = case.op.partition(".")[2], case.inputs[0], arguments[0], arguments[-1]
    keep = ~faults(case, arguments)
    if name in ("shli", "shrsi", "shrui"):
        return (b >= 0) & (b < bits(type))
    if name in ("isinf", "isnormal", "clampf"):
        return np.zeros_like(keep)
    if name == "remsi":
        return keep & (b != (True if type == "i1" else -1))
    if name in ("fptosi", "fptoui"):
        width, whole = bits(case.outputs[0]), np.trunc(a.astype(float))
        low = -(2.0 ** (width - 1)) if name == "fptosi" else 0
        return (whole >= low) & (whole < low + 2.0**width)
    if name in ("maxnumf", "minnumf"):
        return (a != 0) | (b != 0)
    if name == "fpowi":  # LLVM multiplies repeatedly, and its error grows with the exponent.
        return (np.abs(b.astype(float)) <= 3) & (np.abs(np.log(np.abs(a.astype(float)))) < 2)
    if name in ("expm1", "log1p") and case.op.startswith("math"):  # It adds or takes 1 naively.
        return ~(np.abs(a.astype(float)) < 0.5)
    return keep


@pytest.mark.parametrize("type", DTYPES)
def test_agrees_with_mlir_runner(type):
    text, calls, cases = "", {}, {}
    for number, case in enumerate(cases_of(type)):
        arguments = case.arguments()
        with np.errstate(all="ignore"):
            keep = comparable(case, arguments)
        if keep.any():
            text += case.in_a_loop(f"f{number}", keep.sum())
            calls[f"f{number}"], cases[f"f{number}"] = [[x[keep] for x in arguments]], case
    ours, theirs = Functions(text), call_all(text, calls)
    for name, [arguments] in calls.items():
        for actual, expected in zip(ours.call(name, arguments), theirs[name][0], strict=True):
            if "bf16" in cases[name].outputs:  # Some processors flush as they round to it.
                actual, expected = flushed(actual), flushed(expected)
            assert_same(actual, expected, cases[name].ulps, str(cases[name]), arguments)


@pytest.mark.parametrize("type", DTYPES)
def test_a_scalar_gets_what_an_element_gets(type):
    random = np.random.default_rng(0)
    for case in cases_of(type):
        arguments = case.arguments()
        rows = random.permutation(np.flatnonzero(~faults(case, arguments)))[:12]
        arguments = [x[rows] for x in arguments]
        functions = Functions(case.on_scalars("one") + case.in_a_loop("all", len(rows)))
        together = functions.all(*arguments)
        for row, scalars in enumerate(zip(*arguments, strict=True)):
            for actual, expected in zip(functions.one(*scalars), together, strict=True):
                assert_same(actual, expected[row], min(case.ulps, 1), f"{case} {scalars}")
