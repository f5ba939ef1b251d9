"""The routines that the user supplies: their C names and prototypes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from xdsl.dialects.builtin import IntegerAttr, f32, f64, i8
from xdsl.ir import Attribute, Operation

from lus.arrays import dtype_of
from lus.base import tags
from lus.base.locations import span_of
from lus.base.types import COMPLEX, is_tensor, tensor
from lus.diagnostics import Code, Span, error
from lusc.codegen import c, names
from lusc.codegen.functions import name_of, signature_of, text_of
from lusc.codegen.generated import External, Parameter
from lusc.codegen.options import Options
from lusc.support.ports import Interface, Port


def goes_by_value(type: Attribute) -> bool:
    return not is_tensor(type) and type not in COMPLEX


def input_type(type: Attribute) -> str:
    element = c.storage_type(dtype_of(type))
    return element if goes_by_value(type) else f"const {element} *"


def port_type(port: Port, is_input: bool) -> str:
    """The type of the parameter that carries one tick of a port."""
    element = c.storage_type(port.dtype)
    if not is_input:
        return f"{element} *"
    return element if goes_by_value(port.type) else f"const {element} *"


def output_type(type: Attribute) -> str:
    return f"{c.storage_type(dtype_of(type))} *"


def composite_name(function: Operation) -> str | None:
    name = function.attributes.get(tags.COMPOSITE)
    return None if name is None else text_of(name)


def is_from_libm(symbol: str, types: Sequence[Attribute]) -> bool:
    """Whether `<math.h>` declares this very function. `types` ends with its result's."""
    name, real = (symbol, f64) if types[-1:] == [f64] else (symbol.removesuffix("f"), f32)
    arity = (name in names.UNARY_MATH) + 2 * (name in names.BINARY_MATH) + 3 * (name == "fma")
    return arity > 0 and (real == f64 or name != symbol) and types == [real] * (arity + 1)


def is_in_c_library(external: External) -> bool:
    """Whether the user need not define it."""
    types = [parameter.type for parameter in external.parameters]
    return external.returns is not None and is_from_libm(
        external.symbol, [*types, external.returns]
    )


class Externals:
    """Names the user's C routines that a node calls, and notes which are used."""

    def __init__(self, options: Options, prefix: str) -> None:
        self._options = options
        entries = "state", "reset", "step", "run", "fault_message"
        entries += ("scratch",) * options.scratch_apart
        entries += tuple(f"named_state{end}" for end in names.NAMED_STATE_ENDINGS)
        self._in_header = {f"{prefix}_{entry}" for entry in entries}
        self._in_header |= {f"{prefix.upper()}_{name}" for name in names.SIZE_MACROS}
        self._taken = {*self._in_header, *options.kernels.values()}
        self._functions: dict[str, External] = {}
        self._kernels: dict[str, tuple[External, object]] = {}
        self._from_libm: set[str] = set()

    @property
    def used(self) -> tuple[External, ...]:
        return (*self._functions.values(), *(kernel for kernel, _ in self._kernels.values()))

    @property
    def undeclared(self) -> list[External]:
        """The externals that need a prototype. Two composites may share a kernel."""
        by_symbol = {each.symbol: each for each in self.used}
        return [each for symbol, each in by_symbol.items() if symbol not in self._from_libm]

    def function(self, declaration: Operation) -> External:
        name = name_of(declaration)
        if name not in self._functions:
            self._functions[name] = self._declared(name, declaration)
        return self._functions[name]

    def _declared(self, name: str, declaration: Operation) -> External:
        signature = signature_of(declaration)
        inputs = list(signature.inputs)
        outputs = list(signature.outputs)
        if tags.NODE not in declaration.attributes:
            symbol = self._symbol(name, name, [*inputs, *outputs] if len(outputs) == 1 else [])
            return _plain(name, "function", symbol, inputs, outputs)
        count = declaration.attributes.get(tags.STATE_COUNT)
        kind = "step" if isinstance(count, IntegerAttr) else "reset"
        states = count.value.data if isinstance(count, IntegerAttr) else len(outputs)
        state = Parameter("state", outputs[0] if states else tensor([0], i8), "void *")
        symbol = self._symbol(name, f"{text_of(declaration.attributes[tags.NODE])}_{kind}", [])
        ports = _port_parameters(Interface.of_step(declaration)) if kind == "step" else []
        return External(name, kind, symbol, (state, *ports), None, "void")

    def _symbol(self, name: str, wanted: str, types: Sequence[Attribute]) -> str:
        if name in self._options.symbols:
            return self._options.symbols[name]
        if is_from_libm(wanted, types):
            self._from_libm.add(wanted)
            return wanted
        symbol = names.unique(names.symbol(wanted), self._taken)
        self._taken.add(symbol)
        return symbol

    def kernel(self, name: str, function: Operation, call: Operation) -> External | None:
        """The user's routine for a composite, if one was named."""
        if name not in self._options.kernels:
            return None
        symbol = self._options.kernels[name]
        signature = signature_of(function)
        inputs = list(signature.inputs)
        outputs = list(signature.outputs)
        if len(outputs) == 1 and is_from_libm(symbol, [*inputs, *outputs]):
            self._from_libm.add(symbol)
        elif symbol in self._in_header:
            message = f"{symbol!r} cannot name a kernel: the node's own header has that name"
            raise error(Code.INPUT, message, span_of(call))
        elif not names.is_usable(symbol):
            raise error(Code.INPUT, f"{symbol!r} cannot name a C routine", span_of(call))
        kernel = _plain(name, "kernel", symbol, inputs, outputs)
        use = signature, function.attributes.get(tags.COMPOSITE_ATTRIBUTES)
        if self._kernels.setdefault(name, (kernel, use))[1] != use:
            message = f'"{name}" is used with other types or attributes here than before'
            help = f"{symbol} is told neither: wrap each use in a composite of its own name"
            raise error(Code.UNSUPPORTED, message, span_of(call), help)
        for other, _ in self._kernels.values():
            if other.symbol == symbol and replace(other, name=name) != kernel:
                message = (
                    f'{symbol} cannot compute both "{other.name}" and "{name}": their types differ'
                )
                raise error(Code.TYPE, message, span_of(call))
        return kernel

    def check_kernels(self, functions: Iterable[Operation], span: Span | None) -> None:
        """Refuses a kernel for a composite that the node lacks, which is likely misspelled."""
        present = sorted(set(filter(None, map(composite_name, functions))))
        for name in self._options.kernels:
            if name not in present:
                help = f"its composites are: {', '.join(present)}" if present else None
                raise error(Code.UNDEFINED, f'this node has no composite "{name}"', span, help)


def _parameters(inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> list[Parameter]:
    parameters = [Parameter("input", type, input_type(type)) for type in inputs]
    return parameters + [Parameter("output", type, output_type(type)) for type in outputs]


def _port_parameters(interface: Interface) -> list[Parameter]:
    inputs = [Parameter("input", p.type, port_type(p, True), p.unsigned) for p in interface.inputs]
    return inputs + [
        Parameter("output", p.type, port_type(p, False), p.unsigned) for p in interface.outputs
    ]


def _plain(
    name: str,
    kind: Literal["function", "kernel"],
    symbol: str,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
) -> External:
    if len(outputs) == 1 and goes_by_value(outputs[0]):
        parameters = tuple(_parameters(inputs, ()))
        return External(name, kind, symbol, parameters, outputs[0], input_type(outputs[0]))
    return External(name, kind, symbol, tuple(_parameters(inputs, outputs)), None, "void")
