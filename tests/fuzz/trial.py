"""Takes one text as far through the compiler as it goes, and objects to anything but a clean end."""

import signal
from contextlib import contextmanager

from lus.base.types import is_data
from lus.builder.expand import expansion
from lus.diagnostics import Error
from lus.text.printer import to_text
from lus.upstream.verify import verify_op
from lusc import pipeline
from lusc.views.diagnostics import render

CPU_SECONDS = 10


class Hang(BaseException):
    pass


@contextmanager
def _time_limit():
    def expire(*_):
        raise Hang

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@_time_limit()
def lowered_or_refused(text, folder="."):
    """The lowered text, or None after located errors."""
    checked = pipeline.check_text(text, "mutant.mlir", folder)
    _expect_located(checked.diagnostics)
    if not checked.ok:
        return None
    for generic in (False, True):
        printed = to_text(checked.module, generic=generic)
        again = pipeline.check_text(printed, "printed.mlir", folder)
        assert again.ok, f"what we print is refused: {again.diagnostics[0].message}"
        assert to_text(again.module, generic=generic) == printed, "printing is not stable"
    try:
        lowered = pipeline.lower(checked.module)
    except Error as problem:
        _expect_located(problem.diagnostics)
        return None
    pipeline.verify(lowered)
    _expand(lowered)
    return to_text(lowered)


def _expect_located(diagnostics):
    render(diagnostics)
    for diagnostic in diagnostics:
        assert diagnostic.span and diagnostic.span.line, f"no location: {diagnostic.message}"
        assert "is malformed" not in diagnostic.message, diagnostic.message


def _expand(module):
    for op in module.walk():
        if all(map(is_data, (*op.operand_types, *op.result_types))) and (block := expansion(op)):
            assert block.last_op.operand_types == op.result_types
            for inner in block.walk():
                verify_op(inner)
