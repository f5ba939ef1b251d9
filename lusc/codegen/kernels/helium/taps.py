"""The sums of a few groups of `depthwise` at one pixel: two loads a tap, and their products."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.ir.values import View
from lusc.codegen.kernels.helium.assembly import REACH, Assembly, OperandPointer
from lusc.codegen.kernels.helium.dense import narrowest_weights
from lusc.codegen.kernels.helium.ending import LANES
from lusc.codegen.kernels.integer.steps import Statements, is_inside, offset
from lusc.codegen.kernels.quantized import QuantizedLayer

_MOST_TAPS = 32
"""Of straight code. Each has a bit in `padded`."""
_PADDED = c.Name("padded")


class TapTurns:
    """A window is taken in `turns`, each of `count` taps that are written out."""

    def __init__(self, layer: QuantizedLayer) -> None:
        self._layer = layer
        self.count = _straight_taps(layer)
        self.turns = layer.size(layer.terms) // self.count
        self.spacing = layer.step(layer.input.view, layer.groups) or 0
        """How far apart the groups lie in the input."""
        self.lift = layer.padding_value if layer.borders else 0
        """What is subtracted from the input at a border, so that the padding adds nothing."""

    def padded(self, edges: Sequence[c.Term]) -> Statements:
        """Sets a bit of `padded` for each tap of a turn that is in the padding."""
        statements: Statements = [c.Declare("uint32_t", _PADDED.text, 0)]
        for border, edge in zip(self._layer.borders, edges, strict=True):
            steps = self._steps(border.position)
            for step in sorted(set(steps)):
                bits = sum(1 << tap for tap, each in enumerate(steps) if each == step)
                is_outside = c.Unary("!", is_inside([(border, edge + step)]))
                statements.append(
                    c.If(is_outside, [c.Assign(_PADDED, c.Name(f"{bits:#x}u"), "|=")])
                )
        return statements

    def _steps(self, view: View) -> list[int]:
        steps = (offset(view, self._layer.terms, tap) for tap in range(self.count))
        return [step for step in steps if isinstance(step, int)]

    def summed(self, pointer: str, names: Sequence[str], groups: int, is_cut: bool) -> c.Statement:
        """Adds the products of a turn's taps to the sums."""
        bits = 16 if groups > LANES else 32
        code = Assembly(temporaries=3)
        x = OperandPointer(pointer, self._layer.input.dtype, walks=not is_cut)
        w = OperandPointer(
            "w", narrowest_weights(self._layer), walks=not is_cut and self.count * groups > REACH
        )
        multiplications = ["vmullb.s16", "vmullt.s16"] if groups > LANES else ["vmul.i32"]
        with code.first_lanes(groups, bits):
            for tap, step in enumerate(self._steps(self._layer.input.view)):
                if self.spacing != 1:
                    code.move(x, step)
                if is_cut:
                    code.approach(x, step)
                    code.approach(w, tap * groups)
                    code.clobbers("cc")
                    code.line(f"tst {code.reads(_PADDED.text)}, #{1 << tap:#x}")
                    code.line("bne 1f")
                if self.spacing == 1:
                    code.load("q0", x, step, bits)
                else:
                    code.gather("q0", x, "offsets")
                if is_cut and self.lift:
                    code.line(f"vsub.i{bits} q0, q0, {code.reads('lift')}")
                code.load("q1", w, tap * groups, bits)
                for name, multiplication in zip(names, multiplications, strict=True):
                    sums = code.changes(name, "w")
                    code.line(f"{multiplication} q2, q0, q1")
                    code.line(f"vadd.i32 {sums}, {sums}, q2")
                if is_cut:
                    code.line("1:")
        code.move(w, self.count * groups)
        if self.turns == 1:
            code.move(x, groups * self.spacing)
        return code.statement()


def _straight_taps(layer: QuantizedLayer) -> int:
    """As many taps as may be written out, such that every turn has them in the same pattern."""
    taps = 1
    for loop in reversed(layer.terms):
        size = layer.op.sizes[loop]
        if taps * size > _MOST_TAPS:
            return taps * max(n for n in range(1, _MOST_TAPS // taps + 1) if size % n == 0)
        taps *= size
    return taps
