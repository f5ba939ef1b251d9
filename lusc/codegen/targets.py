"""The machines that code can be generated for."""

import platform
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from pathlib import Path


class ByteDot(IntEnum):
    """An instruction that adds four products of bytes to each lane. One factor is always signed."""

    NONE = 0
    SIGNED = 1
    UNSIGNED = 2


@dataclass(frozen=True)
class Target:
    """What the code generator needs to know of a machine."""

    name: str
    vector_bytes: int = 0
    """0 where there are no vector types, and the code is plain C99."""
    registers: int = 16
    """How many vectors, or floats where there are none, the registers hold."""
    fma_bits: int = 0
    """The widest float whose multiply-add is one instruction."""
    flags: tuple[str, ...] = ()
    """What GCC and Clang need to be told in order to use all this."""
    features: tuple[str, ...] = ()
    """What the processor must have, as `processor_features` names it."""
    byte_dot: ByteDot = ByteDot.NONE
    has_dsp: bool = False
    """Whether it has Arm's instructions on the two halves of a word."""
    has_helium: bool = False
    """Whether its vectors are Helium's, which have no 64-bit lanes and always flush subnormals."""
    spares_memory: bool = False
    """Whether memory is dearer than time, as on a microcontroller."""

    @property
    def alignment(self) -> int:
        return self.vector_bytes if self.vector_bytes and not self.spares_memory else 8

    @property
    def has_small_stack(self) -> bool:
        """Whether it is a microcontroller, or may be one."""
        return self.spares_memory or not self.vector_bytes

    @property
    def has_scalar_fpu(self) -> bool:
        """Whether its floats go through the 32 registers of an Arm FPU, and no vectors."""
        return self.has_dsp and not self.vector_bytes

    @property
    def defines(self) -> dict[str, int]:
        """The macros that must come before any file of `include/`."""
        return {
            "LUS_VECTOR_BYTES": self.vector_bytes,
            "LUS_FMA_BITS": self.fma_bits,
            "LUS_BYTE_DOT": int(self.byte_dot),
        }

    def lanes(self, element_bytes: int) -> int:
        if self.has_helium and element_bytes == 8:
            return 1
        return max(1, self.vector_bytes // element_bytes)


def _x86(name: str, vector_bytes: int, registers: int, *features: str) -> Target:
    flags = tuple(f"-m{feature.lower().removesuffix('3')}" for feature in features)
    return Target(name, vector_bytes, registers, 64 * ("FMA3" in features), flags, features)


def _with_vnni(plain: Target, feature: str) -> Target:
    """It needs no more flags, since only inline assembly names the instructions."""
    features = (*plain.features, feature)
    return replace(plain, name=f"{plain.name}-vnni", features=features, byte_dot=ByteDot.UNSIGNED)


_AVX512 = _x86("avx512", 64, 32, "AVX2", "FMA3", "AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ")
_AVX2 = _x86("avx2", 32, 16, "AVX2", "FMA3")
_X86 = (
    _with_vnni(_AVX512, "AVX512VNNI"),
    _AVX512,
    _with_vnni(_AVX2, "AVXVNNI"),
    _AVX2,
    _x86("sse2", 16, 16, "SSE2"),
)
_AARCH64 = (
    Target("neon-dot", 16, 32, 64, features=("ASIMDDP",), byte_dot=ByteDot.SIGNED),
    Target("neon", 16, 32, 64),
)
_PORTABLE = Target("portable")
_CORTEX_M4 = Target(
    "cortex-m4",
    registers=32,
    fma_bits=32,
    flags=("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    has_dsp=True,
    spares_memory=True,
)
_CORTEX_M55 = Target(
    "cortex-m55",
    vector_bytes=16,
    registers=8,
    fma_bits=32,
    flags=("-mcpu=cortex-m55", "-mthumb", "-mfloat-abi=hard"),
    has_dsp=True,
    has_helium=True,
    spares_memory=True,
)
_TARGETS = {each.name: each for each in (*_X86, *_AARCH64, _PORTABLE, _CORTEX_M4, _CORTEX_M55)}

NAMES = ("host", *_TARGETS)


def target(name: str) -> Target:
    """One of `NAMES`; `host` is the best of the others that this machine runs."""
    return runnable()[0] if name == "host" else _TARGETS[name]


@cache
def runnable() -> tuple[Target, ...]:
    """The targets whose code this machine runs, best first."""
    family = _AARCH64 if platform.machine().lower() in ("aarch64", "arm64") else _X86
    present = processor_features()
    return *(each for each in family if present.issuperset(each.features)), _PORTABLE


def processor_features() -> frozenset[str]:
    """What this machine can run. NumPy asks both the processor and the system."""
    from importlib import import_module

    found = getattr(import_module("numpy._core._multiarray_umath"), "__cpu_features__", {})
    found = {"AVXVNNI": _linux_reports(b"avx_vnni"), **found}  # NumPy does not ask for this one.
    return frozenset(name for name, present in found.items() if present)


def _linux_reports(flag: bytes) -> bool:
    """Whether the first processor has a flag. Describing all the others would take a while."""
    try:
        with Path("/proc/cpuinfo").open("rb") as lines:
            return flag in next((line for line in lines if line.startswith(b"flags")), b"").split()
    except OSError:
        return False
