from math import prod

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import lusc
from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction, Epilogue, Factor
from lusc.codegen.ir.ops import Compute, Load
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernels import tiled
from tests.lusc.codegen.kernels.rig import Rig
from tests.machines import TARGETS

F32, F64, I8 = np.dtype("f4"), np.dtype("f8"), np.dtype("i1")

# Axes are comma-separated sums of loops; a capital is a loop run backwards, and `!` marks a static.
PROBLEMS = [
    ("!n,k k -> n", {"n": 150, "k": 7}),
    ("k !k,n n -> n", {"n": 16, "k": 45}),
    ("!n,k k -> n", {"n": 3, "k": 300}),
    ("k k -> ", {"k": 67}),
    ("m,k !k,n n -> m,n", {"m": 9, "n": 37, "k": 32}),
    ("m,k k,n m -> m,n", {"m": 3, "n": 21, "k": 9}),
    ("b,m,k b,n,k b,m,n -> b,m,n", {"b": 2, "m": 3, "n": 2, "k": 40}),
    ("!o,i,k i,t+t+k o -> o,t", {"o": 20, "i": 9, "k": 3, "t": 3}),
    ("!c,k c,t+k -> c,t", {"c": 2, "k": 3, "t": 35}),
    ("!i,k i,t+k -> t", {"i": 2, "k": 85, "t": 50}),
    ("t+k,c !k,c -> t,c", {"c": 19, "k": 3, "t": 2}),
    ("c,k c,K -> c", {"c": 5, "k": 3}),
    ("!t+k K -> t", {"t": 18, "k": 5}),
    ("a,b,k !g,n,k -> a,b,g,n", {"a": 2, "b": 2, "g": 4, "n": 4, "k": 6}),
]


def layout(text, sizes):
    """The element count, the first element, and a stride for each loop."""
    strides, count, first = dict.fromkeys(sizes, 0), 1, 0
    for axis in reversed(text.lstrip("!").split(",") if text else []):
        for loop in axis.split("+"):
            strides[loop.lower()] += count if loop.islower() else -count
            first += 0 if loop.islower() else count * (sizes[loop.lower()] - 1)
        count *= 1 + sum(sizes[loop.lower()] - 1 for loop in axis.split("+"))
    return count, first, tuple(strides.values())


def operand(rig, text, sizes, dtype, random):
    """Whole numbers, so that sums are exact in any order."""
    count, first, strides = layout(text, sizes)
    memory = random.integers(-128, 128, count).astype(dtype)
    view = as_strided(memory[first:], tuple(sizes.values()), [s * dtype.itemsize for s in strides])
    base = rig.value(memory, is_static=text.startswith("!"))
    return View(base, tuple(sizes.values()), strides, first), view


def contraction(lhs, rhs, out, init=None):
    epilogue = Epilogue.empty(out.dtype)
    if init:
        load = Load(init, Value(out.dtype))
        addition = Compute(Prim.ADD, (epilogue.total, load.result), Value(out.dtype))
        epilogue = Epilogue(epilogue.total, (load, addition), addition.result)
    return Contraction(Factor.of(lhs), Factor.of(rhs), epilogue, out).simplified()


def add_kernel(rig, op):
    rig.body.append(c.Compound(tiled.kernel_for(op, rig.target).write(rig)))


def add_problem(rig, spec, sizes, dtype, random):
    """The name of the output, and what it must hold."""
    inputs, output = spec.split(" -> ")
    total = np.dtype("i4") if dtype == I8 else dtype
    types = zip(inputs.split(), (dtype, dtype, total), strict=False)
    (lhs, a), (rhs, b), *init = (operand(rig, text, sizes, each, random) for text, each in types)
    out, _ = operand(rig, output, sizes, total, random)
    summed = tuple(axis for axis, stride in enumerate(out.strides) if not stride)
    expected = (a.astype(int) * b.astype(int)).sum(summed) + (init[0][1].max(summed) if init else 0)
    if init and inputs.split()[2] == output:
        out = init[0][0]
    add_kernel(rig, contraction(lhs, rhs, out, init[0][0] if init else None))
    kept = "".join(loop for loop in sizes if loop in output)
    return rig.address(out), np.einsum(f"{kept}->{output.replace(',', '')}", expected).ravel()


def check(rig, problems, folder, **options):
    random = np.random.default_rng(0)
    outputs = [add_problem(rig, *problem, random) for problem in problems]
    arrays = rig.run(folder, **options)
    for problem, (name, expected) in zip(problems, outputs, strict=True):
        np.testing.assert_array_equal(arrays[name], expected, err_msg=str(problem))


