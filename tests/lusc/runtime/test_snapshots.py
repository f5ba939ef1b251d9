import json
import pickle
import struct
from hashlib import sha256
from itertools import permutations

import numpy as np
import pytest

import lusc
from lus.text.printer import to_text
from lusc.codegen import targets
from lusc.runtime import snapshots
from tests.lusc.runtime.remembering import CYCLES, EVERY_MEMORY, EXTERNALS

SCALED = """
lus.node @part(%x: f32) -> (%y: f32) {
  %taps = arith.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %rows = lus.window %taps %x : (tensor<2xf32>, f32) -> tensor<2xf32>
  %y = lus.composite "dot"(%rows, %taps) {spec = "k,k->"} : (tensor<2xf32>, tensor<2xf32>) -> f32
  lus.yield(%y : f32)
}
lus.node @main(%x: f32) -> (%y: f32, %c: i1) {
  %c = lus.kperiodic "(01)"
  %gain = arith.constant 3.0 : f32
  %mean = lus.instance @part(%x) : (f32) -> (f32)
  %y = arith.subf %gain, %mean : f32
  lus.yield(%y : f32, %c : i1)
}
"""
SMOOTHER = """
lus.node @pole(%init: f32, %x: f32) -> (%y: f32) {
  %half = arith.constant 0.5 : f32
  %before = lus.fby %init %y : f32
  %kept = arith.mulf %half, %before : f32
  %y = arith.addf %kept, %x : f32
  lus.yield(%y : f32)
}
func.func @negate(%x: f32) -> f32 {
  %y = arith.negf %x : f32
  func.return %y : f32
}
lus.node @main(%x: f32) -> (%y: f32) {
  %init = arith.constant 8.0 : f32
  %smooth = lus.instance @pole(%init, %x) : (f32, f32) -> (f32)
  %y = lus.composite "negate"(%smooth) decomposition @negate : (f32) -> f32
  lus.yield(%y : f32)
}
"""


def interpreted(text, **options):
    return lusc.loads(text).instantiate(backend="reference", **options)


def header_of(snapshot):
    (length,) = struct.unpack_from("<Q", snapshot, 12)
    return json.loads(snapshot[20 : 20 + length])


def test_every_kind_of_memory_moves_between_back_ends_and_targets(monkeypatch):
    steady = interpreted(EVERY_MEMORY, externals=EXTERNALS)
    expected = [steady.step(inputs) for inputs in CYCLES]
    instances = [steady]
    for target in targets.runnable()[0], targets.target("portable"):
        monkeypatch.setattr(targets, "runnable", lambda target=target: [target])
        instances.append(
            lusc.loads(EVERY_MEMORY).instantiate("main", "native", externals=EXTERNALS)
        )
    for first, second in permutations(instances, 2):
        first.reset()
        for cycle, inputs in enumerate(CYCLES):
            second.restore(first.snapshot())
            assert second.cycle == cycle
            np.testing.assert_equal([second.step(x) for x in CYCLES[cycle:]], expected[cycle:])
            first.step(inputs)


def test_state_moves_between_blocks_steps_and_kernels(tmp_path):
    (tmp_path / "negate.c").write_text("float minus(float x) { return -x; }")
    program = lusc.loads(SMOOTHER)
    kernel = {"kernels": {"negate": "minus"}, "link": tmp_path / "negate.c"}
    instances = [
        program.instantiate(backend="reference"),
        *(program.instantiate(backend="native", **how) for how in ({}, {"blocks": False}, kernel)),
    ]
    x = np.random.default_rng(0).standard_normal(600)
    expected = -np.convolve([8, *x], 0.5 ** np.arange(601))[1:601]
    for first, second in permutations(instances, 2):
        for cut in 0, 256, 300:
            first.reset()
            first.run({"x": x[:cut]})
            second.restore(first.snapshot())
            y = second.run({"x": x[cut:]})["y"].values
            np.testing.assert_allclose(y, expected[cut:], atol=1e-5)


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_restore_calls_no_external(backend):
    resets = []
    externals = EXTERNALS | {"peak_reset": resets.append}
    node = lusc.loads(EVERY_MEMORY).instantiate(backend=backend, externals=externals)
    resets.clear()
    node.restore(node.snapshot())
    assert not resets


