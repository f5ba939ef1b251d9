"""Networks that learn as they run."""

import jax
import numpy as np

import lusc
from benchmarks.speed.racing import Peer, Row, Setting, race
from samples.learning import learner

CYCLES = 1024
HELD_ROWS = 256

_HOLDING = """
!x = tensor<{rows}xf32>
!w = tensor<{rows}x{rows}xf32>

lus.node @main(%x: !x, %labelled: i1) -> (%y: !x) {{
  %start = arith.constant dense<0.01> : !w
  %w = lus.fby %start %next : !w
  %y = lus.composite "dot"(%w, %x) {{spec = "of,f->o"}} : (!w, !x) -> !x
  %old = lus.when %labelled %w : !w
  %example = lus.when %labelled %x : !x
  %step = lus.composite "dot"(%example, %example) {{spec = "o,f->of"}} : (!x, !x) -> !w
  %new = arith.subf %old, %step : !w
  {holding}
  lus.yield(%y : !x)
}}
"""
_BY_CURRENT = "%next = lus.current %labelled %start %new : !w"
_BY_MERGE = "%same = lus.when not %labelled %w : !w  %next = lus.merge %labelled %new %same : !w"


def with_adam(setting: Setting) -> list[Row]:
    x, label = learner.examples(CYCLES)
    inputs = {"x": x, "label": label, "labelled": np.ones(CYCLES, bool)}
    ours = setting.instantiate(learner.program())
    start = learner.initial_state()
    scan = jax.jit(lambda state, inputs: jax.lax.scan(learner.step, state, inputs)[1]["p"])

    def from_the_start() -> np.ndarray:
        ours.reset()
        return ours.run(inputs)["p"].values

    peer = Peer("JAX scan", lambda: np.asarray(scan(start, inputs)), 2)
    name = f"Adam on {'→'.join(map(str, learner.SIZES))}, every cycle labelled"
    return race(setting, name, CYCLES, from_the_start, [peer])


def held_weights(setting: Setting) -> list[Row]:
    x = np.random.default_rng(0).standard_normal((CYCLES, HELD_ROWS), np.float32)
    inputs = {"x": x, "labelled": np.zeros(CYCLES, bool)}
    ours, theirs = (
        setting.instantiate(lusc.loads(_HOLDING.format(rows=HELD_ROWS, holding=holding)))
        for holding in (_BY_CURRENT, _BY_MERGE)
    )
    peer = Peer("the same by `when not` and `merge`", lambda: theirs.run(inputs)["y"].values, 0.9)
    name = "weights held by `fby` and `current`, idle"
    return race(setting, name, CYCLES, lambda: ours.run(inputs)["y"].values, [peer])
