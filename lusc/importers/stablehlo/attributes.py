"""jaxlib's types, attributes and locations as plain data."""

import re
from math import prod
from typing import Any

import ml_dtypes
import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from lus.diagnostics import Span
from lusc.importers.stablehlo.source import DYNAMIC, Text, Type

_ENUMS: tuple[Any, ...] = (
    stablehlo.ComparisonDirectionAttr,
    stablehlo.ComparisonTypeAttr,
    stablehlo.FftTypeAttr,
    stablehlo.TransposeAttr,
)
_RECORDS: tuple[Any, ...] = (
    stablehlo.ConvDimensionNumbers,
    stablehlo.DotAlgorithm,
    stablehlo.DotDimensionNumbers,
    stablehlo.GatherDimensionNumbers,
    stablehlo.ScatterDimensionNumbers,
    stablehlo.ResultAccuracyAttr,
)
_HEX = 'dense<"0x'
_SIMPLE = (ir.BoolAttr, ir.IntegerAttr, ir.FloatAttr, ir.StringAttr, ir.FlatSymbolRefAttr)


def leaves_of(type: ir.Type) -> list[Type]:
    """The tensors in a type. A token has none: it only orders ops that we refuse."""
    if isinstance(type, ir.TupleType):
        return [leaf for n in range(type.num_types) for leaf in leaves_of(type.get_type(n))]
    if isinstance(type, ir.RankedTensorType):
        element = str(type.element_type).removeprefix("s")
        return [Type(element, tuple(max(size, DYNAMIC) for size in type.shape))]
    return [] if stablehlo.TokenType.isinstance(type) else [Type(str(type))]


def is_constant(op: ir.Operation) -> bool:
    """torch-mlir, and folding, leave tensors as `arith.constant` among the StableHLO."""
    is_named = op.name in ("stablehlo.constant", "arith.constant")
    return is_named and isinstance(op.result.type, ir.RankedTensorType)


def attributes_of(op: ir.Operation) -> dict[str, Any]:
    if is_constant(op):
        return {"value": _constant(op)}
    found = {}
    for name in op.attributes:
        try:
            found[name] = _plain(op.attributes[name])
        except TypeError:
            continue  # jaxlib cannot hand over complex elements; only constants need them
    return found


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, _SIMPLE):
        return attribute.value
    if isinstance(attribute, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.DenseIntElementsAttr):
        return np.asarray(attribute).tolist()
    for enum in _ENUMS:
        if enum.isinstance(attribute):
            return enum(attribute).value
    for record in _RECORDS:
        if record.isinstance(attribute):
            names = [name for name, member in vars(record).items() if isinstance(member, property)]
            fields = {name: getattr(record(attribute), name) for name in names}
            return {name: str(v) if isinstance(v, ir.Type) else v for name, v in fields.items()}
    return Text(str(attribute))


def _constant(op: ir.Operation) -> np.ndarray[Any, Any] | Text:
    """An array, 0-d for a splat; or text, for the elements that jaxlib has no buffer of."""
    try:
        attribute: Any = op.attributes["value"]
        array = np.asarray(memoryview(attribute))
    except (TypeError, ValueError, BufferError):
        text = _constant_text(op)
        return _brain_floats(op, text) if text.text.startswith(_HEX) else text
    return np.array(array.flat[0]) if array.size and attribute.is_splat else array


def _brain_floats(op: ir.Operation, text: Text) -> np.ndarray[Any, Any] | Text:
    """Reads weights of `bf16` at once, since their text is twice their size."""
    [type] = leaves_of(op.result.type)
    data = bytes.fromhex(text.text[len(_HEX) : -2]) if type.element == "bf16" else b""
    if len(data) != 2 * prod(type.shape):
        return text
    return np.frombuffer(data, ml_dtypes.bfloat16).reshape(type.shape)


def _constant_text(op: ir.Operation) -> Text:
    # An op without a parent is printed with the resources that it refers to.
    text = str(op.clone(ip=False).operation.get_asm(print_generic_op_form=True))
    # A resource starts with its alignment, in four bytes.
    if "dense_resource<" in text and (blob := re.search(r': "0x\w{8}(\w*)"', text)):
        return Text(f'dense<"0x{blob[1]}">')
    literal = re.search(r"value = (\w+<[^>]*>)", text)
    return Text(literal[1] if literal else "")


def span_of(location: Any, file: str) -> Span | None:
    """The innermost place in a source file. `file` names the text that was parsed."""
    location = ir.Location.from_attr(location.attr)
    if isinstance(location, ir.FileLineColLoc):
        name = file if location.filename == "-" else location.filename
        # Python counts columns from 0.
        return Span(name, location.start_line, location.start_col + name.endswith(".py"))
    if isinstance(location, ir.NameLoc):
        inner = [location.child_loc]
    elif isinstance(location, ir.CallSiteLoc):
        inner = [location.callee, location.caller]
    else:
        inner = location.locations if isinstance(location, ir.FusedLoc) else []
    return next(filter(None, (span_of(part, file) for part in inner)), None)
