"""What a C file holds besides its entry points: headers, constants and shared functions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lusc.codegen import c
from lusc.codegen.targets import Target
from lusc.codegen.writing.pool import Pool

_HEADERS = Path(__file__).parent.parent / "include"
_INCLUDE = re.compile(r'^#include "(.*)"\n', re.MULTILINE)
_FUNCTION = re.compile(r"\blus_\w+_\d+\b")
_PREFIXES = {1: "lus_one_", 4: "lus_four_", 8: "lus_eight_"}

_INLINED_FUNCTIONS = 64
"""Those that come later stay out of line, so that their callers do not grow without bound."""


class Unit:
    """A C file in the making."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.pool = Pool(target)
        self.definitions: list[c.Function] = []
        self._functions: dict[str, str] = {}
        self._headers: dict[str, str] = {}
        self.include("base.h")

    @property
    def headers(self) -> list[c.Statement]:
        return [c.Line(text) for text in self._headers.values()]

    def text(self, roots: Sequence[c.Statement]) -> str:
        """Prints the roots and the functions that they reach, since compilers warn of any other."""
        parts = [c.text(roots)]
        called = set(_FUNCTION.findall(parts[0]))
        for function in reversed(self.definitions):
            if function.name in called:
                parts.append(c.text([function]))
                called.update(_FUNCTION.findall(parts[-1]))
        return "".join(reversed(parts))

    def include(self, header: str) -> None:
        """Pastes in a file of `include/`. One in angle brackets is left to the compiler."""
        if header.startswith("<"):
            self._headers[header] = f"#include {header}\n"
        elif header not in self._headers:
            text = (_HEADERS / header).read_text()
            for needed in _INCLUDE.findall(text):
                self.include(needed)
            self._headers[header] = _INCLUDE.sub("", text)
            if header == "vector.h" and self.target.has_helium:
                self.include("helium_floats.h")

    def include_for_lanes(self, header: str, lanes: int) -> str:
        """Pastes it as a target with so many lanes of `f32` would see it.

        Gives what its names then start with in place of `lus_`.
        """
        prefix = _PREFIXES[lanes]
        key = prefix + header
        if header == "ieee.h" or key in self._headers:
            return prefix
        text = (_HEADERS / header).read_text()
        for needed in _INCLUDE.findall(text):
            self.include_for_lanes(needed, lanes)
        if header == "base.h":
            defines = replace(self.target, vector_bytes=4 * lanes if lanes > 1 else 0).defines
            text = "".join(f"#define {name} {value}\n" for name, value in defines.items()) + text
        text = _INCLUDE.sub("", text).replace("lus_", prefix).replace("LUS_", prefix.upper())
        self._headers[key] = text
        return prefix

    def function(
        self,
        hint: str,
        parameters: Sequence[c.Declare],
        body: Sequence[c.Statement],
        result: str = "void",
        is_small: bool = False,
        is_apart: bool = False,
    ) -> str:
        """The name of a static function, which equal ones share. It must hold no `Later`.

        One that `is_apart` is never inlined, so that it has all the registers to itself.
        """
        function = c.Function(result, hint, parameters, body)
        key = c.text([function])
        if key not in self._functions:
            may_inline = is_small or len(self.definitions) < _INLINED_FUNCTIONS
            self._functions[key] = self.define(function, may_inline and not is_apart)
        return self._functions[key]

    def define(self, function: c.Function, may_inline: bool) -> str:
        name = f"lus_{function.name}_{len(self.definitions)}"
        result = f"{'static LUS_CODE' if may_inline else 'LUS_APART'} {function.result}"
        self.definitions.append(replace(function, result=result, name=name))
        return name
