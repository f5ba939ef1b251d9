"""Turns an op into a function of arrays."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from inspect import isgeneratorfunction

import numpy as np
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation

from lus import composites
from lus.arrays import Array
from lus.base import tags
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.builder.expand import expansion
from lus.diagnostics import Code, error
from lus.upstream.structured import structured
from lusc.numerics import control, elementwise, fourier, tensors
from lusc.numerics.execution import Kernel, OpSequence, Routine, Trap, Values, as_values, finish
from lusc.numerics.loops import LoopNest

ExternalTable = Mapping[str, Callable[[Sequence[Array]], Sequence[Array]]]
"""By lowered name (`f`; `f_init` and `f_step` for a node): from all operands to all results."""

_PREPARERS = tensors.PREPARERS | control.PREPARERS


class Evaluator:
    """Evaluates the upstream ops, calls and composites of one module."""

    def __init__(self, module: ModuleOp, externals: ExternalTable | None = None) -> None:
        self._module = module
        self._externals = {} if externals is None else externals
        self._bodies: dict[Block, OpSequence] = {}

    def prepare(self, op: Operation) -> Callable[[Values], Values]:
        """A function from `lus.base.regions.inputs_of(op)` to the op's results.

        It changes no argument, but a result may share memory with one, or with a constant.
        """
        kernel = self.kernel(op)
        conclude = finish if isgeneratorfunction(kernel) else as_values

        @np.errstate(all="ignore")
        def evaluate(inputs: Values) -> Values:
            try:
                return conclude(kernel(*inputs))
            except Trap as trap:
                trap.ops.append(op)
                raise trap.placed() from None

        return evaluate

    def kernel(self, op: Operation) -> Kernel:
        if (transform := self._fourier_transform(op)) is not None:
            return fourier.prepare(transform, op)
        if (block := self.definition(op)) is not None:
            return self._call(block)
        if (callee := _callee(op)) is not None:
            return self._external(op, callee)
        if op.name in elementwise.NAMES:
            return elementwise.prepare(op)
        if op.name in _PREPARERS:
            return _PREPARERS[op.name](op, self)
        if (form := structured(op)) is not None:
            return LoopNest(op, form, self).run
        raise error(Code.UNSUPPORTED, f"{op.name} cannot be run", span_of(op))

    def definition(self, op: Operation) -> Block | None:
        if (callee := _callee(op)) is not None:
            return self._functions[callee].regions[0].block if callee in self._functions else None
        if op.name != "lus.composite":
            return expansion(op)
        name = op.properties["name"]
        attributes = op.properties["composite_attributes"]
        assert isinstance(name, StringAttr) and isinstance(attributes, DictionaryAttr)
        if (composite := composites.builtin(name.data)) is None:
            raise error(Code.UNDEFINED, f"the composite {name} has no decomposition", span_of(op))
        return composite.decompose(op.operand_types, op.result_types, attributes.data)

    @cached_property
    def _functions(self) -> dict[str, Operation]:
        """The module's functions that have a body, by name."""
        return {
            name.data: op
            for op in self._module.ops
            if op.name == "func.func" and op.regions[0].blocks
            if isinstance(name := op.properties["sym_name"], StringAttr)
        }

    def _fourier_transform(self, op: Operation) -> str | None:
        """Names the Fourier transform that `op` is, if any, before lowering or after."""
        if op.name == "lus.composite" and _callee(op) is None:
            name = op.properties["name"]
        elif op.name == "func.call" and (function := self._functions.get(_callee(op) or "")):
            is_custom = tags.CUSTOM in function.attributes
            name = None if is_custom else function.attributes.get(tags.COMPOSITE)
        else:
            return None
        return name.data if isinstance(name, StringAttr) and fourier.fits(name.data, op) else None

    def _call(self, block: Block) -> Kernel:
        def kernel(*arguments: Array) -> Routine:
            # Preparing a callee only once it is called keeps a chain of calls off Python's stack.
            if block not in self._bodies:
                self._bodies[block] = OpSequence.of_block(block, (), self)
            return (yield self._bodies[block].run(*arguments))

        return kernel

    def _external(self, op: Operation, name: str) -> Kernel:
        def kernel(*arguments: Array) -> tuple[Array, ...]:
            if name not in self._externals:
                raise error(
                    Code.UNDEFINED,
                    f"{spelled_symbol(name, op)} has no body, and is not bound",
                    span_of(op),
                )
            return tuple(self._externals[name](arguments))

        return kernel


def _callee(op: Operation) -> str | None:
    """The function that a call or a composite names."""
    symbol = op.properties.get("callee") or op.properties.get("decomposition")
    return symbol.string_value() if isinstance(symbol, SymbolRefAttr) else None
