"""The calls that are not inlined: externals, windows, and composites that have a kernel."""

from collections.abc import Callable

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Operation

from lus import composites
from lus.base import tags
from lus.composites import Use
from lus.diagnostics import Error
from lusc.codegen.externals import Externals, composite_name
from lusc.codegen.functions import body_of
from lusc.codegen.generated import External
from lusc.codegen.ir.ops import ExternalCall, Fft
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, F64, I16, View, is_half
from lusc.codegen.translate import contractions, elementwise, floats, pools, rescaling, windows
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Layout


def special(ctx: Context, op: Operation, callee: Operation, externals: Externals) -> Items | None:
    """The results of a call, or `None` to have it inlined."""
    if body_of(callee) is None:
        return _external(ctx, op, externals.function(callee))
    if tags.WINDOW in callee.attributes:
        window, newest = (ctx.items[value] for value in op.operands)
        layout = Layout.of(op.results[0].type)
        return [windows.advance(ctx.b, window, newest, layout, ctx.target)]
    name = composite_name(callee)
    if name is not None and (kernel := externals.kernel(name, callee, op)):
        return _external(ctx, op, kernel)
    if name in _COMPOSITES and (use := _builtin_use(name, op, callee)):
        return _COMPOSITES[name](ctx, op, use)
    return None


def _builtin_use(name: str, op: Operation, callee: Operation) -> Use | None:
    """Reads a call as a use of a built-in composite. A function tagged by hand may not be one."""
    composite = composites.builtin(name)
    assert composite is not None
    options = callee.attributes.get(tags.COMPOSITE_ATTRIBUTES, DictionaryAttr({}))
    if tags.CUSTOM in callee.attributes or not isinstance(options, DictionaryAttr):
        return None
    try:
        composite.verify(op.operand_types, op.result_types, options.data)
    except Error:
        return None
    return Use(name, op.operand_types, options.data, op.result_types[0])


def _external(ctx: Context, op: Operation, external: External) -> Items:
    b = ctx.b
    layouts = [Layout.of(type) for type in op.result_types]
    operands = [b.contiguous(ctx.view(value)) for value in op.operands]
    results = [layout.new_view(b) for layout in layouts]
    outputs = [result.base for result in results]
    kept = None
    if external.kind in ("reset", "step") and Layout.of(external.parameters[0].type).size:
        # A reset starts from zeros, so that equal states are equal bytes.
        kept = b.whole(operands.pop(0) if external.kind == "step" else layouts[0].placeholder(b))
    b.append(ExternalCall(external, operands, outputs, kept))
    return results


def _sigmoid(ctx: Context, op: Operation, _: Use) -> Items | None:
    dtype = Layout.of(op.results[0].type).dtype
    if dtype != F32 and not is_half(dtype):
        return None
    return elementwise.apply(ctx, op, floats.in_f32(Prim.SIGMOID))


def _fourier(ctx: Context, op: Operation, use: Use) -> Items | None:
    b = ctx.b
    inverse = use.name == "irfft"
    source = Layout.of(op.operands[0].type)
    result = Layout.of(op.results[0].type)
    real = result if inverse else source
    if real.dtype not in (F32, F64) or not real.size or real.shape[-1] == 1:
        return None
    rows = real.size // real.shape[-1]
    length = real.shape[-1]
    operand = b.contiguous(ctx.view(op.operands[0]))
    fresh = b.value(result.dtype, result.size)
    b.append(Fft(inverse, rows, length, operand, fresh))
    return [View.of(fresh, result.shape)]


def _fixed_fourier(ctx: Context, op: Operation, _: Use) -> Items | None:
    """Only Arm's instructions on halves beat the decomposition, which vectors take as it is."""
    source = Layout.of(op.operands[0].type)
    length = source.shape[-1]
    fits = source.dtype == I16 and source.size and length >= 16 and length.bit_count() == 1
    if not (fits and ctx.target.has_dsp):
        return None
    result = Layout.of(op.results[0].type)
    operand = ctx.b.contiguous(ctx.view(op.operands[0]))
    fresh = ctx.b.value(I16, result.size)
    ctx.b.append(Fft(False, source.size // length, length, operand, fresh))
    return [View.of(fresh, result.shape)]


_COMPOSITES: dict[str, Callable[[Context, Operation, Use], Items | None]] = {
    "sigmoid": _sigmoid,
    "conv": contractions.conv,
    "dot": contractions.dot,
    "pool": pools.pool,
    "requantize": rescaling.requantize,
    "rfft": _fourier,
    "irfft": _fourier,
    "fixed_rfft": _fixed_fourier,
}
