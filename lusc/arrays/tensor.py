"""Tensors, and the one way in which they are computed: `emit`."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from lus import composites
from lus.arrays import Array, element_type
from lus.base import limits
from lus.base.names import given_name, set_name
from lus.base.regions import inputs_of
from lus.base.types import shape_of, tensor
from lus.builder import Builder
from lus.ops import CompositeOp
from lus.upstream.verify import verify_op
from lusc.importers.model import flag
from lusc.importers.onnx.refusals import TooLarge, Unsupported
from lusc.importers.origin import as_signed
from lusc.numerics import Evaluator

DType = np.dtype[Any]
Shape = tuple[int, ...]

BOOL, INT64, FLOAT = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float32)
HALVES = (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16))


@dataclass(eq=False)
class Tensor:
    """Either `array` is known, or `emitter` has built `stored`."""

    dtype: DType
    """ONNX's, which may be unsigned."""
    shape: Shape
    array: Array | None = None
    stored: SSAValue | None = None
    """The elements in order, in any shape: a reshape costs no op until the result is used."""
    emitter: "Emitter | None" = None
    name: str | None = None
    recipe: "Recipe | None" = None
    """For a known tensor that is not worth storing: see `recipes.py`."""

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
        return "f" if self.dtype in HALVES else self.dtype.kind

    def call(self, name: str) -> None:
        """Names the value in the text, unless it has a name."""
        self.name = self.name or name
        if isinstance(self.stored, OpResult) and not given_name(self.stored):
            set_name(self.stored, name)

    def known(self, what: str) -> Array:
        """The value of an operand that decides a shape."""
        if self.array is not None:
            return self.array
        message = f"its {what} must be known at import, since shapes are static"
        raise Unsupported(message, self.how_to_fix())

    def how_to_fix(self) -> str | None:
        """The options that would make a value of run time known."""
        assert self.emitter is not None and self.stored is not None
        sources = self.emitter.inputs_behind(self.stored)
        flags = " ".join(flag("--fix", name, "VALUE") for name in sources)
        return f"if it is the same on every cycle, pass {flags}" if sources else None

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


def require_room(shape: Sequence[int], dtype: DType) -> None:
    if prod(shape) * dtype.itemsize > limits.MEMORY_BYTES:
        raise TooLarge(f"a tensor of shape {list(shape)} is larger than 2 GiB")


