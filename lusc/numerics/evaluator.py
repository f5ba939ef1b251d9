"""Turns an op into a function of arrays."""

from collections.abc import Callable
from functools import cached_property
from inspect import isgeneratorfunction

import numpy as np
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from lus import composites, tags
from lus.diagnostics import Code, Error, error
from lus.locations import span_of
from lus.upstream.expand import expansion
from lus.upstream.structured import structured
from lusc.numerics import control, elementwise, fourier, tensors
from lusc.numerics.loops import LoopNest
from lusc.numerics.program import Kernel, Program, Routine, Trap, Values, as_values, finish
from lusc.runtime.machine import Array, Externals

_PREPARERS = tensors.PREPARERS | control.PREPARERS


class Evaluator:
    """Evaluates the upstream ops, calls and composites of one module."""

    def __init__(self, module: ModuleOp, externals: Externals | None = None) -> None:
        self._module = module
        self._externals = {} if externals is None else externals
        self._bodies: dict[Operation, Program] = {}

    def prepare(self, op: Operation) -> Callable[[Values], Values]:
        """A function from `lus.regions.inputs_of(op)` to the op's results.

        It changes no argument, but a result may share memory with one, or with a constant.
        """
        kernel = self._kernel(op)
        conclude = finish if isgeneratorfunction(kernel) else as_values

        @np.errstate(all="ignore")
        def evaluate(inputs: Values) -> Values:
            try:
                return conclude(kernel(*inputs))
            except Trap as trap:
                raise trap.fault(op) from None

        return evaluate

    def _kernel(self, op: Operation) -> Kernel:
        if (block := expansion(op)) is not None:
            return Program.of_block(block, (), self._kernel).run
        if op.name in elementwise.NAMES:
            return elementwise.prepare(op)
        if op.name in _PREPARERS:
            return _PREPARERS[op.name](op, self._kernel)
        if (form := structured(op)) is not None:
            return LoopNest(op, form, self._kernel).run
        if isinstance(callee := op.properties.get(_CALLEES.get(op.name, "")), SymbolRefAttr):
            return self._call(op, callee.string_value())
        if op.name == "lus.composite":
            return self._builtin(op)
        raise error(Code.UNSUPPORTED, f"{op.name} cannot be run", span_of(op))

    def _builtin(self, op: Operation) -> Kernel:
        name, attributes = op.properties["name"], op.properties["composite_attributes"]
        assert isinstance(name, StringAttr) and isinstance(attributes, DictionaryAttr)
        if name.data in fourier.NAMES:
            return fourier.prepare(name.data, op)
        composite = composites.builtin(name.data)
        if composite is None:
            raise error(Code.UNDEFINED, f"the composite {name} has no decomposition", span_of(op))
        block = composite.decompose(op.operand_types, op.result_types, attributes.data)
        return Program.of_block(block, (), self._kernel).run

    @cached_property
    def _functions(self) -> dict[str, Operation]:
        """Those with a body."""
        return {
            name.data: op
            for op in self._module.ops
            if op.name == "func.func" and op.regions[0].blocks
            if isinstance(name := op.properties["sym_name"], StringAttr)
        }

    def _call(self, op: Operation, name: str) -> Kernel:
        function = self._functions.get(name)
        if function is None:
            return self._external(op, name)
        if (transform := _transform_of(op, function)) is not None:
            return fourier.prepare(transform, op)

        def kernel(*arguments: Array) -> Routine:
            # Preparing a callee only once it is called keeps a chain of calls off Python's stack.
            if function not in self._bodies:
                block = function.regions[0].block
                self._bodies[function] = Program.of_block(block, (), self._kernel)
            return (yield self._bodies[function].run(*arguments))

        return kernel

    def _external(self, op: Operation, name: str) -> Kernel:
        def kernel(*arguments: Array) -> tuple[Array, ...]:
            if name not in self._externals:
                raise error(Code.UNDEFINED, f"@{name} has no body, and is not bound", span_of(op))
            return tuple(self._externals[name](arguments))

        return kernel


_CALLEES = {"func.call": "callee", "lus.composite": "decomposition"}


def _transform_of(call: Operation, function: Operation) -> str | None:
    """Which Fourier transform a lowered composite is, if it is one."""
    name = function.attributes.get(tags.COMPOSITE)
    if not isinstance(name, StringAttr) or name.data not in fourier.NAMES:
        return None
    composite = composites.builtin(name.data)
    assert composite is not None
    try:
        composite.verify(call.operand_types, call.result_types, {})
    except Error:
        return None  # The user's own, under a name of ours.
    return name.data
