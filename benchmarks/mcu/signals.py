"""The filters and transforms that race CMSIS-DSP: ours in Lustre, and the calls that match it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from lusc.codegen import c

Array = NDArray[Any]
CALL = 64
"""The samples that a filter takes in one call."""


@dataclass(frozen=True)
class Routine:
    """One way to do the work, as C from the array `in` to the array `out`."""

    name: str
    modules: tuple[str, ...]
    definitions: str
    set_up: str
    call: str


@dataclass(frozen=True)
class Work:
    """A node `work`, and the routines of CMSIS-DSP that can do the same."""

    title: str
    lustre: str
    constants: dict[str, Array]
    peers: list[Routine]
    cycles: int
    """Of one call."""
    inputs: int
    outputs: int
    """The elements of one call, as CMSIS-DSP has them."""
    dtype: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.float32))
    as_theirs: Callable[[Array], Array] = np.asarray
    """From our outputs of one call to theirs."""
    as_ours: Callable[[Array], Array] = np.asarray
    """From their inputs of one call to ours."""


def _table(name: str, values: Array) -> str:
    numbers = ", ".join(c.expression(c.literal(x, values.dtype)) for x in values.ravel())
    return f"static const {c.storage_type(values.dtype)} {name}[] = {{{numbers}}};"


def _taps(count: int, cutoff: float) -> Array:
    """A low-pass filter, tilted so that no two taps are equal."""
    return (signal.firwin(count, cutoff) * np.linspace(0.9, 1.1, count)).astype(np.float32)


def fir(count: int, call: int = CALL) -> Work:
    taps = _taps(count, 0.23)
    peer = Routine(
        "arm_fir_f32",
        ("arm_fir_f32", "arm_fir_init_f32"),
        f"{_table('taps', taps[::-1])} arm_fir_instance_f32 it; float kept[{count + call - 1}];",
        f"arm_fir_init_f32(&it, {count}, taps, kept, {call});",
        f"arm_fir_f32(&it, in, out, {call});",
    )
    lustre = f"""open filters;
        const taps: f32[{count}] = 0.0^{count};
        node work(x: f32) returns (y: f32); let y = fir(x, taps); tel"""
    title = f"{count}-tap FIR" + f", {call} samples" * (call != CALL)
    return Work(title, lustre, {"taps": taps}, [peer], call, call, call)


def fir_q15(count: int, call: int = CALL) -> Work:
    taps = np.round(_taps(count, 0.23) * 30000).astype(np.int16)
    peers = [
        Routine(
            name,
            (name, "arm_fir_init_q15"),
            f"{_table('taps', taps[::-1])} arm_fir_instance_q15 it; q15_t kept[{count + call}];",
            f"arm_fir_init_q15(&it, {count}, taps, kept, {call});",
            f"{name}(&it, in, out, {call});",
        )
        for name in ("arm_fir_q15", "arm_fir_fast_q15")
    ]
    lustre = f"""open fixed;
        const taps: q15[{count}] = 0^{count};
        node work(x: q15) returns (y: q15); let y = fir_q15(x, taps); tel"""
    return Work(f"{count}-tap Q15 FIR", lustre, {"taps": taps}, peers, call, call, call, taps.dtype)


def decimator(count: int, factor: int, call: int = CALL) -> Work:
    taps = _taps(count, 0.9 / factor)
    peer = Routine(
        "arm_fir_decimate_f32",
        ("arm_fir_decimate_f32", "arm_fir_decimate_init_f32"),
        f"{_table('taps', taps[::-1])} arm_fir_decimate_instance_f32 it;"
        f"float kept[{count + call - 1}];",
        f"arm_fir_decimate_init_f32(&it, {count}, {factor}, taps, kept, {call});",
        f"arm_fir_decimate_f32(&it, in, out, {call});",
    )
    lustre = f"""open rates;
        const taps: f32[{count}] = 0.0^{count};
        node work(x: f32) returns (tick: bool; y: f32 when tick);
        let (tick, y) = decimate<<{factor}>>(x, taps); tel"""
    title = f"{count} taps, decimating by {factor}"
    return Work(title, lustre, {"taps": taps}, [peer], call, call, call // factor)


def biquads(count: int, call: int = CALL) -> Work:
    """An equalizer, whose sections share no coefficient, and have none of 0, 1 or 2."""
    zeros = np.linspace(0.8, 0.85, count) * np.exp(1j * np.linspace(0.35, 2.7, count))
    poles = np.linspace(0.9, 0.87, count) * np.exp(1j * np.linspace(0.3, 2.8, count))
    rows = [
        [*(0.9 + 0.01 * n) * np.poly([zero, zero.conj()]), *np.poly([pole, pole.conj()])]
        for n, (zero, pole) in enumerate(zip(zeros, poles, strict=True))
    ]
    sections = np.array(rows, np.float32)
    table = _table("factors", np.hstack([sections[:, :3], -sections[:, 4:]]))
    forms = (
        ("arm_biquad_cascade_df2T", "arm_biquad_cascade_df2T_instance_f32", 2),
        ("arm_biquad_cascade_df1", "arm_biquad_casd_df1_inst_f32", 4),
    )
    peers = [
        Routine(
            f"{name}_f32",
            (f"{name}_f32", f"{name}_init_f32"),
            f"{table} {instance} it; float kept[{kept * count}];",
            f"{name}_init_f32(&it, {count}, factors, kept);",
            f"{name}_f32(&it, in, out, {call});",
        )
        for name, instance, kept in forms
    ]
    lustre = f"""open filters;
        const sections: f32[{count}, 6] = 1.0^6^{count};
        node work(x: f32) returns (y: f32); let y = sos(x, sections); tel"""
    return Work(f"{count} biquads", lustre, {"sections": sections}, peers, call, call, call)


def _packed(spectrum: Array) -> Array:
    """CMSIS-DSP keeps the last bin in the place of the first one's imaginary part."""
    return np.concatenate([spectrum[:1], spectrum[-2:-1], spectrum[2:-2]])


