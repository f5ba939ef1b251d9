"""A digest of a node and all that it uses, by which a snapshot knows its program.

It is taken from the ops as they were written, before any pass, and not from printed text. Paths,
the names of values, recorded clocks and `inline` do not count. It is part of the snapshot format:
a change to any digest here needs a new `snapshots.FORMAT`.
"""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue

from lus.analysis.symbols import reachable
from lus.arrays import Array, to_array
from lus.base.names import op_name
from lus.base.types import is_data
from lus.ops import SubclockOp

_WITHOUT_MEANING = ("inline", "sym_visibility", "arg_attrs", "res_attrs")


def fingerprint(module: ModuleOp, node: str) -> str:
    """Digests what a node computes. `module` must have its weights embedded."""
    whole = sha256()
    for definition in reachable(module, node):
        for record in _records(definition):
            whole.update(json.dumps(record, sort_keys=True).encode())
    return whole.hexdigest()


def _records(definition: Operation) -> Iterator[object]:
    """Describes each op of a definition, with each value as the number of its definition."""
    ops = [op for op in definition.walk() if not isinstance(op, SubclockOp)]
    defined = (value for op in ops for value in _defined_by(op))
    numbers = {value: number for number, value in enumerate(defined)}
    for op in ops:
        yield [
            op_name(op),
            [numbers[operand] for operand in op.operands],
            [_spelling(value.type) for value in _defined_by(op)],
            _settings({**op.attributes, **op.properties}),
        ]


def _defined_by(op: Operation) -> list[SSAValue]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(argument for block in blocks for argument in block.args)]


def _settings(attributes: Mapping[str, Attribute]) -> dict[str, object]:
    """Lists an op's settings, without notes such as `lus.on` and the empty flags of a parser."""
    kept = (key for key in attributes if "." not in key and key not in _WITHOUT_MEANING)
    settings = {key: _plain(attributes[key]) for key in kept}
    return {key: value for key, value in settings.items() if not str(value).endswith("<none>")}


def _plain(attribute: Attribute) -> object:
    match attribute:
        case StringAttr():
            return [attribute.data]
        case ArrayAttr():
            return [_plain(item) for item in attribute.data]
        case DictionaryAttr():
            return {key: _plain(item) for key, item in attribute.data.items()}
        case IntegerAttr() | FloatAttr() | DenseIntOrFPElementsAttr() if is_data(attribute.type):
            return [_spelling(attribute.type), _digest_of_numbers(to_array(attribute))]
    return _spelling(attribute)


def _digest_of_numbers(numbers: Array) -> str:
    """Digests the elements of a constant.

    Equal elements count once, whether or not they were written as one.
    """
    first = numbers.flat[:1].tobytes()
    data = numbers.tobytes() if any(numbers.strides) else first
    is_uniform = data.count(first) * len(first) == len(data)
    return sha256(first if is_uniform else data).hexdigest()


def _spelling(attribute: Attribute) -> str:
    """Types, affine maps and keywords, as MLIR spells them."""
    return str(attribute).replace(" ", "")
