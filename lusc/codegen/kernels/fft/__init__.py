"""`rfft` and `irfft` of any length, in O(n log n).

`real` turns the problem into a complex transform, which `transform` computes in passes of the
straight-line `butterflies`. All are written through `writer`, at the target's vector width.
`in_place` takes most lengths where there are no vectors, and needs no scratch. `fixed` is apart
from them, and transforms 16-bit integers.
"""

from dataclasses import replace
from functools import partial

from lusc.codegen import c
from lusc.codegen.ir.ops import Fft
from lusc.codegen.ir.values import I16, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.fft import fixed, in_place
from lusc.codegen.kernels.fft.real import RealTransform, scratch_size
from lusc.codegen.targets import Target


def kernel(op: Fft, target: Target) -> Kernel:
    """Makes the kernel for a transform of rows that have two elements or more."""
    if target.has_helium:  # Its lanes would flush subnormals.
        target = replace(target, vector_bytes=0)
    dtype = op.result.dtype
    if dtype != I16 and not target.vector_bytes and in_place.can_take(op.length):
        return Kernel(name="fft", write=partial(_write, op, target, None))
    size = op.length if dtype == I16 else scratch_size(op.length, target.lanes(dtype.itemsize))
    scratch = Value(dtype, size)
    return Kernel(name="fft", scratch=(scratch,), write=partial(_write, op, target, scratch))


def _write(op: Fft, target: Target, scratch: Value | None, site: KernelSite) -> list[c.Statement]:
    """Defines the function for one row, and calls it on each."""
    dtype = op.result.dtype
    scalar = c.storage_type(dtype)
    parameters = [
        c.Declare(f"const {scalar} *", "source"),
        c.Declare(f"{scalar} *", "destination"),
    ]
    parameters += [c.Declare(f"{scalar} *", "scratch")] if scratch else []
    if scratch is None:
        compact = in_place.InPlaceTransform(op.length, dtype, site.unit)
        write = compact.inverse if op.inverse else compact.forward
    elif dtype == I16:
        write = partial(fixed.forward, site.unit, op.length)
    else:
        site.unit.include("vector.h" if target.vector_bytes else "base.h")
        transform = RealTransform(op.length, dtype, target.lanes(dtype.itemsize), site.unit)
        write = transform.inverse if op.inverse else transform.forward
    body = write(*(c.Name(parameter.name) for parameter in parameters))
    function = site.unit.function(
        "irfft" if op.inverse else "rfft", parameters, body, is_apart=dtype == I16
    )
    row = c.Name("row")
    call = c.call(
        function,
        site.address(op.source) + row * (op.source.size // op.rows),
        site.address(View.of(op.result, (op.result.size,))) + row * (op.result.size // op.rows),
        *([site.address(View.of(scratch, (scratch.size,)))] if scratch else []),
    )
    return [c.For("row", 0, op.rows, [c.Do(call)])]
