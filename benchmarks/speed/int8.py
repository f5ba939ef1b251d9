"""Int8 TensorFlow Lite models, against LiteRT with XNNPACK."""

from importlib.util import find_spec

import numpy as np

import lusc
from benchmarks.mcu import models
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race

STEPS = 128
_CHECKED_STEPS = 16


def against_litert(name: str, setting: Setting) -> list[Row]:
    """`name` is a file, or a model's name in the user's folder. It has one input and one output.

    XNNPACK requantizes in floats, and so misses the model's bits: ours are held to tflite-micro's.
    """
    if not (find_spec("ai_edge_litert") and find_spec("tflite_micro")):
        raise Unavailable("install the extra tflite-micro")
    from ai_edge_litert.interpreter import Interpreter
    from tflite_micro.python.tflite_micro import runtime

    try:
        path = models.find(name, setting.tflite)
    except FileNotFoundError as problem:
        raise Unavailable(problem) from None
    program = lusc.import_model(path).load()
    (port,) = program.interface().inputs
    limits = np.iinfo(port.dtype)
    shape = STEPS, *port.shape
    x = np.random.default_rng(0).integers(limits.min, limits.max, shape, port.dtype, endpoint=True)

    ours = setting.instantiate(program)
    (results,) = ours.run({port.label: x}).values()
    oracle = runtime.Interpreter.from_file(path, arena_size=2**25)
    for step in range(_CHECKED_STEPS):
        oracle.set_input(x[step], 0)
        oracle.invoke()
        np.testing.assert_array_equal(results.values[step], oracle.get_output(0), path.stem)

    theirs = Interpreter(str(path), num_threads=1)
    theirs.allocate_tensors()
    theirs.set_tensor(theirs.get_input_details()[0]["index"], x[0])

    def invoke() -> None:
        for _ in range(STEPS):
            theirs.invoke()

    peer = Peer("LiteRT with XNNPACK", invoke, 1, same_result=False)
    return race(setting, f"{path.stem}, int8", STEPS, lambda: ours.run({port.label: x}), [peer])
