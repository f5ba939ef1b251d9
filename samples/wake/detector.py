"""Joins wake.lus to a model, and runs it on this machine."""

from pathlib import Path

import numpy as np

import lusc
from samples.wake.speech import Samples

PROGRAM = Path(__file__).with_name("wake.lus")


def load(model: Path) -> lusc.Program:
    """`model` is a file that defines the node `model`."""
    return lusc.load(PROGRAM, with_files=[model])


def firings(program: lusc.Program, samples: Samples) -> list[int]:
    """The samples on which the flag is up."""
    woke = program.instantiate().run({"x": samples})["woke"]
    return np.flatnonzero(woke.values).tolist()
