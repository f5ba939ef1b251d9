"""Runs uses of composites on every back end, many to a program so that there is one build."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import lusc
from lus import composites
from lus.arrays import element_type
from lus.base.types import tensor
from lus.builder import function
from lus.text.printer import to_text
from tests.lusc.numerics.harness import Functions
from tests.mlir_runner import call
from tests.support import tool

BACKENDS = ["reference", "native", "mlir"]
on_every_backend = pytest.mark.parametrize("backend", BACKENDS)


def type_of(value):
    """A NumPy scalar stands for a scalar, and an array for a tensor."""
    element = element_type(value.dtype)
    return tensor(value.shape, element) if isinstance(value, np.ndarray) else element


@dataclass
class Case:
    name: str
    operands: list
    expected: object
    attributes: dict = field(default_factory=dict)
    tolerance: object = 0
    """The absolute error allowed: one number, or one for each element."""

    @property
    def signature(self):
        types = [type_of(x) for x in self.operands]
        return types, [type_of(self.expected)], composites.to_attributes(**self.attributes)

    def check(self, actual):
        assert actual.dtype == self.expected.dtype and actual.shape == self.expected.shape
        wide = {"c": complex, "i": object}.get(actual.dtype.kind, float)
        actual, expected = np.asarray(actual).astype(wide), np.asarray(self.expected).astype(wide)
        with np.errstate(invalid="ignore"):
            close = (np.abs(actual - expected) <= self.tolerance) | (actual == expected)
        close = np.asarray(close | ((actual != actual) & (expected != expected)), bool)
        label = f"{self.name} {self.attributes} on {', '.join(map(str, self.signature[0]))}"
        assert close.all(), f"{label}: {actual[~close][:4]}, not {expected[~close][:4]}"


def _program(cases):
    inputs, outputs, lines = [], [], []
    for n, case in enumerate(cases):
        types, [result], attributes = case.signature
        names = [f"%x{n}_{i}" for i in range(len(types))]
        inputs += [f"{name}: {type}" for name, type in zip(names, types, strict=True)]
        outputs.append(f"%y{n}: {result}")
        options = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        lines.append(
            f'%y{n} = lus.composite "{case.name}"({", ".join(names)}) {{{options}}}'
            f" : ({', '.join(map(str, types))}) -> {result}"
        )
    body, outputs = "\n".join(lines), ", ".join(outputs)
    return (
        f"lus.node @main({', '.join(inputs)}) -> ({outputs}) {{\n{body}\nlus.yield({outputs})\n}}"
    )


def results(cases, backend):
    """`mlir` runs the lowered program, and so the decompositions, on `mlir-runner`."""
    program = lusc.loads(_program(cases))
    inputs = {f"x{n}_{i}": x for n, case in enumerate(cases) for i, x in enumerate(case.operands)}
    if backend == "mlir":
        return call(program.lower(), "main_step", *inputs.values())
    if backend == "native":
        tool("cc")
    return list(program.instantiate(backend=backend).step(inputs).values())


def check(cases, backend):
    for case, actual in zip(cases, results(cases, backend), strict=True):
        case.check(np.asarray(actual))


def check_decomposition(case):
    """On the evaluator, which would otherwise take a short cut for some composites."""
    composite = composites.builtin(case.name)
    composite.verify(*case.signature)
    text = to_text(function("f", case.signature[0], composite.decompose(*case.signature)))
    case.check(np.asarray(Functions(text).f(*case.operands)[0]))
