"""Python callables stand for a program's external functions and nodes.

A function `@f` is bound as `f(*arguments)`. A node `@f` is bound either as `f(*inputs)`, or, as in
C, as `f_step(state, *inputs)` and optionally `f_reset(state)`, where `state` is the instance's own
bytes. Several results come back as a tuple.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from lus.analysis.symbols import function_type, is_declaration, is_function, symbols_of
from lus.arrays import Array
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, error
from lus.ops import NodeOp
from lusc.numerics import ExternalTable
from lusc.runtime.presence import ticks_now
from lusc.support.interfaces import interface_of
from lusc.support.ports import Port
from lusc.support.values import Misfit, fit_one

Bindings = Mapping[str, Callable[..., Any]]
"""What users pass as `externals=`."""
Routine = Callable[[Sequence[Array]], Sequence[Array]]


def bind(module: ModuleOp, bindings: Bindings) -> ExternalTable:
    """The bindings as machines call them. What is left unbound is for C to supply."""
    declarations = _declarations(module)
    routines: dict[str, Routine] = {}
    for name, op in declarations.items():
        if not isinstance(op, NodeOp):
            if name in bindings:
                routines[name] = _function(name, op, bindings[name])
        elif any(key in bindings for key in _keys(name, op)):
            node = _Node(name, op, bindings)
            routines |= {f"{name}_init": node.init, f"{name}_step": node.step}
    return routines


def binds_all(module: ModuleOp, bindings: Bindings) -> bool:
    declared = _declarations(module).items()
    return all(any(key in bindings for key in _keys(name, op)) for name, op in declared)


def _declarations(module: ModuleOp) -> dict[str, Operation]:
    return {
        name: op
        for name, op in symbols_of(module).items()
        if (is_function(op) or isinstance(op, NodeOp)) and is_declaration(op)
    }


def _keys(name: str, op: Operation) -> list[str]:
    return [name, f"{name}_step", f"{name}_reset"] if isinstance(op, NodeOp) else [name]


def require_declared(module: ModuleOp, bindings: Bindings) -> None:
    known = [key for name, op in _declarations(module).items() for key in _keys(name, op)]
    for key, bound in bindings.items():
        if key not in known:
            message = f"the program declares no external function or node {key!r}"
            raise error(Code.UNDEFINED, message, help=did_you_mean(str(key), known))
        if not callable(bound):
            raise error(Code.INPUT, f"externals[{key!r}] cannot be called")


def _function(name: str, op: Operation, function: Callable[..., Any]) -> Routine:
    types = function_type(op).outputs.data
    ports = [Port(f"result {position}", type) for position, type in enumerate(types)]

    def call(operands: Sequence[Array]) -> list[Array]:
        results = _unpack(function(*map(_lend, operands)), ports, name, op)
        return [_take(result, port, name, op) for result, port in zip(results, ports, strict=True)]

    return call


class _Node:
    def __init__(self, name: str, op: NodeOp, bindings: Bindings) -> None:
        self._name = name
        self._op = op
        self._interface = interface_of(op)
        self._reset = bindings.get(f"{name}_reset")
        self._takes_state = f"{name}_step" in bindings
        if self._takes_state == (name in bindings):
            shown = spelled_symbol(name, op)
            message = f"bind the external node {shown} by one of {name!r} and '{name}_step'"
            raise error(Code.INPUT, message, span_of(op))
        self._step = bindings[f"{name}_step" if self._takes_state else name]

    def init(self, _: Sequence[Array]) -> list[Array]:
        state = np.zeros(self._op.state_bytes, np.uint8)
        if self._reset is not None:
            self._reset(state)
        return self._as_results(state)

    def step(self, operands: Sequence[Array]) -> list[Array]:
        inputs = self._interface.inputs
        outputs = self._interface.outputs
        has_state = self._op.state_bytes > 0
        state = np.array(operands[0]).view(np.uint8) if has_state else np.zeros(0, np.uint8)
        given = operands[has_state:]
        arguments = [
            _lend(port.outward(np.asarray(value))) if ticks_now(port, given) else None
            for port, value in zip(inputs, given, strict=True)
        ]
        returned = self._step(state, *arguments) if self._takes_state else self._step(*arguments)
        results = _unpack(returned, outputs, self._name, self._op)
        return self._as_results(state) + [
            _take(result, port, self._name, self._op)
            if ticks_now(port, [*arguments, *results])
            else port.inward(np.zeros(port.shape, port.dtype))
            for port, result in zip(outputs, results, strict=True)
        ]

    def _as_results(self, state: Array) -> list[Array]:
        return [state.view(np.int8)] if self._op.state_bytes else []


def _lend(value: Array) -> Any:
    """Copies a value for a callable, which may keep or change it. A scalar is a NumPy scalar."""
    return np.array(value)[()]


def _unpack(returned: Any, ports: Sequence[Port], name: str, op: Operation) -> Sequence[Any]:
    if not ports:
        return []
    if len(ports) == 1:
        return [returned]
    if not isinstance(returned, tuple | list) or len(returned) != len(ports):
        message = (
            f"the external {spelled_symbol(name, op)} must return a tuple of {len(ports)} values"
        )
        raise error(Code.INPUT, message, span_of(op))
    return returned


def _take(result: Any, port: Port, name: str, op: Operation) -> Array:
    """Copies a callable's result, since it may reuse its buffer."""
    try:
        return port.inward(np.array(fit_one(result, port)))
    except Misfit as misfit:
        message = f"the external {spelled_symbol(name, op)} returned a wrong {port.label}: {misfit}"
        raise error(Code.INPUT, message, span_of(op), misfit.help) from None
