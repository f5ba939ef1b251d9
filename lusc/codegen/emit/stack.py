"""A bound on the stack that a call of a C file's entry points takes, in an optimized build.

A frame is charged as if every register were saved and every variable spilled. That is far more than
a compiler needs, and still little, since `variables.py` cuts long functions.
"""

import re
from collections.abc import Iterable, Sequence
from math import prod

from lus.base.multiples import round_up
from lusc.codegen import c
from lusc.codegen.emit.variables import nodes_in
from lusc.codegen.targets import Target

_WIDTHS = (("_Complex", 16), ("double", 8), ("int64", 8))
_BOUNDS = re.compile(r"\[(\d+)\]")
_VECTOR = re.compile(r"lus_(four_|eight_)?v")
_REDUCES_ANGLES = re.compile(r"(lus_\w*f32_)?(sin|cos|tan)f?|c(exp|sin|cos|tan|tanh)")
"""For a large angle, the C library works in long arrays of digits."""
_HEADER_OR_COPY = re.compile(r"(?i:lus_).*|mem(cpy|move|set)|sizeof|(sqrt|fabs|copysign)f?")

_ANGLE_BYTES = 1024
_MATH_BYTES = 320
_HELPER_BYTES = 128
"""For a function of `include/`, a copy, or the compiler's own routines, as for `double`."""
_LINKER_BYTES = 4096
"""A dynamic linker saves all vector registers the first time that it resolves a name."""


def stack_bound(
    functions: Sequence[c.Function], entries: Sequence[c.Function], target: Target
) -> int:
    """In bytes, without what externals take. Each function must come after those that it calls."""
    frames = _Frames(target)
    for function in functions:
        frames.add(function, frames.saved_bytes)
    for function in entries:
        frames.add(function, frames.saved_integer_bytes)
    deepest = max(frames.depths[function.name] for function in entries)
    deepest += _LINKER_BYTES if frames.is_host else 0
    return round_up(deepest, 16)


class _Frames:
    """Adds up the frames along the deepest chain of calls from each function."""

    def __init__(self, target: Target) -> None:
        self.depths: dict[str, int] = {}
        self.is_host = not target.has_small_stack
        self._vector_bytes = target.vector_bytes
        self._word = 4 if target.spares_memory else 8
        self.saved_integer_bytes = 10 * self._word
        floats = target.registers * target.vector_bytes if self.is_host else 16 * self._word
        self.saved_bytes = self.saved_integer_bytes + floats + target.vector_bytes
        """With room to align the frame."""

    def add(self, function: c.Function, saved_bytes: int) -> None:
        body = function.body or ()
        calls = [node for node in nodes_in(body) if isinstance(node, c.Call)]
        # Where a callee is inlined, the addresses that it was passed may be kept across a loop.
        passed = sum(len(call.arguments) for call in calls if call.callee in self.depths)
        own = saved_bytes + self._scope([*function.parameters, *body]) + passed * self._word
        callees = (self._depth(call.callee) for call in calls)
        self.depths[function.name] = own + max([self._depth("lus_"), *callees])

    def _depth(self, callee: str) -> int:
        if callee in self.depths:
            return self.depths[callee]
        helper = _HELPER_BYTES + 16 * self._vector_bytes * bool(_VECTOR.match(callee))
        if _REDUCES_ANGLES.fullmatch(callee):
            return helper + _ANGLE_BYTES
        return helper if _HEADER_OR_COPY.fullmatch(callee) else _MATH_BYTES

    def _scope(self, statements: Iterable[c.Statement]) -> int:
        """The variables of a scope, and those of the largest one inside it."""
        own = 0
        inner = 0
        for statement in statements:
            match statement:
                case c.Declare(type, name):
                    own += self._width(type) * prod(map(int, _BOUNDS.findall(name)))
                case c.If(_, then, otherwise):
                    inner = max(inner, self._scope(then), self._scope(otherwise))
                case c.For(body=body) | c.While(body=body) | c.Compound(body):
                    inner = max(inner, self._word + self._scope(body))
        return own + inner

    def _width(self, type: str) -> int:
        if "*" in type:
            return self._word
        if _VECTOR.search(type):
            return max(self._vector_bytes, 8)
        return next((width for word, width in _WIDTHS if word in type), self._word)
