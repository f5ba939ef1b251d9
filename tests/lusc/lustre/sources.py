"""Short ways to check and run Lustre that is written in a test."""

from textwrap import dedent

import lusc
from lusc import pipeline
from tests import programs

BACKENDS = ["reference", "native"]


def checked(text, **options):
    return pipeline.check_text(dedent(text).lstrip("\n"), "test.lus", **options)


def program(text, **options):
    """A program that has no diagnostic, not even a warning."""
    loaded = lusc.loads(dedent(text), "test.lus", **options)
    assert not loaded.diagnostics, loaded.diagnostics[0]
    return loaded


def trace(text, backend="reference", **inputs):
    return programs.trace(program(text), backend, **inputs)


def blamed(text, **options):
    """Each diagnostic's code, with the text that it underlines."""
    return [(str(d.code), underlined(d.span)) for d in checked(text, **options).diagnostics]


def underlined(span):
    return (span.text or "")[span.column - 1 :][: span.length]
