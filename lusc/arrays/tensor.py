"""Tensors, and the emitter that turns them into values of a block."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from lus.arrays import Array, dtype_of
from lus.base.names import given_name, set_name
from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.builder import Builder
from lusc.arrays.dtypes import DType, Shape, as_signed, element_for, is_half, require_room, type_for
from lusc.arrays.refusals import NotKnown


@dataclass(eq=False)
class Tensor:
    """An array of a fixed shape. Either `array` is known, or `emitter` has built `stored`."""

    dtype: DType
    """It may be unsigned, which no lus type is."""
    shape: Shape
    array: Array | None = None
    stored: SSAValue | None = None
    """The elements in order, in any shape: a reshape costs no op until the result is used."""
    emitter: "Emitter | None" = None
    name: str | None = None
    recipe: "Recipe | None" = None
    """For a known tensor that is not worth storing: see `recipes.py`."""
    declared_at: LocationAttr | None = None
    """For a known tensor, the place of its declaration, which its op then has."""

    def __post_init__(self) -> None:
        require_room(self.shape, self.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def kind(self) -> str:
        """`b`, `i`, `u`, `f` or `c`, as in NumPy."""
        return "f" if is_half(self.dtype) else self.dtype.kind

    def call(self, name: str) -> None:
        """Names the value in the text, unless it has a name."""
        self.name = self.name or name
        if isinstance(self.stored, OpResult) and not given_name(self.stored):
            set_name(self.stored, name)

    def known(self, what: str) -> Array:
        """Returns the value of an operand that decides a shape, or refuses it as `what`."""
        if self.array is not None:
            return self.array
        message = f"its {what} must be known at import, since shapes are static"
        raise NotKnown(message, self.sources())

    def sources(self) -> list[str]:
        """Names the inputs that the tensor is computed from."""
        if self.emitter is None or self.stored is None:
            return []
        return self.emitter.inputs_behind(self.stored)

    def ints(self, what: str) -> list[int]:
        return [int(number) for number in self.known(what).flat]

    def item(self, what: str) -> Any:
        return self.known(what).item()


@dataclass(frozen=True)
class Recipe:
    """`make(*operands)` gives the tensor again, whether or not the operands are known."""

    make: Callable[..., Tensor]
    operands: Sequence[Tensor]
    stored: frozenset[Tensor]
    """The constants that the node then holds."""
    steps: int
    is_binding: bool = False
    """Whether it holds even where it saves no room, and for what is made from the tensor."""


def constant(value: ArrayLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Makes a known tensor. It costs no op until something of run time uses it."""
    with np.errstate(over="ignore"):
        array = np.asarray(value, dtype)
    return Tensor(array.dtype, array.shape, array, name=name)


def full(shape: Sequence[int], value: ArrayLike, dtype: DType) -> Tensor:
    """Makes a known tensor of one number throughout."""
    require_room(shape, dtype)
    return constant(np.broadcast_to(np.asarray(value, dtype), shape))


class Emitter:
    """Builds the ops behind tensors, in a new block or wherever a builder puts them."""

    def __init__(self, builder: Builder | None = None) -> None:
        self._outermost = builder or Builder(Block())
        self.block = self._outermost.block
        self.builder = self._outermost
        """That of the region which is being built."""
        self._values = ChainMap[object, SSAValue]()
        self._inputs: dict[SSAValue, str] = {}

    def input(self, name: str, shape: Shape, dtype: DType) -> Tensor:
        """Adds an argument to the block. One of rank 0 is a scalar."""
        type = type_for(shape, dtype) if shape else element_for(dtype)
        argument = self.block.insert_arg(type, len(self.block.args))
        self._inputs[argument] = name
        return self.wrap(argument, dtype)

    def output(self, x: Tensor) -> SSAValue:
        """Returns the value of a tensor, as a scalar at rank 0."""
        return self.value(x) if x.shape else self.builder.extract(self.value(x))

    @property
    def inputs(self) -> list[tuple[str, SSAValue]]:
        return [(name, value) for value, name in self._inputs.items()]

    def wrap(self, value: SSAValue, dtype: DType | None = None) -> Tensor:
        """Makes a tensor of a value, scalar or not. Integers are signed unless `dtype` differs."""
        dtype = dtype_of(value.type) if dtype is None else dtype
        shape = shape_of(value.type)
        return full(shape, 0, dtype) if 0 in shape else Tensor(dtype, shape, None, value, self)

    def value(self, x: Tensor) -> SSAValue:
        """Returns the value of a tensor, which has a tensor type even at rank 0."""
        if x.stored is not None:
            if (key := (x.stored, x.shape)) not in self._values:
                self._values[key] = self.builder.reshape(x.stored, x.shape)
            return self._values[key]
        # Constants go outside every region, where they are static.
        everywhere = self._values.maps[-1]
        if x not in everywhere:
            everywhere[x] = self._follow(x.recipe) if x.recipe else self._store(x)
        return everywhere[x]

    def _store(self, x: Tensor) -> SSAValue:
        assert x.array is not None
        value = self._outermost.constant(as_signed(x.array), type_for(x.shape, x.dtype))
        if x.declared_at and isinstance(value, OpResult):
            value.op.location = x.declared_at
        if x.name:
            set_name(value, x.name)
        return value

    def _follow(self, recipe: Recipe) -> SSAValue:
        with self._using(self._outermost, ChainMap(self._values.maps[-1])):
            operands = [self.wrap(self.value(x), x.dtype) for x in recipe.operands]
            return self.value(recipe.make(*operands))

    @contextmanager
    def inside(self, builder: Builder) -> Iterator[None]:
        """Builds in a region for the length of a `with` block. One that fails uses nothing."""
        try:
            with self._using(builder, self._values.new_child()):
                yield
        except Exception:
            builder.block.drop_all_references()
            raise

    @contextmanager
    def _using(self, builder: Builder, values: ChainMap[object, SSAValue]) -> Iterator[None]:
        outer = self.builder, self._values
        self.builder = builder
        self._values = values
        try:
            yield
        finally:
            self.builder, self._values = outer

    def inputs_behind(self, value: SSAValue) -> list[str]:
        """Names the inputs that a value is computed from."""
        seen = {value}
        pending = [value]
        while pending:
            if not isinstance(current := pending.pop(), BlockArgument):
                assert isinstance(current.owner, Operation)
                fresh = set(inputs_of(current.owner)) - seen
                seen |= fresh
                pending += fresh
        return [name for argument, name in self._inputs.items() if argument in seen]
