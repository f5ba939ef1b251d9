"""Mixins that make xDSL's linalg classes hold for every form of their ops that MLIR allows."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    TensorType,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl.operations import OptionalPropertyAccessor

from lus.upstream.dialects.linalg_bodies import elements_of, implicit_body
from lus.upstream.structured import indexing_maps, input_count, window_steps


class NamedAccessors(Operation):
    """Gives a named op MLIR's maps and body. xDSL's allow for no scalar input and few casts."""

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr(map(AffineMapAttr, indexing_maps(self)))

    @staticmethod
    def body_arg_types(operands: Sequence[SSAValue]) -> Sequence[Attribute]:
        return elements_of([operand.type for operand in operands])

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        """Builds the body for xDSL's constructor."""
        draft = cls.create(operands=[*inputs, *outputs])
        try:
            return implicit_body(draft)
        finally:
            draft.drop_all_references()


class _StepsAccessor(OptionalPropertyAccessor):
    """Reads a number for each axis, though the op may store one for all, or none for ones."""

    def __get__(self, obj: Operation, objtype: Any = None) -> Attribute:
        steps = window_steps(obj, self.property_name)
        return DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(steps)]), steps)


class WindowAccessors(NamedAccessors):
    """Also gives a convolution or a pooling its strides and dilations in full."""

    strides = _StepsAccessor("strides", None)
    dilations = _StepsAccessor("dilations", None)


class ReduceAccessors(Operation):
    """Makes `init` the first output. xDSL takes a `linalg.reduce` to have one input."""

    @property
    def init(self) -> SSAValue:
        return self.operands[input_count(self)]
