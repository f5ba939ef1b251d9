"""Composites and windows as calls of tagged functions, and weights as constants.

Any MLIR tool can run such a function's plain body. Our code generator goes by the tag.
"""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from lus import composites
from lus.analysis.symbols import symbols_of
from lus.base import tags
from lus.base.names import UniqueNames, copy_name
from lus.base.types import shape_of
from lus.builder import Body, Builder, Values, function
from lus.ops import CompositeOp, WeightsOp, WindowOp
from lus.weights import WeightFiles, file_of


def embed_weights(module: ModuleOp) -> None:
    files = WeightFiles()
    loaded: dict[Hashable, Any] = {}  # A block step names all the weights a second time.
    for op in [op for op in module.walk() if isinstance(op, WeightsOp)]:
        if (key := (file_of(op), op.key, op.result.type)) not in loaded:
            loaded[key] = files.load(op)
        _replace(op, lambda b, op=op, key=key: [b.constant(loaded[key], op.result.type)])


def outline_composites(module: ModuleOp) -> None:
    library = Library(module)
    for op in [op for op in module.walk() if isinstance(op, CompositeOp)]:
        _replace(op, lambda b, op=op: b.call(library.composite(op), op.operands, op.result_types))


def _replace(op: Operation, build: Callable[[Builder], Values]) -> None:
    assert op.parent is not None
    values = build(Builder(op.parent, op.location, before=op))
    assert op.prev_op is not None
    op.prev_op.attributes |= op.attributes
    for result, value in zip(op.results, values, strict=True):
        copy_name(result, value)
        result.replace_all_uses_with(value)
    op.parent.erase_op(op)


@dataclass
class Library:
    """Adds each distinct function to the module once."""

    module: ModuleOp
    _names: UniqueNames = field(init=False)
    _made: dict[Hashable, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._names = UniqueNames(*symbols_of(self.module))

    def composite(self, op: CompositeOp) -> str:
        name = op.composite.data
        options = op.options.data
        # Built-ins cannot fault, so one location serves all like ops.
        key = (name, op.options, op.decomposition, op.operand_types, op.result_types)
        if key not in self._made:
            body: Body | Block
            if op.decomposition is not None:
                callee = op.decomposition.string_value()
                body = lambda b, *values: b.call(callee, values, op.result_types)  # noqa: E731
            else:
                builtin = composites.builtin(name)
                assert builtin is not None
                body = builtin.decompose(op.operand_types, op.result_types, options)
                for inner in body.walk():
                    inner.location = op.location
            tagged: dict[str, Attribute] = {
                tags.COMPOSITE: op.composite,
                tags.COMPOSITE_ATTRIBUTES: DictionaryAttr(options),
            }
            if op.decomposition is not None:
                tagged[tags.CUSTOM] = UnitAttr()
            self._add(key, name, op, body, tagged)
        return self._made[key]

    def window(self, op: WindowOp) -> str:
        key = (op.init.type, op.value.type)
        if key not in self._made:
            self._add(key, "window", op, advance_window, {tags.WINDOW: UnitAttr()})
        return self._made[key]

    def _add(
        self,
        key: Hashable,
        name: str,
        op: CompositeOp | WindowOp,
        body: Body | Block,
        attributes: Mapping[str, Attribute],
    ) -> None:
        # The ending keeps it apart from every `@f_init` and `@f_step`.
        self._made[key] = name = self._names.take(
            f"lus.{re.sub(r'[^A-Za-z0-9_.]', '_', name)}.impl"
        )
        inputs = [value.type for value in (op.data if isinstance(op, WindowOp) else op.operands)]
        made = function(
            name, inputs, body, private=True, attributes=attributes, location=op.location
        )
        self.module.body.block.add_op(made)


def advance_window(b: Builder, rows: SSAValue, newest: SSAValue) -> SSAValue:
    """The body of a function that is tagged as a window's."""
    length, *row = shape_of(rows.type)
    if len(shape_of(newest.type)) == len(row):
        newest = b.reshape(newest, [1, *row])
    count = shape_of(newest.type)[0]
    if count == length:
        return newest
    return b.concat([b.slice(rows, [count, *[0] * len(row)], [length - count, *row]), newest])
