"""Text through our parser and printer, and through mlir-opt."""

import subprocess
from io import StringIO

from lus.upstream.context import make_context
from lus.upstream.parser import FixedParser
from lus.upstream.printer import FixedPrinter
from lus.upstream.verify import verify_op
from tests.support import tool

SPLIT = "\n// -----\n"


def parse(text):
    module = FixedParser(make_context(), text, "test.mlir").parse_module()
    for op in module.walk():
        verify_op(op)
    return module


def attribute(text):
    parser = FixedParser(make_context(), text)
    value = parser.parse_attribute()
    assert parser.pos == len(text)
    return value


def printed(op, generic=False):
    stream = StringIO()
    FixedPrinter(stream, print_generic_format=generic).print_op(op)
    return stream.getvalue()


def attribute_text(value):
    stream = StringIO()
    FixedPrinter(stream).print_attribute(value)
    return stream.getvalue()


def _run(text, *flags):
    command = [tool("mlir-opt-22"), "--allow-unregistered-dialect", "--mlir-disable-threading"]
    return subprocess.run([*command, *flags], input=text.encode(), capture_output=True, timeout=60)


def mlir_opt(text, *flags):
    done = _run(text, *flags)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout.decode()


def accepted_by_mlir(texts):
    """A verdict on each text, from one run."""
    chunks = _run(SPLIT.join(texts), "--split-input-file").stdout.split(b"// -----\n")
    assert len(chunks) == len(texts)
    return [bool(chunk.strip()) for chunk in chunks]
