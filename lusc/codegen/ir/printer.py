"""The IR as text, for people to read. Nothing parses it; docs/code-generator.md explains it."""

from collections.abc import Iterable, Iterator

from lusc.codegen.ir.choice import KernelChoice
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.ops import (
    Block,
    Branch,
    Compute,
    ExternalCall,
    Fft,
    Flush,
    Load,
    Loop,
    Nest,
    Op,
    Output,
    Pin,
    Routine,
    Slide,
    Write,
)
from lusc.codegen.ir.values import IOTA, DType, Shape, Value, View, element_name

Lines = Iterator[str]


def code_text(code: NodeCode) -> str:
    """Prints each routine of a node."""
    return "\n".join(
        RoutinePrinter().routine(f"{code.name}.{name}", routine)
        for name, routine in code.routines.items()
    )


def _type(dtype: DType, size: int = 1) -> str:
    element = element_name(dtype)
    return element if size == 1 else f"{element}[{size}]"


def _loops(sizes: Shape, reduced: list[int]) -> str:
    return ", ".join(f"{'sum ' * (n in reduced)}i{n} < {size}" for n, size in enumerate(sizes))


def _indented(lines: Iterable[str]) -> Lines:
    return (f"  {line}" for line in lines)


class RoutinePrinter:
    """Prints one routine, and numbers its values in the order in which it meets them."""

    def __init__(self) -> None:
        self._names: dict[Value, str] = {}

    def routine(self, name: str, routine: Routine) -> str:
        groups = {"state": routine.state, "inputs": routine.inputs, "outputs": routine.outputs}
        ports = [f"{role}({self.typed(values)})" for role, values in groups.items() if values]
        lines = [" ".join(["routine", name, *ports, "{"]), *self.block(routine.body), "}"]
        return "".join(f"{line}\n" for line in lines)

    def name(self, value: Value) -> str:
        if value.placeholder:
            return "undefined"
        if value.data is not None and value.is_scalar:
            return str(value.data[0]).lower()
        prefix = "%" if value.data is None else "%const"
        return self._names.setdefault(value, f"{prefix}{len(self._names)}")

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.name, values))

    def typed(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(x)}: {_type(x.dtype, x.size)}" for x in values)

    def position(self, view: View, counter: str = "i") -> str:
        terms = [
            f"{counter}{loop}" if stride == 1 else f"{stride}*{counter}{loop}"
            for loop, stride in enumerate(view.strides)
            if stride
        ]
        terms += [self.name(view.shift)] if view.shift else []
        terms += [str(view.offset)] if view.offset or not terms else []
        return " + ".join(terms).replace("+ -", "- ")

    def view(self, view: View, counter: str = "i") -> str:
        position = self.position(view, counter)
        return f"index({position})" if view.base is IOTA else f"{self.name(view.base)}[{position}]"

    def tensor(self, view: View) -> str:
        """A view with axes of its own, `a0` and so on."""
        return f"{self.view(view, 'a')} as {'x'.join(map(str, view.shape)) or 'scalar'}"

    def block(self, block: Block) -> Lines:
        for op in block.ops:
            yield from _indented(self.op(op))
        if block.yields:
            yield f"  yield {self.names(block.yields)}"

    def op(self, op: Op) -> Lines:
        results = self.typed(op.defines())
        head, *rest = self._right_side(op)
        yield f"{results} = {head}" if results else head
        yield from rest

    def _right_side(self, op: Op) -> Lines:
        match op:
            case Compute():
                notes = f" fault {op.fault}" * bool(op.fault) + " unflushed" * op.is_unflushed
                yield f"{op.kind.spelling} {self.names(op.operands)}{notes}"
            case Load():
                yield self.view(op.view)
            case Nest():
                yield from self._nest(op)
            case Contraction():
                yield from self._contraction(op)
            case Branch():
                yield f"if {self.name(op.condition)}{', either will do' * op.is_either} {{"
                yield from self.block(op.then)
                yield "} else {"
                yield from self.block(op.otherwise)
                yield "}"
            case Loop():
                yield f"loop ({self.typed(op.carried)}) from ({self.names(op.inits)}) {{"
                yield from [f"  {self._kernel(op.kernel)}"] if op.kernel else ()
                yield from self.block(op.body)
                yield "}"
            case ExternalCall():
                operands = ", ".join(map(self.tensor, op.operands))
                yield f"call {op.external.symbol}({operands}){self._keeping(op.kept)}"
            case Slide():
                yield f"slide {op.length} of {self.name(op.kept)}, then {self.name(op.newest)}"
            case Fft():
                name = "irfft" if op.inverse else "rfft"
                kernel = f", {self._kernel(op.kernel)}" if op.kernel else ""
                yield f"{name} {op.length} of {self.tensor(op.source)}{kernel}"
            case Output():
                first = f" first {self.name(op.count)}" if op.count else ""
                yield f"output {self.name(op.port)} = {self.name(op.value)}{first}"
            case Flush():
                yield f"flush {'on' if op.is_on else 'off'}"
            case Pin():
                yield f"pin {self.name(op.value)}"
            case _:
                raise TypeError(f"not an op: {op!r}")

    def _keeping(self, kept: Value | None) -> str:
        return f" keeping {self.name(kept)}" if kept else ""

    def _nest(self, nest: Nest) -> Lines:
        yield f"nest ({_loops(nest.sizes, nest.reduced)}){self._keeping(nest.kept)} {{"
        for op in nest.body:
            yield from _indented(self.op(op))
        yield from _indented(map(self._write, nest.writes))
        yield "}"

    def _write(self, write: Write) -> str:
        line = f"{self.view(write.target)} = {self.name(write.value)}"
        if write.accumulator and write.start:
            line += f", carried as {self.name(write.accumulator)} from {self.name(write.start)}"
        return line

    def _contraction(self, op: Contraction) -> Lines:
        yield f"contraction ({_loops(op.sizes, op.reduced)}){self._keeping(op.kept)} {{"
        if op.kernel:
            yield f"  {self._kernel(op.kernel)}"
        yield f"  lhs {self._factor(op.lhs)}"
        yield f"  rhs {self._factor(op.rhs)}"
        yield f"  {self.typed([op.epilogue.total])} = sum"
        for part in op.epilogue.body:
            yield from _indented(self.op(part))
        yield f"  {self.view(op.target)} = {self.name(op.epilogue.result)}"
        if op.pool:
            header, *rest = self._nest(op.pool)
            yield from _indented([f"pooled by {header}", *rest])
        yield "}"

    def _kernel(self, kernel: KernelChoice) -> str:
        arrays = {"constants": kernel.constants, "scratch": kernel.scratch}
        notes = [f" {role}({self.typed(values)})" for role, values in arrays.items() if values]
        return f"kernel {kernel.name}{''.join(notes)}"

    def _factor(self, factor: Factor) -> str:
        text = f"{_type(factor.dtype)} "
        text += self.tensor(factor.source) if factor.is_padded else self.view(factor.view)
        if factor.zero_point:
            text += f" less {factor.zero_point}"
        if factor.is_padded:
            padding = ", ".join(f"{before}:{after}" for before, after in factor.padding)
            text += f" padded ({padding}) at ({', '.join(map(self.position, factor.indices))})"
        return text
