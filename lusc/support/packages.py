"""The packages that only some commands need."""

import re
from importlib import import_module

from lus.diagnostics import Code, Error, error

OLDEST = {"onnx": "1.19", "jaxlib": "0.10.1", "tflite": "2.18"}
"""Older releases misread models. pip holds these bounds only for those who name the extra."""


def missing(package: str, purpose: str) -> Error:
    """The error for a package that is not installed. `purpose` is what needs it."""
    message = f"{purpose} needs the package `{package}`"
    return error(Code.UNSUPPORTED, message, help=f"install it with `pip install {package}`")


def require(package: str, purpose: str) -> None:
    """Refuses if one of the packages in `OLDEST` is missing or too old."""
    try:
        found = import_module(package).__version__
    except ModuleNotFoundError as failure:
        raise missing(package, purpose) from failure
    if _numbers(found) < _numbers(OLDEST[package]):
        message = f"{purpose} needs {package} {OLDEST[package]} or later, but this is {found}"
        help = f"upgrade it with `pip install --upgrade {package}`"
        raise error(Code.UNSUPPORTED, message, help=help)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
