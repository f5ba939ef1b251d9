"""Takes the axes of size 1 out of products, so that each has one form whoever wrote it."""

from dataclasses import dataclass
from string import ascii_letters

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base.types import element_of, is_tensor, shape_of, tensor
from lus.composites import Use, read_einsum, to_attributes
from lus.ops import CompositeOp, WindowOp
from lusc.transforms.matching import long_sizes
from lusc.transforms.rewriting import Replacement, RewritePass, is_builtin


@dataclass(frozen=True)
class DropUnitAxes(RewritePass):
    """Reshapes the operands of a dot so that it has no axis of size 1."""

    name = "lus-drop-unit-axes"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _SqueezeDot()


class _SqueezeDot(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        sizes = [size for type in op.operand_types for size in shape_of(type)]
        if not is_builtin(op, "dot") or 1 not in sizes or 0 in sizes:
            return
        # A block of cycles slides over a window's history only if it reads the window itself.
        if any(isinstance(x.owner, WindowOp) and 1 in shape_of(x.type) for x in op.operands):
            return
        einsum = read_einsum(Use("dot", op.operand_types, op.options.data))
        if einsum.loop_count > len(ascii_letters):
            return

        values = (*op.operands, *op.results)
        terms = [_term(loops, value) for loops, value in zip(einsum.maps, values, strict=True)]
        options = {**op.options.data, **to_attributes(spec="{},{}->{}".format(*terms))}
        replacement = Replacement(op)
        b = replacement.builder
        operands = [b.reshape(x, long_sizes(x)) for x in op.operands]
        [old] = op.results
        type = tensor(long_sizes(old), element_of(old.type)) if is_tensor(old.type) else old.type
        dot = CompositeOp("dot", operands, [type], options)
        dot.location = op.location
        b.place(dot)
        [new] = dot.results
        replacement.commit(
            rewriter, [new if type == old.type else b.reshape(new, shape_of(old.type))]
        )


def _term(loops: tuple[int, ...], value: SSAValue) -> str:
    """Spells the axes of a value that are to stay, with a letter for each loop."""
    axes = zip(loops, shape_of(value.type), strict=True)
    return "".join(ascii_letters[loop] for loop, size in axes if size != 1)