def _unpacked(spectrum: Array) -> Array:
    zero = np.zeros(1, spectrum.dtype)
    return np.concatenate([spectrum[:1], zero, spectrum[2:], spectrum[1:2], zero])


def fourier(length: int, inverse: bool = False) -> Work:
    """CMSIS-DSP overwrites its input, and is not charged for a copy of it."""
    modules = "rfft_fast_f32 rfft_fast_init_f32 cfft_f32 cfft_init_f32 cfft_radix8_f32"
    modules += " bitreversal2 common_tables const_structs"
    peer = Routine(
        "arm_rfft_fast_f32",
        tuple(f"arm_{name}" for name in modules.split()),
        "arm_rfft_fast_instance_f32 it;",
        f"arm_rfft_fast_init_{length}_f32(&it);",
        f"arm_rfft_fast_f32(&it, in, out, {int(inverse)});",
    )
    samples = f"f32[{length}]"
    bins = f"complex<f32>[{length // 2 + 1}]"
    name, given, made = ("irfft", bins, samples) if inverse else ("rfft", samples, bins)
    lustre = f"node work(x: {given}) returns (y: {made}); let y = {name}(x); tel"
    work = partial(Work, f"`{name}` of {length}", lustre, {}, [peer], 1, length, length)
    return work(as_ours=_unpacked) if inverse else work(as_theirs=_packed)


WORK: dict[str, Callable[[], Work]] = {
    "fir": partial(fir, 64),
    "decimator": partial(decimator, 96, 4),
    "biquads": partial(biquads, 8),
    "rfft": partial(fourier, 512),
    "short-fir": partial(fir, 15),
    "long-fir": partial(fir, 255),
    "odd-calls": partial(fir, 64, 50),
    "short-calls": partial(fir, 64, 8),
    "q15-fir": partial(fir_q15, 64),
    "halver": partial(decimator, 31, 2),
    "few-biquads": partial(biquads, 3),
    "irfft": partial(fourier, 512, True),
    "long-rfft": partial(fourier, 1024),
}
GOALS = {"fir": 1.3, "decimator": 2.0, "biquads": 1.25, "rfft": 1.25}
"""How many times fewer instructions we should take."""
MORE_RAM = {"rfft": 2000}
"""How many bytes more we may take, the stack included."""