@pytest.mark.parametrize("target", [*TARGETS, "cortex-m4"])
def test_the_usual_shapes(target, tmp_path):
    problems = [(*problem, dtype) for dtype in (F32, I8) for problem in PROBLEMS]
    check(Rig(target), problems + [(*problem, F64) for problem in PROBLEMS[::2]], tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_large_weights_for_a_lone_row(target, tmp_path):
    """Their panels are as wide as their tiles, of which the last may be narrower."""
    problems = [
        ("!n,k k n -> n", {"n": 277, "k": 64}, F32),
        ("!n,k k -> n", {"n": 32, "k": 601}, F32),
        ("j,k !k,n,j -> n", {"n": 100, "j": 9, "k": 20}, F32),
        ("!n,k k -> n", {"n": 150, "k": 451}, I8),
        ("k !k,n -> n", {"n": 67, "k": 130}, F64),
    ]
    check(Rig(target), problems, tmp_path)


def test_the_usual_shapes_in_helium(tmp_path):
    """There, a float kernel takes no epilogue."""
    plain = [(spec, sizes, F32) for spec, sizes in PROBLEMS if spec.split()[2] == "->"]
    check(Rig("cortex-m55"), plain, tmp_path)


def random_problem(random):
    def shuffled(loops):
        return ",".join(random.permutation(list(loops)))

    def some(loops):
        return [loop for loop in loops if random.random() < 0.6]

    outs, sums = "abc"[: random.integers(4)], "jk"[: random.integers(1, 3)]
    sizes = {loop: int(random.choice([2, 3, 4, 5, 17, 33])) for loop in outs + sums}
    if prod(sizes.values()) > 50_000 or prod(sizes[loop] for loop in sums) > 600:
        return random_problem(random)
    inputs = [
        random.choice(["", "!"]) + shuffled([*some(outs), *sums]),
        shuffled([*some(outs), *some(sums[1:]), "j"]),
    ]
    inputs = [*random.permutation(inputs), shuffled(some(outs))]
    return f"{' '.join(inputs)} -> {shuffled(outs)}", sizes, (F32, F64, I8)[random.integers(3)]


@pytest.mark.parametrize("target", ["host", "sse2"])
def test_random_nests_touch_only_their_elements(target, tmp_path):
    random = np.random.default_rng(list(target.encode()))
    problems = [random_problem(random) for _ in range(30)]
    check(Rig(target), problems, tmp_path, flags=["-O0"], sanitize=True)


@pytest.mark.parametrize("target", ["host", "sse2", "portable"])
def test_a_row_rounds_the_same_alone_as_among_many(target, tmp_path):
    rig, random, rows, outputs = Rig(target), np.random.default_rng(1), 7, []
    for n, k in (16, 44), (70, 33), (2, 200):
        weights, x = (random.standard_normal((size, k), F32) for size in (n, rows))
        static = View(rig.value(weights.ravel(), is_static=True), (rows, n, k), (0, k, 1))
        dynamic = View(rig.value(x.ravel()), (rows, n, k), (k, 0, 1))
        together, alone = (
            View(rig.value(np.zeros(rows * n, F32)), (rows, n, k), (n, 1, 0)) for _ in "ab"
        )
        add_kernel(rig, contraction(static, dynamic, together))
        add_kernel(rig, contraction(*(v.take_axes([1, 2]) for v in (static, dynamic, alone))))
        outputs.append((rig.address(together), rig.address(alone), n))
    arrays = rig.run(tmp_path, flags=["-O1"])
    for together, alone, n in outputs:
        assert arrays[together][:n].any()
        assert arrays[together][:n].tobytes() == arrays[alone][:n].tobytes()


def test_overlapping_static_windows_are_not_copied_out():
    rig = Rig("avx2")
    add_problem(rig, "!t+k k -> t", {"t": 500, "k": 500}, F32, np.random.default_rng(0))
    assert rig.constant_bytes == 0


def test_other_types_are_left_to_plain_loops():
    view = View.of(Value(np.dtype("i2"), 8), (8,))
    out = View(Value(np.dtype("i4")), (8,), (0,))
    assert tiled.kernel_for(contraction(view, view, out), Rig("avx2").target) is None


def test_a_cycle_and_a_block_share_their_packed_weights(tmp_path):
    weights = np.random.default_rng(0).standard_normal((256, 100), F32)
    np.savez(tmp_path / "w.npz", w=weights)
    text = """
    lus.node @main(%x: tensor<100xf32>) -> (%y: tensor<256xf32>) {
      %w = lus.weights "w.npz" "w" : tensor<256x100xf32>
      %y = lus.composite "dot"(%w, %x) {spec = "nk,k->n"}
          : (tensor<256x100xf32>, tensor<100xf32>) -> tensor<256xf32>
      lus.yield(%y : tensor<256xf32>)
    }"""
    code = lusc.loads(text, folder=tmp_path).compile(target="avx2")
    assert "lus_blocks" in code.source
    assert code.constant_bytes == weights.nbytes
