"""The child process of `tflite_session.py`: it loads a model and runs it, on pickled requests."""

import os
import pickle
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

MICRO = "tflite-micro"
LITERT = "LiteRT"

Inference = Callable[[Sequence[Any]], list[Any]]


def _under_micro(data: bytes, outputs: int, arena_bytes: int) -> Inference:
    runtime = import_module("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(data, arena_size=arena_bytes)

    def infer(inputs: Sequence[Any]) -> list[Any]:
        for position, value in enumerate(inputs):
            interpreter.set_input(value, position)
        interpreter.invoke()
        return [interpreter.get_output(position) for position in range(outputs)]

    return infer


def _under_litert(data: bytes) -> Inference:
    litert = import_module("ai_edge_litert.interpreter")
    kernels = litert.OpResolverType.BUILTIN_REF
    interpreter = litert.Interpreter(model_content=data, experimental_op_resolver_type=kernels)
    sources = [port["index"] for port in interpreter.get_input_details()]
    results = [port["index"] for port in interpreter.get_output_details()]
    is_allocated = False

    def infer(inputs: Sequence[Any]) -> list[Any]:
        nonlocal is_allocated
        if not is_allocated:  # Only now are the sizes known that the model leaves open.
            for index, value in zip(sources, inputs, strict=True):
                interpreter.resize_tensor_input(index, value.shape)
            interpreter.allocate_tensors()
            is_allocated = True
        for index, value in zip(sources, inputs, strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return infer


def _load(runtime: str, data: bytes, outputs: int, arena_bytes: int) -> Inference:
    return _under_micro(data, outputs, arena_bytes) if runtime == MICRO else _under_litert(data)


def _serve() -> None:
    """Answers each request with a result and None, or with None and what went wrong."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The runtimes print.
    infer: Any = None
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        verb, *arguments = pickle.load(sys.stdin.buffer)
        try:
            infer = _load(*arguments) if verb == "load" else infer
            answer = infer(*arguments) if verb == "run" else None, None
        except Exception as failure:  # Their exceptions have no common base.
            answer = None, str(failure)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
