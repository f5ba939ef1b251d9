"""Collects what is wrong with a model, so that one run lists all of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from xdsl.utils.exceptions import VerifyException

from lus.diagnostics import Diagnostic, Error
from lusc.arrays.refusals import Malformed, NotKnown, Refusal
from lusc.importers.labels import flag

# What NumPy and the verifiers raise on sizes and attributes that make no sense together.
_NONSENSE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, VerifyException)


class Blocked(Exception):
    """A step needs the result of one whose refusal has been recorded."""


class Problems:
    """The refusals so far, each blamed on the part of the model that met it."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._found)

    def require_none(self) -> None:
        """Raises one `Error` with every problem, if there is any."""
        if self._found:
            raise Error(self._found)

    @contextmanager
    def trying(self, culprit: str) -> Iterator[None]:
        """Records a refusal, and goes on after the block."""
        with suppress(Blocked), self.blaming(culprit):
            yield

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """Forgets any refusal and goes on after the block, for a caller that has another way."""
        before = dict(self._found)
        with self.trying("a first attempt"):
            yield
        self._found = before

    @contextmanager
    def blaming(self, culprit: str) -> Iterator[None]:
        """Records a refusal, and raises `Blocked` in its place."""
        try:
            with np.errstate(all="ignore"):
                yield
        except (Refusal, Error, *_NONSENSE) as problem:
            refusal = _as_refusal(problem)
            found = Diagnostic(refusal.code, f"{culprit}: {refusal}", help=help_for(refusal))
            self._found[found] = None
            raise Blocked from None


def help_for(refusal: Refusal) -> str | None:
    """Returns a refusal's way out, with the options that would make an unknown value known."""
    if not isinstance(refusal, NotKnown) or not refusal.inputs:
        return refusal.help
    flags = " ".join(flag("--fix", name, "VALUE") for name in refusal.inputs)
    fixing = f"if it is the same on every cycle, pass {flags}"
    return f"{refusal.help}; or {fixing}" if refusal.help else fixing


def _as_refusal(problem: Exception) -> Refusal:
    if isinstance(problem, Refusal):
        return problem
    if isinstance(problem, Error):
        return Malformed(problem.diagnostics[0].message)
    return Malformed(f"its inputs and attributes do not fit together ({problem})")
