"""jaxlib in a process of its own, since MLIR's readers can crash or hang on damaged input."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from lus.diagnostics import Code, Error, Span, error
from lusc.importers.stablehlo.source import Source

_SECONDS = 120
_BYTES_A_SECOND = 100_000


def parse_isolated(data: bytes, file: str, shapes: Mapping[str, Sequence[int]]) -> Source:
    if find_spec("jaxlib") is None:
        advice = "install it with `pip install 'xdsl-lus[stablehlo]'`"
        raise error(Code.UNSUPPORTED, "reading StableHLO needs jaxlib", Span(file), advice)
    damaged = error(Code.INPUT, "jaxlib cannot read this as StableHLO; is it damaged?", Span(file))
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((data, file, dict(shapes))),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            timeout=_SECONDS + len(data) / _BYTES_A_SECOND,
            check=True,
        )
    except subprocess.SubprocessError:
        raise damaged from None
    answer: Source | Error = pickle.loads(child.stdout)
    if isinstance(answer, Error):
        raise answer
    return answer


def _serve() -> None:
    data, file, shapes = pickle.load(sys.stdin.buffer)
    try:
        from lusc.importers.stablehlo.parse import parse

        answer = parse(data, file, shapes)
    except ImportError as failure:
        advice = "upgrade it with `pip install --upgrade jaxlib`"
        answer = error(Code.UNSUPPORTED, f"cannot use jaxlib: {failure}", Span(file), advice)
    except Error as failure:
        answer = failure
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
