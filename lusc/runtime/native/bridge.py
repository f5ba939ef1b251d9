"""The C between Python and generated code.

A ctypes call costs by the argument, so each entry point takes just a *frame*: an array of the
addresses of the state, the cycle count, the count of cycles done, and then the ports.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from lus.base.types import is_tensor
from lusc.codegen import c
from lusc.codegen.generated import External, Generated
from lusc.support.ports import Port

STATE, CYCLES, DONE, FIRST_PORT = range(4)
"""Places in a frame. An output on a subclock takes two: its value, then its presence."""

_FRAME = c.Name("lus_frame")


def source(generated: Generated, in_python: Collection[str]) -> str:
    """One file with the generated code, the entry points, and the externals bound in Python."""
    statements: list[c.Statement] = [c.Line(f'#include "{generated.name}.c"')]
    statements += _entry_points(generated)
    statements.append(_addresses(generated.externals))
    called = [pair for pair in enumerate(generated.externals) if is_python(pair[1], in_python)]
    if called:
        statements.append(c.Line(Path(__file__).with_name("callbacks.h").read_text()))
        statements += [_trampoline(number, external) for number, external in called]
    return c.text(statements)


def is_python(external: External, in_python: Collection[str]) -> bool:
    return external.kind != "kernel" and external.name in in_python


def _entry_points(generated: Generated) -> list[c.Statement]:
    name = generated.name
    interface = generated.interface
    state = _FRAME[STATE]
    count = len(interface.inputs) + sum(1 + bool(port.clock) for port in interface.outputs)
    ports = [_FRAME[FIRST_PORT + place] for place in range(count)]
    values = [_as_input(port, at) for port, at in zip(interface.inputs, ports, strict=False)]
    cycles = c.Cast("size_t *", _FRAME[CYCLES])[0]
    bodies = {
        "reset": [c.Do(c.call(f"{name}_reset", state)), c.Return(0)],
        "step": [c.Return(c.call(f"{name}_step", state, *values, *ports[len(values) :]))],
        "run": [c.Return(c.call(f"{name}_run", state, cycles, *ports, _FRAME[DONE]))],
    }
    frame = [c.Declare("void **", "lus_frame")]
    return [c.Function("int", f"lus_enter_{entry}", frame, body) for entry, body in bodies.items()]


def _as_input(port: Port, address: c.Expr) -> c.Expr:
    if is_tensor(port.type) or port.dtype.kind == "c":
        return address
    return c.Cast(f"{c.storage_type(port.dtype)} *", address)[0]


def _addresses(externals: Sequence[External]) -> c.Statement:
    """What each external was bound to, for the loader to check."""
    addresses = [c.Cast("void *", c.Name(external.symbol)) for external in externals]
    return c.Declare("void *const", "lus_addresses[]", c.Braces([*addresses, 0]))


def _trampoline(number: int, external: External) -> c.Statement:
    parameters = [
        c.Declare(parameter.c_type, f"lus_{place}")
        for place, parameter in enumerate(external.parameters)
    ]
    results = [] if external.returns is None else [c.Declare(external.c_result, "lus_result")]
    addresses = [
        c.Cast("void *", c.Name(each.name) if "*" in each.type else c.Unary("&", c.Name(each.name)))
        for each in parameters + results
    ]
    body = [
        *results,
        c.Declare("void *", "lus_arguments[]", c.Braces([*addresses, 0])),
        c.Do(c.call("lus_call_python", number, c.Name("lus_arguments"))),
        *(c.Return(c.Name(result.name)) for result in results),
    ]
    return c.Function(external.c_result, external.symbol, parameters, body)
