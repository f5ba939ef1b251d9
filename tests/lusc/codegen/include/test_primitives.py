import ml_dtypes
import numpy as np
import pytest

from lusc.codegen import c
from tests.lusc.codegen.kernels.rig import Rig
from tests.machines import TARGETS

INDEX = c.Name("i")
VECTORS = {"lus_vf32": "f4", "lus_vf64": "f8", "lus_vi32": "i4", "lus_vi64": "i8"}


def flushing(statements):
    enter = c.Declare("lus_float_mode", "mode", c.call("lus_float_mode_enter", 1))
    return c.Compound([enter, *statements, c.Do(c.call("lus_float_mode_leave", c.Name("mode")))])


@pytest.mark.parametrize("target", TARGETS[:-1])
def test_part_of_a_vector_leaves_the_rest_alone(target, tmp_path):
    rig, cases = Rig(target), []
    rig.include("vector.h")
    for vector, dtype in VECTORS.items():
        lanes = rig.target.lanes(np.dtype(dtype).itemsize)
        source = rig.array(np.arange(1, lanes + 1, dtype=dtype))
        for count in range(1, lanes + 1):
            for term in count, rig.array([count])[0]:
                copy, total = rig.array(np.full(lanes, -1, dtype)), rig.array(np.zeros(1, dtype))
                stored = c.call(
                    f"{vector}_store_part", copy, c.call(f"{vector}_load", source), term
                )
                summed = c.call(f"{vector}_sum", c.call(f"{vector}_load_part", source, term))
                rig.body += [c.Do(stored), c.Assign(total[0], summed)]
                cases.append((count, lanes, copy, total))
    arrays = rig.run(tmp_path, flags=["-O1"])
    for count, lanes, copy, total in cases:
        assert arrays[copy].tolist() == [*range(1, count + 1)] + [-1] * (lanes - count)
        assert arrays[total][0] == count * (count + 1) // 2


@pytest.mark.parametrize("name, half", [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_every_half_and_every_tie_between_two(name, half, tmp_path):
    rig = Rig("portable")
    rig.include("half.h")
    rig.include("float_mode.h")
    halves = np.arange(2**16, dtype="u2").view(half)
    with np.errstate(invalid="ignore"):
        wide = halves.astype("f4")
    # Each normal f32 among the positive halves, and the next half up, which at last overflows.
    below = np.flatnonzero((wide >= np.finfo("f4").tiny) & np.isfinite(wide))
    low = wide[below].astype(float)
    ties = low + np.append(np.diff(low), low[-1] - low[-2]) / 2
    rounded = np.concatenate([below, below + below % 2, below + 1])
    expected = np.concatenate([rounded, rounded + 0x8000])

    def converted(function, values, dtype):
        source, result = rig.array(values), rig.array(np.zeros(len(values), dtype))
        loop = c.For(
            "i", 0, len(values), [c.Assign(result[INDEX], c.call(function, source[INDEX]))]
        )
        rig.body.append(flushing([loop]))
        return result

    narrowed = []
    for source, dtype in ("f32", "f4"), ("f64", "f8"):
        tie = ties.astype(dtype)
        around = np.concatenate([np.nextafter(tie, 0), tie, np.nextafter(tie, np.inf)])
        values = np.concatenate(
            [around, -around, np.array([0, -np.inf, np.finfo(dtype).max, np.nan], dtype)]
        )
        narrowed.append(converted(f"lus_{source}_to_{name}", values, "u2"))
    widened = converted(f"lus_{name}_to_f32", halves.view("u2"), "f4")
    arrays = rig.run(tmp_path)
    np.testing.assert_array_equal(arrays[widened], wide)
    for result in narrowed:
        np.testing.assert_array_equal(arrays[result][:-4], expected)
        np.testing.assert_array_equal(
            arrays[result][-4:].view(half).astype("f4"), [0, -np.inf, np.inf, np.nan]
        )


@pytest.mark.parametrize("target", ["sse2"])
def test_subnormals_are_flushed_inside_the_guard_only(target, tmp_path):
    rig = Rig(target)
    rig.include("float_mode.h")
    values = rig.array(np.full(3, 1e-30, "f4"))
    shrink = [c.Assign(values[place], c.Name("1e-10f"), "*=") for place in range(3)]
    rig.body += [shrink[0], flushing([shrink[1]]), shrink[2]]
    before, inside, after = rig.run(tmp_path)[values]
    assert before == after > 0 and inside == 0
