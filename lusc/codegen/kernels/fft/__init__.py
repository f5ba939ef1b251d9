"""`rfft` and `irfft` of any length, in O(n log n).

`real` turns the problem into a complex transform, which `transform` computes in passes of the
straight-line `butterflies`. All are written through `writer`, at the target's vector width.
"""

from lusc.codegen import c
from lusc.codegen.kernel_api import KernelContext, RealFft
from lusc.codegen.kernels.fft.real import RealTransform

__all__ = ["emit"]


def emit(problem: RealFft, context: KernelContext) -> list[c.Statement] | None:
    if problem.dtype.name not in ("float32", "float64") or problem.length < 2:
        return None
    transform = RealTransform(problem.length, problem.dtype, context)
    scalar = c.storage_type(problem.dtype)
    row = c.Name("row")
    parameters = [
        c.Declare(f"const {scalar} *", "source"),
        c.Declare(f"{scalar} *", "destination"),
        c.Declare(f"{scalar} *", "scratch"),
    ]
    source, destination, scratch = (c.Name(parameter.name) for parameter in parameters)
    write = transform.inverse if problem.inverse else transform.forward
    name = "irfft" if problem.inverse else "rfft"
    function = context.function(name, parameters, write(source, destination, scratch))
    strides = [problem.length, 2 * (problem.length // 2 + 1)]
    source_stride, destination_stride = reversed(strides) if problem.inverse else strides
    call = c.call(
        function,
        problem.source + row * source_stride,
        problem.destination + row * destination_stride,
        context.scratch(problem.dtype, transform.scratch_size),
    )
    return [c.For("row", 0, problem.rows, [c.Do(call)])]
