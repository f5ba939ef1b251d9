"""Static tables that are mostly zeros, against NumPy's dense sums."""

import os

import numpy as np
import pytest

import lusc
from tests.lusc.codegen import rig
from tests.machines import MICROCONTROLLERS

TARGETS = [rig.HOST, *MICROCONTROLLERS]
TARGETS += ["avx2", "sse2", "neon", "portable"] if os.environ.get("LUSC_LONG") else []
NAMES = {"float32": "f32", "float64": "f64", "int8": "i8", "int16": "i16", "int32": "i32"}
NAMES["int64"] = "i64"
CYCLES = 8


def banded(rng, rows, columns, width):
    """The first band is empty, and the last reaches the last column."""
    ends = np.linspace(0, columns, rows).astype(int)[:, None]
    inside = (np.arange(columns) < ends) & (np.arange(columns) >= ends - width)
    return inside * rng.integers(-9, 10, (rows, columns))


def scattered(rng, shape, share):
    return (rng.random(shape) < share) * rng.integers(-9, 10, shape)


def type_of(shape, dtype):
    return f"tensor<{''.join(f'{n}x' for n in shape)}{NAMES[np.dtype(dtype).name]}>"


class Products:
    """One node of several dots, each with an input and an output of its own."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.ports, self.results, self.lines = {}, {}, []
        self.inputs, self.expected = [], []
        self.dense_bytes = 0

    def add(self, spec, table, shape, dtype, total=None, zero_points=(0, 0), special=()):
        """Each of `special` takes the place of one element, in a cycle of its own."""
        n = len(self.inputs)
        total = total or dtype
        x = self.rng.integers(-100, 100, (CYCLES, *shape)).astype(dtype)
        for cycle, value in enumerate(special):
            x[cycle].flat[self.rng.integers(x[cycle].size)] = value
        with np.errstate(invalid="ignore"):
            factors = table.astype(total), x.astype(total) - zero_points[1]
            y = np.stack([np.einsum(spec, factors[0], each) for each in factors[1]])
        bias = self.rng.integers(-9, 10, y.shape[1:]).astype(total)
        stored = (table + zero_points[0]).astype(dtype)
        types = [type_of(a.shape, a.dtype) for a in (stored, x[0], bias)]
        options = f", zero_points = {list(zero_points)}" * any(zero_points)
        self.lines += [
            f'%w{n} = arith.constant dense<"0x{stored.tobytes().hex()}"> : {types[0]}',
            f"%b{n} = arith.constant dense<{bias.tolist()}> : {types[2]}",
            f'%s{n} = lus.composite "dot"(%w{n}, %x{n}) {{spec = "{spec}"{options}}}',
            f"    : ({types[0]}, {types[1]}) -> {types[2]}",
            f"%y{n} = arith.add{np.dtype(total).kind} %s{n}, %b{n} : {types[2]}",
        ]
        self.ports[f"x{n}"] = types[1]
        self.results[f"y{n}"] = types[2]
        self.inputs.append(x)
        self.expected.append(y + bias)
        self.dense_bytes += stored.nbytes

    def check(self, target, least_gain):
        program = lusc.loads(rig.node(self.ports, self.results, self.lines))
        code = program.compile(target=target)
        assert code.source.count("  lus_sparse_") >= len(self.inputs)
        assert code.constant_bytes < self.dense_bytes / least_gain
        outcome = rig.native(program, self.inputs, CYCLES, target=target, sanitize=True)
        for ours, theirs in zip(outcome.outputs, self.expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("target", TARGETS)
def test_float_tables_keep_every_nan_and_infinity(target):
    p = Products()
    odd = {"special": [np.nan, np.inf, -np.inf, np.inf, np.inf]}
    p.add("mk,k->m", banded(p.rng, 20, 257, 15), [257], "float32", **odd)
    p.add("mk,k->m", banded(p.rng, 9, 301, 11), [301], "float64", **odd)
    p.add("km,bk->bm", scattered(p.rng, (300, 30), 0.01), [2, 300], "float32", **odd)
    p.add("mk,kn->mn", banded(p.rng, 12, 100, 5), [100, 19], "float32", **odd)
    p.add("mk,kn->nm", scattered(p.rng, (12, 100), 0.05), [100, 7], "float32", **odd)
    p.add("ck,ck->c", scattered(p.rng, (3, 900), 0.004), [3, 900], "float32", **odd)
    p.add("mij,ji->m", scattered(p.rng, (10, 20, 30), 0.005), [30, 20], "float32", **odd)
    p.add("k,k->", scattered(p.rng, 2000, 0.004), [2000], "float32", **odd)
    assert np.isinf(p.expected[1]).any() or np.isinf(p.expected[0]).any()
    p.check(target, least_gain=6)


@pytest.mark.parametrize("target", TARGETS)
def test_integer_tables_with_zero_points_and_sums_that_wrap(target):
    p = Products()
    p.add("mk,k->m", banded(p.rng, 10, 1500, 30), [1500], "int8", "int32", zero_points=(5, -128))
    p.add("mk,k->m", scattered(p.rng, (10, 1500), 0.002), [1500], "int8", "int32", (0, 7))
    p.add("mk,kn->mn", scattered(p.rng, (10, 200), 0.01), [200, 6], "int16", "int32")
    p.add("mk,k->m", banded(p.rng, 20, 257, 9) << 26, [257], "int32")
    p.add("mk,k->m", banded(p.rng, 20, 257, 9) << 26, [257], "int32", "int64")
    p.add("mk,k->m", banded(p.rng, 10, 257, 9) * 999, [257], "int16")
    p.check(target, least_gain=8)


def test_helium_keeps_subnormals():
    table = banded(np.random.default_rng(0), 20, 128, 12).astype("float32")
    source = """node f(x: f32[128]; xs: f32[128, 8]) returns (y: f32[20]; ys: f32[20, 8]);
        let y = table @ x; ys = table @ xs; tel
        const table: f32[20, 128];"""
    program = lusc.loads(source, "f.lus", constants={"table": table})
    xs = (np.arange(2048) % 50 * 2.0**-149).astype("float32").reshape(2, 128, 8)
    y, _ = rig.assert_agrees(program, [xs[:, :, 0], xs], 2, target="cortex-m55")
    assert y.any()


def test_a_block_of_cycles_rounds_as_single_cycles_do():
    rng = np.random.default_rng(0)
    source = """node f(x: f32; v: f32[257]) returns (y: f32; bands: f32[20]);
        let y = taps @ window<<600>>(x); bands = table @ v; tel
        const taps: f32[600]; table: f32[20, 257];"""
    tables = {"taps": scattered(rng, 600, 0.01), "table": banded(rng, 20, 257, 15)}
    constants = {name: (table / 7).astype("float32") for name, table in tables.items()}
    program = lusc.loads(source, "f.lus", constants=constants)
    inputs = {"x": rng.normal(size=1500), "v": rng.normal(size=(1500, 257))}
    inputs = {name: x.astype("float32") for name, x in inputs.items()}
    inputs["x"][700] = inputs["v"][700, 3] = np.inf
    whole = program.instantiate().run(inputs)
    stepped = program.instantiate()
    for cycle in range(1500):
        for name, value in stepped.step({k: x[cycle] for k, x in inputs.items()}).items():
            np.testing.assert_array_equal(value, whole[name].values[cycle])
    assert np.isnan(whole["y"].values).sum() == 600 - np.count_nonzero(tables["taps"])


def test_a_table_stays_dense_where_vectors_are_quicker():
    table = scattered(np.random.default_rng(0), (64, 64), 0.25).astype("float32")
    source = "node f(x: f32[64]) returns (y: f32[64]); let y = t @ x; tel const t: f32[64, 64];"
    program = lusc.loads(source, "f.lus", constants={"t": table})
    assert "lus_sparse" in program.compile(target="cortex-m4").source
    assert "lus_sparse" not in program.compile(target="avx512").source


@pytest.mark.parametrize(
    "use", ["conv(x, taps)[0]", "sum(x[:800] * taps)", "taps @ window<<800>>(x[0])"]
)
def test_it_does_not_matter_who_wrote_the_sum(use):
    rng = np.random.default_rng(0)
    source = f"node f(x: f32[810]) returns (y: f32); let y = {use}; tel const taps: f32[800];"
    taps = scattered(rng, 800, 0.03).astype("float32")
    program = lusc.loads(source, "f.lus", constants={"taps": taps})
    assert program.compile(target="cortex-m4").constant_bytes < taps.nbytes / 10
    rig.assert_agrees(program, [rng.integers(-99, 99, (60, 810))], 60, target="portable")


@pytest.mark.parametrize("target", [rig.HOST, "cortex-m4"])
def test_a_pruned_convolution_with_padding_and_strides(target):
    rng = np.random.default_rng(0)
    source = """node f(x: f32[24, 9, 8]) returns (y: f32[6, 5, 4]);
        let y = max(conv(x, kernel, stride = 2, padding = 1), -50.0); tel
        const kernel: f32[6, 24, 3, 3];"""
    kernel = scattered(rng, (6, 24, 3, 3), 0.01).astype("float32")
    program = lusc.loads(source, "f.lus", constants={"kernel": kernel})
    assert "lus_sparse" in program.compile(target=target).source
    x = rng.integers(-99, 99, (3, 24, 9, 8)).astype("float32")
    x[1, 5, 4, 4] = np.inf
    rig.assert_agrees(program, [x], 3, target=target, sanitize=True)
