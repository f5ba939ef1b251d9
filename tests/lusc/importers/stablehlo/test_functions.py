"""A table of JAX functions, against JAX. Each group is one program, to save compiling."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import linalg, special

import lusc
from tests.lusc.importers.stablehlo.harness import (
    BACKENDS,
    assert_same,
    instantiate,
    normal,
)

inf, nan = np.inf, np.nan
V, W, M, T = normal(7), normal(7, seed=1), normal(4, 5), normal(2, 3, 4)
POSITIVE, UNIT = np.abs(V) + 0.1, np.tanh(V)
EDGES = np.float32([nan, inf, -inf, 0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5])
Z, Z2 = normal(6, dtype=np.complex64), normal(6, seed=1, dtype=np.complex64)
IMAGE, KERNEL = normal(2, 4, 6, 5), normal(6, 4, 3, 2)
TIES = np.float32([[3, 1, 3, 0, 1, 7, 1], [2, 2, 2, -1, 9, 9, 0]])
SQUARE = normal(2, 4, 4) + 3 * np.eye(4, dtype=np.float32)
ZSQUARE = normal(3, 3, dtype=np.complex64) + 3 * np.eye(3, dtype=np.float32)


def i32(*values):
    return np.int32(values)


def pairs(dtype):
    """Every pair of the awkward values of an integer type."""
    info = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, info.bits, info.max, info.min, info.max // 2 + 1], dtype)
    values = np.concatenate([values, -values[1:4]])
    return np.repeat(values, len(values)), np.tile(values, len(values))


def bits(x):
    """To tell the two zeros apart. Every NaN counts as one."""
    return lax.bitcast_convert_type(jnp.where(jnp.isnan(x), 123.0, x), jnp.int32)


def each(*functions):
    return lambda *xs: [function(*xs) for function in functions]


def gradient(function):
    return lambda *xs: jax.grad(lambda *xs: (function(*xs) ** 2).sum(), range(len(xs)))(*xs)


def pool(x, start, combine, padding="SAME", **options):
    return lax.reduce_window(x, start, combine, (1, 1, 3, 2), (1, 1, 2, 1), padding, **options)


def conv(strides=(1, 1), padding="SAME", **options):
    return partial(lax.conv_general_dilated, window_strides=strides, padding=padding, **options)


def collatz(n):
    def step(carry):
        n, count = carry
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), count + 1

    return lax.while_loop(lambda carry: carry[0] != 1, step, (n, 0))[1]


@jax.jit
def long_function(x):
    for n in range(15):
        x = jnp.sin(x) + n
    return x


def triangular_solves(a, b):
    options = [(0, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 1), (0, 1, 1, 0), (1, 0, 0, 0)]
    names = ("left_side", "lower", "transpose_a", "unit_diagonal")
    solve = partial(lax.linalg.triangular_solve, a, b, conjugate_a=True)
    return [solve(**dict(zip(names, map(bool, flags), strict=True))) for flags in options]


INTEGER_ARITHMETIC = each(
    *(lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.lt, lax.ge, lax.eq),
    *(lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical, lax.bitwise_xor),
    lambda x, _: [-x, ~x, lax.clz(x), lax.population_count(x), jnp.sign(x), jnp.abs(x), x // 3],
    lambda x, _: [x.astype(type) for type in (np.float32, np.int16, np.uint32, bool)],
)
SATURATING = np.float32([nan, inf, -inf, -1.5, 0.9, 200.7, -200.7, 3e9, -3e9, 5e9, 70000])

GROUPS = {
    "floats": {
        "arithmetic": (each(lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.atan2), V, W),
        "scalars": (lambda x, y: [x * y + 1, jnp.tanh(x), x > y], V[0], W[0]),
        "exponentials": (each(jnp.exp, jnp.expm1, jnp.exp2, jnp.tanh, jnp.sinh, jnp.cosh), V),
        "logarithms": (each(jnp.log, jnp.log1p, jnp.log2, jnp.sqrt, lax.rsqrt, jnp.cbrt), POSITIVE),
        "trigonometry": (each(jnp.sin, jnp.cos, jnp.tan, jnp.arcsin, jnp.arccos, jnp.arctan), UNIT),
        "hyperbolic_inverses": (each(jnp.arcsinh, jnp.arctanh), UNIT),
        "powers": (lambda x, y: [x**y, y**3, y**-2, jnp.hypot(x, y)], POSITIVE, W),
        "special": (each(special.erf, special.erfc, special.erfinv, special.i1e), UNIT),
        "gamma": (special.gammaln, POSITIVE * 3),
        "activations": (each(jax.nn.sigmoid, jax.nn.relu, jax.nn.gelu, jax.nn.silu, jax.nn.elu), V),
        "softmax": (each(jax.nn.softmax, jax.nn.log_softmax, jax.nn.softplus), M),
        "softmax_axes": (lambda x: [jax.nn.softmax(x, axis) for axis in (0, 1, (0, 1))], SQUARE[0]),
        "near_softmax": (
            lambda x: [(e := jnp.exp(x - x.max(1, keepdims=True))) / e.sum(1), e / e.sum(0), 2 / (1 + jnp.exp(-x)), 1 / (1 + e)],
            SQUARE[0],
        ),
        "rounding": (lambda x: [bits(f(x)) for f in (jnp.floor, jnp.ceil, jnp.round, lax.round)], EDGES),
        "signs": (lambda x: [bits(f(x)) for f in (lax.sign, lax.abs, lax.neg)], EDGES),
        "classes": (each(jnp.isnan, jnp.isinf, jnp.isfinite, jnp.signbit), EDGES),
        "comparisons": (each(lax.lt, lax.le, lax.ne, lax.eq, lax.max, lax.min), EDGES, EDGES[::-1]),
        "clamp": (lambda x: [lax.clamp(-1.0, x, 1.0), jnp.nan_to_num(x, posinf=9, neginf=-9)], EDGES),
        "select": (lambda x, y: [jnp.where(x > y, x, y), lax.select(x[0] > 0, x, y)], V, W),
        "nextafter": (lambda x, y: bits(jnp.nextafter(x, y)), V, W),
        "reduce_precision": (
            lambda x: [bits(lax.reduce_precision(x, *format)) for format in ((5, 10), (8, 7), (4, 23), (2, 0))],
            np.concatenate([EDGES, V, V * 1e5, V * 1e-4, [65519, 65520]], dtype=np.float32),
        ),
        "halves": (lambda x, y: [x * x + x, jnp.exp(y), x.astype(y.dtype)], V.astype(np.float16), W.astype(jnp.bfloat16)),
    },
    "integers": {
        "int8": (INTEGER_ARITHMETIC, *pairs(np.int8)),
        "int32": (INTEGER_ARITHMETIC, *pairs(np.int32)),
        "uint8": (INTEGER_ARITHMETIC, *pairs(np.uint8)),
        "uint32": (INTEGER_ARITHMETIC, *pairs(np.uint32)),
        "floor_division": (each(jnp.floor_divide, jnp.mod), i32(7, -7, 7, -7), i32(2, 2, -2, -2)),
        "by_constants": (lambda x: [lax.div(x, -1), lax.div(x, 0), lax.rem(x, 0)], i32(-(2**31), 5)),
        "booleans": (
            each(jnp.add, jnp.multiply, jnp.maximum, jnp.minimum, jnp.less, lambda x, _: ~x * 2.0),
            np.bool_([0, 0, 1, 1]),
            np.bool_([0, 1, 0, 1]),
        ),
        "saturation": (lambda x: [x.astype(t) for t in ("i1", "u1", "i2", "i4", "u4", bool)], SATURATING),
        "bitcasts": (lambda x, y: [x.view(np.uint8), y.view(np.float32), y.view(np.int16)], V, np.uint8(range(120, 128))),
        "random": (
            lambda seed: [jax.random.bits(key := jax.random.key(seed), (5,)), jax.random.uniform(key, (3,))],
            np.int32(7),
        ),
    },
    "complex": {
        "arithmetic": (each(lax.add, lax.sub, lax.mul, lax.div, lax.pow, lax.eq, jnp.maximum), Z, Z2),
        "parts": (each(jnp.real, jnp.imag, jnp.conj, jnp.abs, jnp.angle, jnp.negative, lax.sign), Z),
        "functions": (each(jnp.exp, jnp.log, jnp.sqrt, jnp.tanh, jnp.sin, jnp.log1p, lax.rsqrt), Z),
        "from_real": (lambda x, n: [x * 1j, lax.complex(x, -x), n.astype(np.complex64)], V, i32(3, -4)),
        "constants": (lambda z: [z * Z2, z[0] * (1 - 2j), z.sum(), z @ Z2], Z),
        "rfft": (lambda x: [jnp.fft.rfft(x), jnp.fft.rfft(x, 16), jnp.fft.rfft(x, axis=0)], M),
        "irfft": (lambda z: [jnp.fft.irfft(z), jnp.fft.irfft(z, 11)], Z),
        "fft": (lambda z: [f(z[:n]) for f in (jnp.fft.fft, jnp.fft.ifft) for n in (1, 2, 5, 6)], Z),
        "fftn": (lambda x: [jnp.fft.fftn(x), jnp.fft.ifft2(x), jnp.fft.rfft2(x), jnp.fft.irfftn(x + 1j * x[::-1])], T),
    },
    "shapes": {
        "reshape": (lambda x: [x.reshape(6, 4), x.ravel(), x[None], x[0, 1, 2]], T),
        "transpose": (lambda x: [x.T, x.transpose(1, 2, 0), jnp.flip(x, (0, 2))], T),
        "slices": (lambda x: [x[1:, ::2], x[::-2, 3], x[:, 2:2], jnp.roll(x, 2, 1)], M),
        "broadcast": (lambda x, y: [x[:, None] * y, jnp.tile(x, (2, 2)), jnp.repeat(y, 2), jnp.full((2, 2), x[0])], V, W),
        "concatenate": (lambda x: [jnp.concatenate([x, x[:0], -x]), jnp.stack([x, x], 1)], M),
        "pad": (lambda x: [jnp.pad(x, 2, mode) for mode in ("constant", "edge", "reflect", "wrap")], V),
        "pad_inside": (lambda x: [lax.pad(x, x[0, 0], p) for p in ([(1, -2, 1), (-1, 3, 2)], [(-4, 2, 0), (0, 0, 0)])], M),
        "iota": (lambda x: [jnp.tril(x), x + jnp.eye(4, 5), jax.nn.one_hot(x.argmax(1), 5)], M),
        "nothing": (lambda x: [x[:0].sum(), x[:0, :2].T @ x[:0], jnp.pad(x[:0], 1)], M),
    },
    "indexing": {
        "dynamic_slice": (lambda x, at: [lax.dynamic_slice(x, (n, -n), (2, 3)) for n in at], M, i32(1, -9, 9)),
        "unsigned_start": (lambda x, at: lax.dynamic_slice(x, (at,), (2,)), V, np.uint32(2**32 - 1)),
        "update_slice": (lambda x, at: [lax.dynamic_update_slice(x, -x[:2, :2], (n, n)) for n in at], M, i32(1, -9, 9)),
        "gather": (lambda x, at: [x[at], x[:, at], x[at, at], x[at[0]], x[at[:, None], at]], M, i32(3, -1, 17, 0)),
        "take": (lambda x, at: [jnp.take(x, at, 1, mode=m) for m in ("fill", "clip", "wrap")], M, i32(4, 5, -7)),
        "narrow_indices": (lambda x, at: x[at], normal(300), np.uint8([255, 3, 128])),
        "along_axis": (lambda x, at: jnp.take_along_axis(x, at[:, None], 1), M, i32(4, 0, 2, 2)),
        "batched_slices": (jax.vmap(lambda x, n: lax.dynamic_slice(x, (n,), (2,))), M, i32(0, 3, 9, 1)),
        "interp": (lambda x: jnp.interp(x, jnp.linspace(-2, 2, 7), W), V),
        "scatter": (lambda x, at: [x.at[at].add(1), x.at[at].mul(2), x.at[at].max(0), x.at[at[1]].set(5)], V, i32(1, 6, 1, 30, -30)),
        "scatter_rows": (lambda x, at: [x.at[at].set(-x[:3]), x.at[:, at].add(x[:, 1:4]), x.at[1:3, ::2].set(0)], M, i32(2, 9, 0)),
        "scatter_grid": (lambda x, at: x.at[at[:, None], at].add(x[:3, :3]), M, i32(3, 0, 3)),
        "batched_scatter": (jax.vmap(lambda x, n: x.at[n].add(10)), M, i32(0, 3, 9, 1)),
        "batched_update": (jax.vmap(lambda x, n: lax.dynamic_update_slice(x, -x[:2], (n,))), M, i32(0, 3, 9, 1)),
        "bincount": (partial(jnp.bincount, length=4), i32(1, 3, 1, 0, 7)),
    },
    "reductions": {
        "sums": (lambda x: [x.sum(), x.sum((0, 2)), x.prod(1), x.mean(-1), x.var(0), x.max(1), x.min()], T),
        "logic": (lambda x: [(x > 0).any(0), (x > -1).all(1), (x > 0).sum()], M),
        "unsigned": (each(jnp.max, jnp.argmin, jnp.sort), np.uint8([3, 200, 128, 0, 127])),
        "arguments": (lambda x, y: [x.argmax(1), x.argmin(0), y.argmax()], TIES, EDGES[::-1]),
        "running": (lambda x: [x.cumsum(1), x[0].cumprod(), lax.cummax(x, 0), lax.cumsum(x, 1, reverse=True)], M),
        "pools": (lambda x: [pool(x, -inf, lax.max), pool(x, 0.0, lax.add, "VALID")], IMAGE),
        "dilated_pool": (
            lambda x: pool(x, inf, lax.min, [(0, 0), (0, 0), (1, 2), (0, 1)], base_dilation=(1, 1, 2, 1), window_dilation=(1, 1, 1, 2)),
            IMAGE,
        ),
        "pool_gradient": (gradient(lambda x: pool(x, -inf, lax.max)), np.round(IMAGE[:1, :2])),
        "sort": (lambda x: [bits(jnp.sort(x)), jnp.argsort(x), jnp.argsort(x, descending=True)], EDGES),
        "sort_axes": (lambda x: [jnp.argsort(x, 0), jnp.argsort(x, 1), jnp.sort(x[:1], 0), jnp.median(x, 1)], TIES),
        "long_sort": (jnp.argsort, np.round(normal(301) * 9)),
        "two_keys": (lambda x: lax.sort((x[0], -x[1]), num_keys=2), TIES),
        "top_k": (lambda x, y: [lax.top_k(x, 3), lax.top_k(x, 6), lax.top_k(y, 4)[1]], TIES, EDGES),
        "top_k_types": (lambda x, y: [lax.top_k(x, 3), lax.top_k(x > 9, 4), lax.top_k(y, 5)], np.uint8([3, 200, 128, 0, 127]), np.round(normal(2, 300) * 3).astype(np.float16)),
        "parts_of_sorts": (lambda x: [jnp.argsort(x.T, 0)[1:4:2], jnp.sort(-x)[1:], jnp.argsort(x, 0)[:1]], TIES),
    },
    "products": {
        "matmul": (lambda a, x: [a @ x[:5], x[:4] @ a, a @ a.T, x @ x, jnp.outer(x, x)], M, V),
        "einsum": (lambda x: [jnp.einsum(s, x, x) for s in ("bij,bkj->bik", "abc,abd->dc", "abc,abc->b")], T),
        "transposed": (lambda x: [jnp.einsum("ijk,ijl->kl", x.transpose(1, 2, 0), x.transpose(1, 2, 0)), x.T @ x[:, 0]], T),
        "integers": (
            lambda x, u: [lax.dot(x, x, preferred_element_type="i4"), lax.dot(u, u, preferred_element_type="i4"), x @ x, (x > 0) @ (x < 0)],
            np.int8([-128, 127, 100]),
            np.uint8([255, 128, 3]),
        ),
        "halves": (lambda x: [x @ x.T, lax.dot(x, x.T, preferred_element_type="f4")], M.astype(jnp.bfloat16)),
        "conv": (each(conv(), conv((2, 1), "VALID"), conv(padding=[(-1, 2), (0, 0)])), IMAGE, KERNEL),
        "dilated_conv": (conv(padding=[(2, 1), (1, 1)], lhs_dilation=(2, 1), rhs_dilation=(1, 2)), IMAGE, KERNEL),
        "grouped_conv": (conv(feature_group_count=2), IMAGE, KERNEL[:, :2]),
        "channels_last": (conv(dimension_numbers=("NHWC", "HWIO", "NHWC")), IMAGE, normal(3, 3, 5, 2)),
        "transposed_conv": (partial(lax.conv_transpose, strides=(2,), padding="SAME"), T, normal(3, 4, 2)),
        "conv_gradient": (gradient(conv((2, 1), feature_group_count=2)), IMAGE, KERNEL[:, :2]),
        "convolve": (lambda x, y: jnp.convolve(x, y[:3], "same"), V, W),
    },
    "linear_algebra": {
        "cholesky": (lambda a: [jnp.linalg.cholesky(a @ a.mT), jnp.linalg.cholesky(-a[0] @ a[0].T)], SQUARE),
        "complex_cholesky": (lambda a: linalg.cholesky(a @ a.conj().T), ZSQUARE),
        "triangular": (triangular_solves, SQUARE, normal(2, 4, 4, seed=1)),
        "complex_triangular": (triangular_solves, ZSQUARE, ZSQUARE.T),
        "solve": (lambda a, b: [jnp.linalg.solve(a, b), jnp.linalg.det(a)], SQUARE[0, ::-1], V[:4]),
    },
    "control": {
        "cond": (lambda x: [lax.cond(c, jnp.sin, jnp.cos, x) for c in (x[0] > 0, x[0] <= 0)], V),
        "switch": (lambda x, ns: [lax.switch(n, [jnp.sin, jnp.cos, jnp.exp], x) for n in ns], V, i32(0, 1, 2, 7, -1)),
        "while": (collatz, np.int32(27)),
        "batched_while": (jax.vmap(collatz), i32(1, 6, 7)),
        "fori": (lambda x, ns: [lax.fori_loop(2, n, lambda i, s: s * 0.5 + x[i], 1.0) for n in (5, *ns)], V, i32(6, 0)),
        "last_count": (lambda ns: [lax.while_loop(lambda i, n=n: i < n, lambda i: i + 1, 3) for n in ns], i32(8, -2)),
        "scan": (lambda x: [lax.scan(lambda s, v: (s / 2 + v, s * v), x[0], x, reverse=r) for r in (False, True)], M),
        "nested": (lambda x: lax.map(lambda row: lax.scan(lambda s, v: (lax.cond(v > 0, lax.add, lax.sub, s, v), s), 0.0, row), x), M),
        "associative_scan": (partial(lax.associative_scan, jnp.add), V),
        "calls": (lambda x: long_function(long_function(x) / 10), V),
    },
    "wide": {
        "floats": (lambda x: [jnp.exp(x), x @ x, jnp.fft.fft(x), x.astype("f4"), jnp.sort(x)], normal(6, dtype="f8")),
        "int64": (INTEGER_ARITHMETIC, *pairs(np.int64)),
        "uint64": (INTEGER_ARITHMETIC, *pairs(np.uint64)),
        "saturation": (lambda x: [x.astype("i8"), x.astype("u8")], np.float64([nan, -1, 1e19, 1e20, -1e20])),
        "indices": (lambda x, at: [x[at], x.at[at].add(1)], V, np.int64([2**20, 2, -(2**20)])),
    },
}  # fmt: skip


def apply_all(group, inputs):
    return {name: case[0](*inputs["in"][name]) for name, case in GROUPS[group].items()}


def by_label(tree):
    paths = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="_"): leaf for path, leaf in paths}


@cache
def imported(group):
    """The program, its inputs, and JAX's results."""
    inputs = {"in": {name: case[1:] for name, case in GROUPS[group].items()}}
    with jax.enable_x64(group == "wide"):
        program = lusc.from_jax(lambda state, x: (state, apply_all(group, x)), (), inputs)
        options = {"xla_backend_optimization_level": 0}
        return program, inputs, jax.jit(partial(apply_all, group), compiler_options=options)(inputs)


@cache
def results(group, backend):
    program, inputs, _ = imported(group)
    return instantiate(program, backend).step(by_label(jax.tree.map(np.asarray, inputs)))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("group", "name"), [(g, name) for g in GROUPS for name in GROUPS[g]])
def test_agrees_with_jax(group, name, backend):
    ours, expected = results(group, backend), by_label({name: imported(group)[2][name]})
    assert expected
    for label, theirs in expected.items():
        assert_same(ours[label], theirs, label)
