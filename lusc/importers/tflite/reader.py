"""From the bytes of a `.tflite` file to a `Model`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import isfinite

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriteWalker

from lus.diagnostics import Code, Error
from lus.ops import YieldOp
from lusc.arrays.dtypes import Shape, require_room
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import constant
from lusc.importers.labels import flag, label_for
from lusc.importers.model import Declared, Model, PortScale, Request
from lusc.importers.pinning import pin_inputs, shape_text
from lusc.importers.tflite.dilations import with_dilations
from lusc.importers.tflite.early_ends import without_early_ends
from lusc.importers.tflite.flatbuffer import parse
from lusc.importers.tflite.graph import Translation
from lusc.importers.tflite.records import TensorRecord
from lusc.transforms.rewriting import KnownValues
from lusc.transforms.windows import WindowOfDelay


def read(request: Request) -> Model:
    graphs = without_early_ends(parse(request.data))
    main = graphs[0]
    translation = Translation([with_dilations(graph) for graph in graphs])
    emitter = translation.emitter
    problems = translation.problems
    inputs = list(zip(main.input_names, main.inputs, strict=True))
    outputs = list(zip(main.output_names, main.outputs, strict=True))

    quantized: dict[str, PortScale] = {}
    for name, record in (*inputs, *outputs):
        with problems.trying(f"the port `{name}`"):
            _require_port(record)
            if record.is_quantized and record.scales.size == 1 and _is_scale(record.scales[0]):
                quantized[name] = PortScale(record.scale, record.zero_point)
    try:
        problems.require_none()
        # An open size is the one that the file gives as an example, unless the user gives another.
        examples = {name: np.broadcast_to(0, record.shape) for name, record in inputs}
        shapes, fixed = pin_inputs([_declared(*port) for port in inputs], request, examples)
    except Error as unpinned:
        translation.survey()
        raise Error(dict.fromkeys([*unpinned.diagnostics, *problems])) from None

    values = [
        constant(fixed[name], name=label_for(name))
        if name in fixed
        else emitter.input(name, shapes[name], record.dtype)
        for name, record in inputs
    ]
    with _doubting_shapes(inputs, shapes):
        results = translation.run(values)
    given = [emitter.output(x) for x in results]
    with problems.trying("the model"):
        translation.variables.close()
        given = _with_windows(emitter.block, given)
    problems.require_none()
    ports = list(zip(main.output_names, given, strict=True))
    unsigned = [name for name, record in (*inputs, *outputs) if record.dtype.kind == "u"]
    return Model(
        emitter.inputs, ports, emitter.block, fixed=fixed, unsigned=unsigned, quantized=quantized
    )


def _with_windows(block: Block, outputs: Sequence[SSAValue]) -> list[SSAValue]:
    """Runs `lus-find-windows` on the variables, and gives the outputs as they then are.

    It runs here and not on the node, so that state which the user pairs keeps its shape.
    """
    end = YieldOp(*outputs)  # So that outputs count as uses, and are replaced as those are.
    block.add_op(end)
    region = Region(block)
    pattern = WindowOfDelay(KnownValues(ModuleOp([])))
    PatternRewriteWalker(pattern, apply_recursively=False).rewrite_region(region)
    region.detach_block(block)
    outputs = list(end.operands)
    block.erase_op(end)
    return outputs


@contextmanager
def _doubting_shapes(
    inputs: Sequence[tuple[str, TensorRecord]], shapes: Mapping[str, Shape]
) -> Iterator[None]:
    """Points to the open sizes if shapes do not fit, since the file's example is most often 1."""
    try:
        yield
    except Error as problem:
        flags = [
            flag("--shape", name, shape_text(shapes[name])) for name, x in inputs if x.open_axes
        ]
        help = f"check the open sizes, which are as with {' '.join(flags)}" if flags else None
        raise Error(
            replace(d, help=d.help or help) if d.code is Code.INPUT else d
            for d in problem.diagnostics
        ) from None


def _require_port(record: TensorRecord) -> None:
    if record.type in ("resource", "int4"):
        raise Unsupported(f"a port cannot be of {record.type}")
    require_room([max(size, 1) for size in record.shape], record.dtype)


def _is_scale(number: float) -> bool:
    return isfinite(number) and number > 0


def _declared(name: str, record: TensorRecord) -> Declared:
    sizes = [None if axis in record.open_axes else size for axis, size in enumerate(record.shape)]
    return Declared(name, record.dtype, sizes)
