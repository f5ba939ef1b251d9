"""The numbers and text inside ONNX's protobuf messages."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from lus.arrays import Array
from lusc.arrays.dtypes import DType, require_room
from lusc.arrays.refusals import Malformed
from lusc.importers.model import Storage
from lusc.importers.onnx.external_data import from_raw_data, read_external
from lusc.importers.onnx.weight_store import HELD

Stored = onnx.TensorProto | onnx.SparseTensorProto


def dtype_for(code: int) -> DType:
    try:
        return np.dtype(helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise Malformed(f"{code} is no element type") from None


def code_for(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def array_of(proto: Stored, storage: Storage) -> Array:
    """Reads a tensor."""
    if isinstance(proto, onnx.SparseTensorProto):
        values = array_of(proto.values, storage)
        places = array_of(proto.indices, storage)
        require_room(proto.dims, values.dtype)
        dense = np.zeros(prod(proto.dims), values.dtype)
        dense[places if places.ndim == 1 else np.ravel_multi_index(places.T, proto.dims)] = values
        return dense.reshape(proto.dims)
    require_room(proto.dims, dtype_for(proto.data_type))
    entries = {entry.key: entry.value for entry in proto.external_data}
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        key = proto.SerializeToString()
        if key not in storage.read:
            storage.read[key] = read_external(proto, storage.path)
        return storage.read[key]
    if HELD in entries:
        return from_raw_data(proto, storage.held[int(entries[HELD])])
    return numpy_helper.to_array(proto)


def attribute_value(attribute: AttributeProto, storage: Storage) -> Any:
    """Reads an attribute. Text is decoded, and tensors are arrays. Graphs stay as they are."""
    value = helper.get_attribute_value(attribute)
    match attribute.type:
        case AttributeProto.STRING:
            return value.decode(errors="replace")
        case AttributeProto.STRINGS:
            return [item.decode(errors="replace") for item in value]
        case AttributeProto.TENSOR | AttributeProto.SPARSE_TENSOR:
            return array_of(value, storage)
        case _:
            return value


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def names_read(node: onnx.NodeProto) -> Iterator[str]:
    """Yields a node's inputs, and what its graphs capture."""
    yield from node.input
    for graph in subgraphs(node):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        read = [name for inner in graph.node for name in names_read(inner)]
        read += (output.name for output in graph.output)
        yield from (name for name in read if name not in own)


def domain_of(entry: Any) -> str:
    return "" if entry.domain == "ai.onnx" else entry.domain