def test_state_is_named_by_instance_path_and_op():
    node = interpreted(EVERY_MEMORY, externals=EXTERNALS)
    node.step(CYCLES[0])
    state = header_of(node.snapshot())["state"]
    assert list(state)[:7] == [
        "both/a/y",
        "both/b.late/y",
        "both/b",
        "other/a/y",
        "other/b.late/y",
        "other/b",
        "held",
    ]
    assert state["both/a/y"] is None
    assert state["both/b"] == {"dtype": "int8", "shape": [4]}
    assert state["ring"] == {"dtype": "float32", "shape": [200]}


@pytest.mark.parametrize(
    "text",
    [
        SCALED.replace("%rows", "%0").replace("%mean", "%rows"),
        SCALED.replace("lus.instance", "lus.instance inline"),
        SCALED.replace("3.0", "0x40400000").replace("%mean : f32", "%mean fastmath<none> : f32"),
        SCALED + "lus.node @unused(%x: i1) -> (%y: i1) { lus.yield(%x : i1) }",
        to_text(lusc.loads(SCALED).module, generic=True),
    ],
)
def test_a_snapshot_fits_its_program_however_that_is_spelled(text):
    first, second = interpreted(SCALED), interpreted(text)
    first.step({"x": 4})
    second.restore(first.snapshot())
    assert second.step({"x": 8}) == {"y": -1, "c": True}


@pytest.mark.parametrize(
    "change",
    [
        ("3.0", "3.0000002"),
        ("0.25", "0.5"),
        ("subf", "addf"),
        ("%gain, %mean", "%mean, %gain"),
        ("(01)", "(10)"),
        ("f32", "f64"),
        ("(%y: f32, %c", "(%z: f32, %c"),
    ],
)
def test_a_snapshot_of_another_program_is_refused(change):
    with pytest.raises(lusc.Error, match="is not of this @main"):
        interpreted(SCALED.replace(*change)).restore(interpreted(SCALED).snapshot())


def test_a_damaged_snapshot_is_refused_and_changes_nothing():
    node = interpreted(SCALED)
    node.step({"x": 4})
    saved = node.snapshot()
    node.step({"x": 8})
    before = node.snapshot()
    flipped = [saved[:n] + bytes([saved[n] ^ 4]) + saved[n + 1 :] for n in range(len(saved))]
    cut = [saved[:n] for n in range(len(saved))]
    content = saved[:-32]
    miswritten = [
        content[:-1],
        content + b"\0",
        content.replace(b"[2]", b"[3]"),
        content.replace(b'"cycle"', b'"other"'),
        content.replace(b"}}", b"]]"),
        content.replace(struct.pack("<q", 1), struct.pack("<q", 2)),
    ]
    for damaged in [*flipped, *cut, *(each + sha256(each).digest() for each in miswritten), None]:
        with pytest.raises(lusc.Error, match="damaged"):
            node.restore(damaged)
    assert node.snapshot() == before


def test_a_later_format_is_refused(monkeypatch):
    node = interpreted(SCALED)
    with monkeypatch.context() as later:
        later.setattr(snapshots, "FORMAT", 99)
        saved = node.snapshot()
    with pytest.raises(lusc.Error, match="has format 99"):
        node.restore(saved)


def test_a_running_pickle_takes_the_back_end_of_the_machine_that_opens_it(monkeypatch):
    node = lusc.loads(SCALED).instantiate()
    node.step({"x": 4})
    pickled = pickle.dumps(node)
    monkeypatch.setenv("CC", "/no/such/cc")
    with pytest.warns(RuntimeWarning, match="no C compiler"):
        twin = pickle.loads(pickled)
    assert (node.backend, twin.backend) == ("native", "reference")
    assert twin.step({"x": 8}) == {"y": -1, "c": True}
