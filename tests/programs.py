"""Short ways to check, lower and run a program that is written in a test."""

from textwrap import dedent

import lusc
from lus.text.printer import to_text
from lusc import pipeline


def checked(text, **options):
    return pipeline.check_text(dedent(text).lstrip("\n"), **options)


def verdict(text):
    """Each diagnostic's code and line."""
    return [(str(d.code), d.span.line) for d in checked(text).diagnostics]


def only_diagnostic(text):
    (diagnostic,) = checked(text).diagnostics
    return diagnostic


def lowered(text):
    return pipeline.lower(checked(text).require())


def lowered_text(text):
    return to_text(lowered(text))


def trace(program, backend="reference", cycles=None, externals=None, **inputs):
    """Each output's value in each cycle, from each input's; `None` is absent."""
    if isinstance(program, str):
        program = lusc.loads(dedent(program))
    instance = program.instantiate(backend=backend, externals=externals)
    rows = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
    steps = [instance.step(row) for row in rows or [{}] * cycles]
    return {
        port: [None if s[port] is None else _plain(s[port]) for s in steps] for port in steps[0]
    }


def _plain(value):
    return value.tolist() if hasattr(value, "tolist") else value
