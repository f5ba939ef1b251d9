import math
from fractions import Fraction

import numpy as np
from ml_dtypes import bfloat16

from tests.lus.composites.running import Case, check, on_every_backend

SIZES = {"b": 2, "m": 5, "k": 19, "n": 33, "i": 3, "j": 4, "u": 1, "z": 0}
SPECS = [
    *("mk,kn->mn", "km,nk->nm", "mk,k->m", "k,kn->n", "k,k->", "m,n->mn", "mk,mk->mk"),
    *("bmk,bkn->bmn", "mbk,knb->nbm", "bijk,kjn->bin", "ii,i->i", "mk,n->n", ",k->k", ",->"),
    *("uk,ku->u", "mz,zn->mn", "zk,kn->zn", "nk,km", "m k, k -> m"),
]


def whole_numbers(random, labels, dtype, limit):
    real, imaginary = random.integers(-limit, limit, (2, *(SIZES[label] for label in labels)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def einsum_case(random, spec, lhs=np.float32, rhs=None, result=None, limit=9, labels=None):
    terms = (labels or spec).replace(" ", "").partition("->")[0].split(",")
    x, y = (
        whole_numbers(random, *pair, limit) for pair in zip(terms, (lhs, rhs or lhs), strict=True)
    )
    exact = np.einsum(spec, *(v.astype(complex if v.dtype.kind == "c" else int) for v in (x, y)))
    return Case("dot", [x, y], exact.astype(result or lhs), {"spec": spec})


@on_every_backend
def test_is_einsum(backend):
    random = np.random.default_rng(0)
    cases = [einsum_case(random, spec) for spec in SPECS]
    cases.append(einsum_case(random, "...k,kn->...n", labels="bmk,kn"))
    cases.append(einsum_case(random, "k...,...k", labels="kbm,mk"))
    boxed = einsum_case(random, "k,k->")
    boxed.expected = np.asarray(boxed.expected)
    check([*cases, boxed], backend)


@on_every_backend
def test_widens_wraps_and_rounds_once(backend):
    random = np.random.default_rng(1)
    types = [
        *((np.int8, np.int8, np.int32, 128), (np.int8, np.int16, np.int64, 128)),
        *((np.int8, np.int8, np.int8, 128), (np.int32, np.int32, np.int32, 2**31)),
        *((np.float16, np.float16, np.float32, 500), (np.float16, np.float16, np.float16, 50)),
        *((bfloat16, bfloat16, bfloat16, 100), (np.float32, np.float32, np.float64, 2**20)),
        *((np.complex64, None, None, 9), (np.complex128, None, None, 9)),
    ]
    check([einsum_case(random, "mk,kn->mn", *row) for row in types], backend)


PRECISION = {"f64": 53, "f32": 24, "f16": 11, "tf32": 11, "bf16": 8}
ALGORITHMS = [
    *("f32_f32_f32", "f64_f64_f64", "f16_f16_f32", "tf32_tf32_f32", "tf32_tf32_f32_x3"),
    *("bf16_bf16_f32", "bf16_bf16_f32_x3", "bf16_bf16_f32_x6"),
]


def rounded(x, type):
    """To nearest, with ties to even."""
    place = Fraction(2) ** (math.frexp(x)[1] - PRECISION[type])
    return round(x / place) * place


def partial_products(x, y, algorithm):
    """The exact model: what the algorithm sums for one pair of elements."""
    operand, _, _, *split = algorithm.split("_")
    count = {"": 1, "x3": 2, "x6": 3}["".join(split)]
    parts = [[], []]
    for pieces, value in zip(parts, (Fraction(float(x)), Fraction(float(y))), strict=True):
        for _ in range(count):
            pieces.append(rounded(value - sum(pieces), operand))
    return [parts[0][i] * parts[1][j] for i in range(count) for j in range(count - i)]


def modelled_case(x, y, algorithm):
    """Row by row. Only the accumulator's roundings are left open, each half an ulp at most."""
    rows = [
        [term for pair in zip(*row, strict=True) for term in partial_products(*pair, algorithm)]
        for row in zip(x, y, strict=True)
    ]
    accumulator = algorithm.split("_")[2]
    dtype = np.dtype(f"float{accumulator[1:]}")
    expected = np.array([float(rounded(sum(terms), accumulator)) for terms in rows], dtype)
    bounds = [(len(t) - 1) * float(sum(map(abs, t))) * np.finfo(dtype).eps / 2 for t in rows]
    if x.shape[1] == 1:  # The small terms are summed first, so only the last rounding counts.
        bounds = np.minimum(bounds, np.spacing(np.abs(expected)))
    attributes = {"spec": "bk,bk->b", "algorithm": algorithm}
    return Case("dot", [x, y], expected, attributes, np.array(bounds))


@on_every_backend
def test_each_algorithm_follows_the_exact_model(backend):
    random = np.random.default_rng(2)
    x, y = random.uniform(0.5, 4, (2, 48, 1)) * random.choice([-1, 1], (2, 48, 1))
    # Ties of bf16 and of tf32, and near ties that a detour through f32 would round wrongly.
    near = 0 if backend == "mlir" else 2**-40  # LLVM's runtime takes that detour to bf16.
    x[:8, 0] = [
        1 + n * tie + nudge for n in (1, 3) for tie in (2**-8, 2**-11) for nudge in (0, near)
    ]
    cases = [
        modelled_case(*(v.reshape(-1, length).astype(storage) for v in (x, y)), algorithm)
        for algorithm in ALGORITHMS
        for storage, length in ((np.float32, 1), (np.float64, 1), (np.float16, 1), (np.float32, 4))
    ]
    check(cases, backend)


@on_every_backend
def test_algorithms_pass_infinities_and_nans_on(backend):
    quiet_with_all_bits = np.uint32(0x7FFFFFFF).view(np.float32)
    x = np.float32([np.inf, -np.inf, quiet_with_all_bits, np.inf])
    y = np.float32([1.1, 2, 1, 0])
    expected = np.float32([np.inf, -np.inf, np.nan, np.nan])
    cases = [Case("dot", [x, y], expected, {"spec": "k,k->k", "algorithm": a}) for a in ALGORITHMS]
    check(cases, backend)


@on_every_backend
def test_a_factor_is_not_taken_out_of_its_sum(backend):
    x, y = np.float32([np.inf, 0, 0.25]), np.float32([2**127, 2**127, -(2**127), 2**127])
    expected = np.float32([np.nan, 0, 2**126])
    check([Case("dot", [x, y], expected, {"spec": "a,b->a"})], backend)
