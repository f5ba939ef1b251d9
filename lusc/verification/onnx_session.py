"""An ONNX model under ONNX Runtime."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from lus.arrays import Array
from lusc.support import packages
from lusc.verification.session import ModelSession, RuntimeFailure

_QUIET = 4
_BFLOAT16 = 16
"""ONNX's number for a type that the runtime does not take or give as a NumPy array."""


class OnnxSession(ModelSession):
    runtime = "ONNX Runtime"

    def __init__(self, path: Path) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise packages.missing("onnxruntime", "--against") from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _QUIET
        options.intra_op_num_threads = 1
        # The model as written is the oracle, and some rewrites change what is rounded where.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with self._failing_to("load"):
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        optional = self._session.get_overridable_initializers()
        self.inputs = {
            each.name: each.type.removeprefix("tensor(").rstrip(")")
            for each in (*self._session.get_inputs(), *optional)
        }
        self._ranks = {each.name: len(each.shape) for each in self._session.get_inputs()}
        self.defaults = {each.name for each in optional}
        self.outputs = [each.name for each in self._session.get_outputs()]

    def run(self, given: Mapping[str, Array], wanted: Sequence[str]) -> list[Array]:
        with self._failing_to("run"):
            feeds = {name: _wrapped(self._ranked(name, value)) for name, value in given.items()}
            return list(map(_unwrapped, self._session.run_with_ort_values(wanted, feeds)))

    def _ranked(self, name: str, value: Array) -> Array:
        """A carrier is a scalar in the node, whatever its rank in the model."""
        is_flag = value.dtype == bool and value.ndim == 0
        return value.reshape([1] * self._ranks.get(name, 0)) if is_flag else value

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as problem:  # Its exceptions have no common base.
            raise RuntimeFailure(self.runtime, verb, str(problem)) from None


def _wrapped(array: Array) -> Any:
    from onnxruntime import OrtValue

    array = np.array(array, order="C")
    if array.dtype == ml_dtypes.bfloat16:
        return OrtValue.ortvalue_from_numpy_with_onnx_type(array.view(np.uint16), _BFLOAT16)
    return OrtValue.ortvalue_from_numpy(array)


def _unwrapped(value: Any) -> Array:
    """Copies one of the runtime's values, which may share its memory with an input."""
    if value.element_type() != _BFLOAT16:
        return np.array(value.numpy())
    data = ctypes.string_at(value.data_ptr(), 2 * prod(value.shape()))
    return np.frombuffer(data, ml_dtypes.bfloat16).reshape(value.shape())
