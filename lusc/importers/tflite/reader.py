"""From the bytes of a `.tflite` file to a `Model`."""

from math import isfinite

import numpy as np

from lus.diagnostics import Error
from lusc.arrays.dtypes import require_room
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import constant
from lusc.importers.model import Declared, Model, PortScale, Request, label_for, pin_inputs
from lusc.importers.tflite.early_ends import without_early_ends
from lusc.importers.tflite.flatbuffer import parse
from lusc.importers.tflite.graph import Translation
from lusc.importers.tflite.records import TensorRecord
from lusc.importers.tflite.windows import make_window


def read(request: Request) -> Model:
    graphs = without_early_ends(parse(request.data))
    main = graphs[0]
    translation = Translation(graphs)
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
    results = translation.run(values)
    ports = [(name, emitter.output(x)) for name, x in zip(main.output_names, results, strict=True)]
    with problems.trying("the model"):
        for delay in translation.variables.close():
            make_window(delay)
    problems.require_none()
    unsigned = [name for name, record in (*inputs, *outputs) if record.dtype.kind == "u"]
    return Model(
        emitter.inputs, ports, emitter.block, fixed=fixed, unsigned=unsigned, quantized=quantized
    )


def _require_port(record: TensorRecord) -> None:
    if record.type in ("resource", "int4"):
        raise Unsupported(f"a port cannot be of {record.type}")
    require_room([max(size, 1) for size in record.shape], record.dtype)


def _is_scale(number: float) -> bool:
    return isfinite(number) and number > 0


def _declared(name: str, record: TensorRecord) -> Declared:
    sizes = [None if axis in record.open_axes else size for axis, size in enumerate(record.shape)]
    return Declared(name, record.dtype, sizes)
