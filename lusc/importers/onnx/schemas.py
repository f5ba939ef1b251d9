"""What ONNX itself says of an op: its attributes, its types, and for some its definition."""

from collections.abc import Sequence
from typing import Any, cast

import onnx
from onnx import defs, helper

from lusc.arrays.arithmetic import astype
from lusc.arrays.dtypes import INT64, DType, is_half
from lusc.arrays.refusals import Malformed, Unsupported, require
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.protos import code_for
from lusc.importers.onnx.registry import Unsized, Value

NEWEST_OPSET = 29
"""An op may change its meaning in any opset, so one that is newer than its rule is refused."""

_OLDEST_OPSET = {"PRelu": 7, "Dropout": 7, "BatchNormalization": 7, "Upsample": 9, "Scan": 9}
"""Before that these meant something else. Other old forms show in attributes that are refused."""

_EARLY = {"LayerNormalization": 17}
"""ONNX Runtime's optimizer writes these into models whose opset does not have them yet."""

_Option = defs.OpSchema.FormalParameterOption


def schema_for(op: str, opset: int) -> defs.OpSchema:
    opset = max(opset, _EARLY.get(op, 0))
    if not defs.has(op, opset):
        raise Malformed(f"opset {opset} has no such op")
    schema = defs.get_schema(op, opset)
    if schema.since_version > NEWEST_OPSET or opset > defs.onnx_opset_version():
        newest = min(NEWEST_OPSET, defs.onnx_opset_version())
        raise Unsupported(f"opset {opset} is not supported", f"export the model at opset {newest}")
    if opset < _OLDEST_OPSET.get(op, 1):
        help = "export the model again, or pass it through onnx.version_converter"
        raise Unsupported(f"it is supported from opset {_OLDEST_OPSET[op]}", help)
    return schema


def check_attributes(schema: defs.OpSchema, attributes: Sequence[onnx.AttributeProto]) -> None:
    declared = schema.attributes
    given = {attribute.name: attribute for attribute in attributes}
    for name, attribute in given.items():
        if name not in declared:
            raise Unsupported(f"its attribute `{name}` is not supported at this opset")
        require(
            attribute.type == cast(Any, declared[name].type).value, f"`{name}` has the wrong type"
        )
    for name, wanted in declared.items():
        require(name in given or not wanted.required, f"it lacks the attribute `{name}`")


def with_wide_indices(schema: defs.OpSchema, inputs: Sequence[Any]) -> list[Any]:
    """Exporters write int32 where ONNX allows only int64, as PyTorch does for `istft`."""

    def widened(position: int, x: Any) -> Any:
        is_int32 = isinstance(x, Tensor) and x.dtype.name == "int32" and position < schema.max_input
        is_narrow = is_int32 and set(_formal(schema, position).types) == {"tensor(int64)"}
        return astype(x, INT64) if is_narrow else x

    return [widened(position, x) for position, x in enumerate(inputs)]


def half_outputs(schema: defs.OpSchema, inputs: Sequence[Any]) -> list[DType | None]:
    """Gives each output's type, if that is a 16-bit float.

    One whose type no input shares has the first input's.
    """
    bound = {_formal(schema, n).type_str: x.dtype for n, x in enumerate(inputs) if x}
    types = (bound.get(formal.type_str, inputs[0].dtype) for formal in schema.outputs)
    return [dtype if is_half(dtype) else None for dtype in types]


def _formal(schema: defs.OpSchema, position: int) -> defs.OpSchema.FormalParameter:
    return schema.inputs[min(position, len(schema.inputs) - 1)]


def check_inputs(schema: defs.OpSchema, inputs: Sequence[Value | None]) -> None:
    fits = schema.min_input <= len(inputs) <= schema.max_input
    require(fits, f"it cannot take {len(inputs)} inputs")
    bound: dict[str, str] = {}
    for position, value in enumerate(inputs):
        formal = _formal(schema, position)
        if value is None:
            require(formal.option == _Option.Optional, f"it lacks the input `{formal.name}`")
        elif isinstance(value, Tensor):
            element = onnx.TensorProto.DataType.Name(code_for(value.dtype)).lower()
            is_allowed = f"tensor({element})" in formal.types
            require(is_allowed, f"its input `{formal.name}` cannot be a tensor of {element}")
            first = bound.setdefault(formal.type_str, element) if formal.is_homogeneous else element
            require(first == element, f"its inputs mix the types {first} and {element}")
        elif isinstance(value, Unsized):
            if schema.name != "Shape":
                value.refuse()
        else:
            is_allowed = any(type.startswith("seq(") for type in formal.types)
            require(is_allowed, f"its input `{formal.name}` cannot be a sequence")


def definition(
    schema: defs.OpSchema, opset: int, node: onnx.NodeProto, inputs: Sequence[Tensor | None]
) -> onnx.FunctionProto:
    """Returns the op in terms of simpler ones, with its defaults."""
    native = cast(Any, schema)  # The stubs lack these methods.
    if native.has_context_dependent_function:
        versions = native.context_dependent_function_opset_versions
        types = [
            helper.make_tensor_type_proto(code_for(x.dtype), x.shape) if x else onnx.TypeProto()
            for x in inputs
        ]
        data = native.get_context_dependent_function_with_opset_version(
            _nearest(versions, opset),
            node.SerializeToString(),
            [t.SerializeToString() for t in types],
        )
    else:
        data = native.get_function_with_opset_version(
            _nearest(native.function_opset_versions, opset)
        )
    function = onnx.FunctionProto.FromString(data)
    if not function.node:
        raise Unsupported("ONNX gives no definition for these attributes and inputs")
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.name)
    return function


def _nearest(versions: Sequence[int], opset: int) -> int:
    return max((version for version in versions if version <= opset), default=min(versions))
