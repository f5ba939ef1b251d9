"""From the bytes of an ONNX file to a `Model`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import onnx
from google.protobuf.message import DecodeError, Message
from xdsl.ir import SSAValue

from lus.arrays import Array
from lus.diagnostics import Code, Error, error
from lusc.arrays.dtypes import element_for
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.labels import label_for
from lusc.importers.model import Declared, Model, PortScale, Request
from lusc.importers.onnx.external_data import data_files
from lusc.importers.onnx.graph import Converter
from lusc.importers.onnx.port_scales import stated_scales
from lusc.importers.onnx.protos import Stored, array_of, dtype_for
from lusc.importers.onnx.registry import Unsized
from lusc.importers.onnx.schemas import NEWEST_OPSET
from lusc.importers.onnx.scopes import standard_opset
from lusc.importers.pinning import pin_inputs
from lusc.importers.problems import Problems


def read(request: Request) -> Model:
    model = _parse(request.data)
    graph = model.graph
    opset = standard_opset(model) or NEWEST_OPSET
    converter = Converter(model, request.storage)
    emitter = converter.emitter
    problems = converter.problems
    files = data_files(model, request.storage.path) if request.storage.path else []

    if request.trial is not None:
        stated = (a.ints for node in graph.node for a in node.attribute if a.name == "strides")
        request.trial.strides = [stride for strides in stated for stride in strides]
    _take_defaults(graph, request.fixed)
    defaults: dict[str, Array] = {}
    for name, proto in _take_defaults(graph, request.state).items():
        with problems.trying(f"the default of `{name}`"):
            defaults[name] = array_of(proto, request.storage)
    declared = _declared_inputs(graph, problems)
    try:
        problems.require_none()
        shapes, fixed = pin_inputs(declared, request, defaults)
    except Error as unpinned:
        found = dict.fromkeys([*unpinned.diagnostics, *converter.survey(graph, opset)])
        raise Error(found) from None
    inputs = {name: constant(value, name=label_for(name)) for name, value in fixed.items()}
    for port in declared:
        if port.name not in fixed:
            with problems.trying(f"the input `{port.name}`"):
                inputs[port.name] = emitter.input(port.name, shapes[port.name], port.dtype)
    problems.require_none()

    names = [port.name for port in graph.output]
    with _doubting_shapes(request):
        results = dict(zip(names, converter.convert(graph, opset, inputs), strict=True))
    outputs = _outputs(results, converter)
    problems.require_none()
    ports = inputs | results
    unsigned = [name for name, x in ports.items() if x.kind == "u"]
    quantized: dict[str, PortScale] = {}
    with problems.trying("the scale of a port"):
        integers = [name for name, x in ports.items() if x.kind in "iu"]
        for name, stated in stated_scales(graph, integers, fixed, request.storage).items():
            if scale := stated.port_scale(ports[name].dtype):
                quantized[name] = scale
            elif name in inputs and (zeros := stated.zeros(ports[name].shape)) is not None:
                defaults.setdefault(name, zeros)
    problems.require_none()
    return Model(
        emitter.inputs,
        outputs,
        emitter.block,
        fixed=fixed,
        unsigned=unsigned,
        quantized=quantized,
        defaults=defaults,
        files=files,
        is_random=converter.generator.is_used,
    )


def _declared_inputs(graph: onnx.GraphProto, problems: Problems) -> list[Declared]:
    # Old exporters list every weight among the inputs.
    weights = {t.name for t in (*graph.initializer, *(s.values for s in graph.sparse_initializer))}
    declared: list[Declared] = []
    for port in graph.input:
        if port.name not in weights:
            with problems.trying(f"the input `{port.name}`"):
                declared.append(_declared(port))
    return declared


def _outputs(results: Mapping[str, object], converter: Converter) -> list[tuple[str, SSAValue]]:
    outputs = []
    for name, result in results.items():
        with converter.problems.trying(f"the output `{name}`"):
            if isinstance(result, Unsized):
                result.refuse()
            if not isinstance(result, Tensor):
                raise Unsupported("only tensors can be ports")
            outputs.append((name, converter.emitter.output(result)))
    return outputs


def _take_defaults(graph: onnx.GraphProto, named: Iterable[str]) -> dict[str, Stored]:
    """Frees the inputs that an option names. Any other that has a default is that constant."""
    freed = {port.name for port in graph.input if {port.name, label_for(port.name)} & {*named}}
    defaults: dict[str, Stored] = {}
    for stored in (graph.initializer, graph.sparse_initializer):
        for position, proto in reversed(list(enumerate(stored))):
            name = proto.values.name if isinstance(proto, onnx.SparseTensorProto) else proto.name
            if name in freed:
                defaults[name] = stored.pop(position)
    return defaults


@contextmanager
def _doubting_shapes(request: Request) -> Iterator[None]:
    """Sizes that do not fit together are more often the user's guess than the model's fault."""
    try:
        yield
    except Error as problem:
        help = "check the sizes given with --shape" if request.shapes else None
        raise Error(
            replace(d, help=d.help or help) if d.code is Code.INPUT else d
            for d in problem.diagnostics
        ) from None


def _parse(data: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise error(Code.INPUT, "this is no ONNX model, or it is cut short") from None
    if not model.graph.output:
        raise error(Code.INPUT, "this is no ONNX model, or its graph has no outputs")
    if not model.opset_import:
        raise error(Code.INPUT, "the model does not state its opset; it may be cut short")
    if not _is_text(model):
        raise error(Code.INPUT, "the model is damaged: a name in it is not UTF-8")
    return model


def _is_text(message: Message) -> bool:
    """Tells whether every string is UTF-8. Protobuf hands out any other as bytes."""
    for field in message.DESCRIPTOR.fields:
        if field.type == field.TYPE_STRING and field.name != "doc_string":
            value = getattr(message, field.name)
            if isinstance(value, bytes) or any(isinstance(item, bytes) for item in value):
                return False
        elif field.type == field.TYPE_MESSAGE:
            value = getattr(message, field.name)
            is_single = isinstance(value, Message)
            inner = ([value] if message.HasField(field.name) else []) if is_single else value
            if not all(map(_is_text, inner)):
                return False
    return True


def _declared(port: onnx.ValueInfoProto) -> Declared:
    if not port.type.HasField("tensor_type"):
        raise Unsupported("only tensors can be ports")
    type = port.type.tensor_type
    element_for(dtype := dtype_for(type.elem_type))
    dimensions = [_dimension(dimension) for dimension in type.shape.dim]
    return Declared(port.name, dtype, dimensions if type.HasField("shape") else None)


def _dimension(dimension: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if dimension.HasField("dim_value") and dimension.dim_value >= 0:
        return dimension.dim_value
    # Some exporters call every open dimension the same.
    return None if dimension.dim_param in ("", "?", "None", "-1") else dimension.dim_param
