"""Runs a Lustre node in blocks, in single steps and in the interpreter."""

import numpy as np

import lusc


def load(text, **constants):
    return lusc.loads(text, name="test.lus", constants=constants)


def takes_blocks(program, node="main"):
    return "lus_blocks" in program.compile(node, target="avx2").source


def run_in_pieces(instance, inputs, cuts=()):
    """All inputs are on `base`, or are pairs of values and flags."""
    cycles = max(len(x[1] if isinstance(x, tuple) else x) for x in inputs.values())
    results = []
    for start, stop in zip([0, *cuts], [*cuts, cycles], strict=True):
        piece = {
            name: x[0][start:stop][x[1][start:stop]] if isinstance(x, tuple) else x[start:stop]
            for name, x in inputs.items()
        }
        results.append(instance.run(piece, cycles=stop - start))
    return {
        name: [np.concatenate([getattr(each[name], part) for each in results]) for part in ("values", "present")]
        for name in results[0]
    }  # fmt: skip


def assert_like_the_interpreter(program, inputs, cuts, node="main"):
    """The inputs are small whole numbers, so that every grouping of a sum is exact."""
    assert takes_blocks(program, node)
    native, reference = (program.instantiate(node, each) for each in ("native", "reference"))
    np.testing.assert_equal(run_in_pieces(native, inputs, cuts), run_in_pieces(reference, inputs))
    return native, reference