def constant(value: ArrayLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    with np.errstate(over="ignore"):
        array = np.asarray(value, dtype)
    return Tensor(array.dtype, array.shape, array, name=name)


def full(shape: Sequence[int], value: ArrayLike, dtype: DType) -> Tensor:
    require_room(shape, dtype)
    return constant(np.broadcast_to(np.asarray(value, dtype), shape))


def element_for(dtype: DType) -> Attribute:
    """Unsigned integers are carried as the signless ones of their width."""
    try:
        return element_type(f"i{dtype.itemsize}" if dtype.kind == "u" else dtype)
    except KeyError:
        name = "string" if dtype.kind == "O" else dtype.name
        raise Unsupported(f"tensors of {name} are not supported") from None


def type_for(shape: Sequence[int], dtype: DType) -> Attribute:
    return tensor(shape, element_for(dtype))


class Emitter:
    """Appends to a model's block, or to the region that is being built."""

    def __init__(self, block: Block | None = None) -> None:
        self.block = Block() if block is None else block
        self.builder = Builder(self.block)
        self._values = ChainMap[object, SSAValue]()
        self._inputs: dict[SSAValue, str] = {}

    def input(self, name: str, shape: Shape, dtype: DType) -> Tensor:
        """A port of rank 0 is a scalar, here and in `output`."""
        type = type_for(shape, dtype) if shape else element_for(dtype)
        argument = self.block.insert_arg(type, len(self.block.args))
        self._inputs[argument] = name
        return self.wrap(argument, dtype)

    def output(self, x: Tensor) -> SSAValue:
        return self.value(x) if x.shape else self.builder.extract(self.value(x))

    @property
    def inputs(self) -> list[tuple[str, SSAValue]]:
        return [(name, value) for value, name in self._inputs.items()]

    def wrap(self, value: SSAValue, dtype: DType) -> Tensor:
        shape = shape_of(value.type)
        return full(shape, 0, dtype) if 0 in shape else Tensor(dtype, shape, None, value, self)

    def value(self, x: Tensor) -> SSAValue:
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
        value = Builder(self.block).constant(as_signed(x.array), type_for(x.shape, x.dtype))
        if x.name:
            set_name(value, x.name)
        return value

    def _follow(self, recipe: Recipe) -> SSAValue:
        with self._using(Builder(self.block), ChainMap(self._values.maps[-1])):
            operands = [self.wrap(self.value(x), x.dtype) for x in recipe.operands]
            return self.value(recipe.make(*operands))

    def inside(self, builder: Builder) -> AbstractContextManager[None]:
        return self._using(builder, self._values.new_child())

    @contextmanager
    def _using(self, builder: Builder, values: ChainMap[object, SSAValue]) -> Iterator[None]:
        outer = self.builder, self._values
        self.builder, self._values = builder, values
        try:
            yield
        finally:
            self.builder, self._values = outer

    def inputs_behind(self, value: SSAValue) -> list[str]:
        """The model's inputs that a value is computed from."""
        seen, pending = {value}, [value]
        while pending:
            if not isinstance(current := pending.pop(), BlockArgument):
                assert isinstance(current.owner, Operation)
                fresh = set(inputs_of(current.owner)) - seen
                seen |= fresh
                pending += fresh
        return [name for argument, name in self._inputs.items() if argument in seen]


def emitter_of(operands: Sequence[Tensor]) -> Emitter | None:
    """None if all are known."""
    return next((x.emitter for x in operands if x.emitter is not None), None)


def emit(build: Callable[..., SSAValue], operands: Sequence[Tensor], dtype: DType) -> Tensor:
    """What `build(builder, *values)` makes of the operands."""
    if emitter := emitter_of(operands):
        return emitter.wrap(build(emitter.builder, *map(emitter.value, operands)), dtype)
    # The reference interpreter folds, so a constant is what the same ops would give at run time.
    block = Block(arg_types=[type_for(x.shape, x.dtype) for x in operands])
    result = build(Builder(block), *block.args)
    if 0 in (shape := shape_of(result.type)):
        return full(shape, 0, dtype)
    require_room(shape, dtype)
    arrays: dict[SSAValue, Any] = {
        argument: as_signed(x.known("operand"))
        for argument, x in zip(block.args, operands, strict=True)
    }
    evaluator = Evaluator(ModuleOp([]))
    for op in block.ops:
        verify(op)
        results = evaluator.prepare(op)([arrays[value] for value in inputs_of(op)])
        arrays.update(zip(op.results, results, strict=True))
    name = next((x.name for x in operands if x.size > 1), None)
    return constant(np.asarray(arrays[result]).view(dtype), name=name)


def verify(op: Operation) -> None:
    """A malformed model must not become a malformed program."""
    if not isinstance(op, CompositeOp):
        verify_op(op)


def composite(
    name: str,
    operands: Sequence[Tensor],
    dtype: DType | None = None,
    shape: Sequence[int] = (),
    **options: Any,
) -> Tensor:
    """A built-in composite. `shape` is needed only where the operands do not decide it."""
    definition, attributes = composites.builtin(name), composites.to_attributes(**options)
    assert definition is not None
    dtype = operands[0].dtype if dtype is None else dtype

    def build(b: Builder, *values: SSAValue) -> SSAValue:
        types = [value.type for value in values]
        type = definition.result_type(types, attributes, type_for(shape, dtype))
        definition.verify(types, [type], attributes)
        b.block.add_op(op := CompositeOp(name, values, [type], attributes))
        return op.results[0]

    return emit(build, operands, dtype)
