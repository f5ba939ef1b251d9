"""One LSTM layer, imported from ONNX and written by hand."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from onnx import TensorProto, helper, numpy_helper

import lusc
from benchmarks.speed.peers import Signal, Stepper, reading, session
from benchmarks.speed.racing import Peer, Row, Setting, race
from lusc.codegen import targets
from lusc.models.formats import import_model
from lusc.program import Program

INPUTS = 40
STEPS = 1024
NARROW_STEPS = 8192
"""Enough for the cost of one call not to show on either side."""

_BY_HAND = """
!x = tensor<{inputs}xf32>
!h = tensor<{units}xf32>
!z = tensor<{gates}xf32>
!w = tensor<{gates}x{inputs}xf32>
!r = tensor<{gates}x{units}xf32>

lus.node @main(%x: !x) -> (%y: !h) {{
  %w = lus.weights "lstm.npz" "w" : !w
  %r = lus.weights "lstm.npz" "r" : !r
  %bias = lus.weights "lstm.npz" "bias" : !z
  %zeros = arith.constant dense<0.0> : !h
  %last_h = lus.fby %zeros %h : !h
  %last_c = lus.fby %zeros %c : !h
  %wx = lus.composite "dot"(%w, %x) {{spec = "gk,k->g"}} : (!w, !x) -> !z
  %rh = lus.composite "dot"(%r, %last_h) {{spec = "gk,k->g"}} : (!r, !h) -> !z
  %biased = arith.addf %wx, %bias : !z
  %z = arith.addf %biased, %rh : !z
  %zi = tensor.extract_slice %z[{starts[0]}] [{units}] [1] : !z to !h
  %zo = tensor.extract_slice %z[{starts[1]}] [{units}] [1] : !z to !h
  %zf = tensor.extract_slice %z[{starts[2]}] [{units}] [1] : !z to !h
  %zg = tensor.extract_slice %z[{starts[3]}] [{units}] [1] : !z to !h
  %i = lus.composite "sigmoid"(%zi) : (!h) -> !h
  %o = lus.composite "sigmoid"(%zo) : (!h) -> !h
  %f = lus.composite "sigmoid"(%zf) : (!h) -> !h
  %g = math.tanh %zg : !h
  %kept = arith.mulf %f, %last_c : !h
  %added = arith.mulf %i, %g : !h
  %c = arith.addf %kept, %added : !h
  %squashed = math.tanh %c : !h
  %h = arith.mulf %o, %squashed : !h
  lus.yield(%h : !h)
}}
"""


class Layer(NamedTuple):
    """The gates are in ONNX's order: input, output, forget, cell."""

    w: Signal
    r: Signal
    bias: Signal

    @classmethod
    def random(cls, units: int) -> "Layer":
        random = np.random.default_rng(units)
        shapes = (4 * units, INPUTS), (4 * units, units), (4 * units,)
        return cls(*(random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes))

    @property
    def units(self) -> int:
        return self.r.shape[1]

    @property
    def zero_state(self) -> dict[str, Signal]:
        return {name: np.zeros((1, 1, self.units), np.float32) for name in "hc"}

    def model(self, steps: int) -> bytes:
        biases = np.concatenate([self.bias, np.zeros_like(self.bias)])
        weights = {"w": self.w, "r": self.r, "b": biases}
        state = (1, 1, self.units)
        inputs = {"x": (steps, 1, INPUTS), "h": state, "c": state}
        outputs = {"y": (steps, *state), "new_h": state, "new_c": state}
        node = helper.make_node(
            "LSTM", ["x", *weights, "", "h", "c"], [*outputs], hidden_size=self.units
        )
        ports = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, side[name]) for name in side]
            for side in (inputs, outputs)
        )
        constants = [numpy_helper.from_array(array[None], name) for name, array in weights.items()]
        graph = helper.make_graph([node], "lstm", *ports, initializer=constants)
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def imported(self) -> Program:
        return import_model(self.model(1), state={"h": "new_h", "c": "new_c"}).load()

    def by_hand(self, setting: Setting) -> Program:
        np.savez(setting.folder / "lstm.npz", w=self.w, r=self.r, bias=self.bias)
        gates = 4 * self.units
        starts = range(0, gates, self.units)
        text = _BY_HAND.format(inputs=INPUTS, units=self.units, gates=gates, starts=starts)
        return lusc.loads(text, folder=setting.folder)

    def scanned(self) -> Callable[[Signal], Any]:
        """In JAX, with the inputs of all steps multiplied at once."""

        def step(state: Any, projected: Any) -> Any:
            i, o, f, g = jax.numpy.split(projected + state[0] @ self.r.T, 4)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jax.nn.tanh(g)
            h = jax.nn.sigmoid(o) * jax.nn.tanh(c)
            return (h, c), h

        zeros = np.zeros(self.units, np.float32)
        return jax.jit(lambda x: jax.lax.scan(step, (zeros, zeros), x @ self.w.T + self.bias)[1])


def wide(setting: Setting) -> list[Row]:
    return _over_a_sequence(setting, Layer.random(128), STEPS, 1.3 if _has_avx512() else 1.2)


def narrow(setting: Setting) -> list[Row]:
    return _over_a_sequence(setting, Layer.random(4), NARROW_STEPS, 4 if _has_avx512() else 3.5)


def from_python(setting: Setting) -> list[Row]:
    layer, frames = Layer.random(128), list(_inputs().reshape(STEPS, 1, 1, INPUTS))
    ours, theirs = (
        setting.instantiate(layer.imported()),
        Stepper(layer.model(1), "x", layer.zero_state),
    )
    peer = Peer("ONNX Runtime's call", lambda: [theirs.step(frame) for frame in frames], 3)
    name = f"LSTM {INPUTS}→128, step from Python"
    return race(setting, name, STEPS, lambda: [ours.step({"x": x})["y"] for x in frames], [peer])


def _has_avx512() -> bool:
    return targets.target("avx512") in targets.runnable()


def _inputs(steps: int = STEPS) -> Signal:
    return np.random.default_rng(0).standard_normal((steps, INPUTS), np.float32)


def _over_a_sequence(setting: Setting, layer: Layer, steps: int, goal: float) -> list[Row]:
    x, fused, scanned = _inputs(steps), session(layer.model(steps)), layer.scanned()
    feeds = {"x": x[:, None], **layer.zero_state}
    peers = [
        Peer("ONNX Runtime, whole sequence", lambda: fused.run(["y"], feeds), goal),
        Peer("JAX scan", lambda: np.asarray(scanned(x))),
        reading(setting, sum(array.nbytes for array in layer), steps),
    ]

    def against(spelling: str, program: Program, peers: list[Peer]) -> list[Row]:
        ours = setting.instantiate(program)
        inputs = {"x": x.reshape(steps, *ours.interface.inputs[0].shape)}
        name = f"LSTM {INPUTS}→{layer.units}, {spelling}"
        return race(setting, name, steps, lambda: ours.run(inputs)["y"].values, peers)

    imported = against("imported", layer.imported(), peers)
    return imported + against("by hand", layer.by_hand(setting), peers[:1])
