"""Makes the padding that a model spells out ahead of a `conv` of integers the `conv`'s own."""

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from lus.upstream.slices import padding_of
from lusc.arrays.tensor import Tensor
from lusc.transforms.convolutions.form import ConvForm, ConvPattern, has_numbers
from lusc.transforms.rewriting import KnownValues, RewritePass


@dataclass(frozen=True)
class AbsorbPads(RewritePass):
    """Has a conv of integers do the padding of a tensor.pad that fills with its zero point."""

    name = "lus-absorb-pads"
    trigger = "conv"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AbsorbPad(KnownValues(module))


class _AbsorbPad(ConvPattern):
    def rewritten(self, conv: ConvForm) -> Tensor | None:
        pad = conv.x.stored and conv.x.stored.owner
        if not isinstance(pad, Operation) or pad.name != "tensor.pad" or len(pad.operands) != 1:
            return None
        if conv.x.kind != "i" or not has_numbers(pad.operands[0]) or not self._fits(pad, conv):
            return None
        axes = dict(conv.axes)
        for label, before, after in zip(conv.layout, *padding_of(pad), strict=True):
            assert isinstance(before, int) and isinstance(after, int)
            if not before and not after:
                continue
            axis = axes.get(label)
            if axis is None or axis.input_dilation > 1 or min(before, after) < 0:
                return None
            padding = axis.padding[0] + before, axis.padding[1] + after
            axes[label] = axis._replace(size=axis.size - before - after, padding=padding)
        assert conv.x.emitter is not None
        return replace(conv, x=conv.x.emitter.wrap(pad.operands[0]), axes=axes).build()

    def _fits(self, pad: Operation, conv: ConvForm) -> bool:
        """Tells whether the pad fills with what the conv would."""
        end = pad.regions[0].block.last_op
        fill = end and self.known.array_of(end.operands[0])
        return fill is not None and bool(fill == conv.padding_value == conv.zero_points[0])
