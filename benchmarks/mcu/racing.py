"""Runs a filter or a transform on the Cortex-M4, as our node and as calls of CMSIS-DSP."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

import lusc
from benchmarks.mcu import cmsis_dsp
from benchmarks.mcu.emulating import emulate
from benchmarks.mcu.signals import Array, Routine, Work
from lusc.codegen import c

TARGET = "cortex-m4"
CALLS = 12
_DRIVER = Path(__file__).with_name("calls.c")
_AGREEMENT = 1e-5
"""Of the largest value. Integers may differ by 1, since CMSIS-DSP rounds down."""


class Cost(NamedTuple):
    instructions: float
    """Of one call, as a mean."""
    flash: int
    ram: int
    """With the deepest stack, and the buffers for one call's samples."""


class Race(NamedTuple):
    ours: Cost
    theirs: Cost
    routine: str
    """The quickest of CMSIS-DSP's."""


def race(work: Work, folder: Path) -> Race:
    """Raises unless the results agree."""
    noise = np.random.default_rng(0).uniform(-0.9, 0.9, (CALLS, work.inputs))
    inputs = (noise if work.dtype.kind == "f" else noise * 16384).astype(work.dtype)
    ours, outputs = _ours(work, np.array([*map(work.as_ours, inputs)]), folder)
    outputs = np.array([*map(work.as_theirs, outputs)], float)
    costs: dict[str, Cost] = {}
    for peer in work.peers:
        arguments = cmsis_dsp.build_arguments(peer.modules)
        header = _header("arm_math.h", peer, work, work.inputs, work.outputs)
        costs[peer.name], expected = _run(header, arguments, inputs, folder)
        allowed = _AGREEMENT * np.abs(expected).max() if work.dtype.kind == "f" else 1
        assert np.abs(outputs - expected).max() <= allowed, f"{peer.name} gives other results"
    quickest = min(costs, key=costs.__getitem__)
    return Race(ours, costs[quickest], quickest)


def _ours(work: Work, inputs: Array, folder: Path) -> tuple[Cost, Array]:
    lustre = folder / "work.lus"
    lustre.write_text(work.lustre)
    code = lusc.load(lustre, constants=work.constants).compile(target=TARGET)
    (folder / "work.c").write_text(code.source)
    (folder / "work.h").write_text(code.header)
    result = code.interface.outputs[-1]
    ports = "in, ticks, out, present" if result.clock else "(void *)in, (void *)out"
    call = f"work_run(&it, {work.cycles}, {ports}, NULL);"
    definitions = f"static work_state it; static bool ticks[{work.cycles}], present[{work.cycles}];"
    routine = Routine("work", (), definitions, "work_reset(&it);", call)
    # Room for a value in each cycle, as the header asks.
    room = work.cycles * result.size * result.dtype.itemsize // work.dtype.itemsize
    header = _header("work.h", routine, work, inputs.shape[1], room)
    cost, outputs = _run(header, ["-O2", folder / "work.c"], inputs, folder)
    return cost, outputs[:, : work.outputs] if result.clock else outputs


def _header(library: str, routine: Routine, work: Work, inputs: int, outputs: int) -> str:
    return f"""
        #include "{library}"
        #define CALLS {CALLS}
        static {c.storage_type(work.dtype)} in[{inputs}], out[{outputs}];
        {routine.definitions}
        static void set_up(void) {{ {routine.set_up} }}
        static void call(void) {{ {routine.call} }}
    """


def _run(
    header: str, arguments: Sequence[str | Path], inputs: Array, folder: Path
) -> tuple[Cost, Array]:
    """Builds and runs an image. Gives its cost, and the outputs of each call."""
    (folder / "calls.h").write_text(header)
    ran = emulate(TARGET, [f"-I{folder}", _DRIVER, *arguments], inputs.tobytes(), folder)
    cost = Cost(fmean(ran.instructions), ran.flash, ran.ram + ran.stack)
    return cost, np.frombuffer(ran.written, inputs.dtype).reshape(CALLS, -1)
