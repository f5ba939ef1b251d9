"""Blocks on a Cortex-M4: the bits of single steps however a trace is cut."""

import re

import numpy as np
import pytest
from scipy import signal

import lusc
from lusc.codegen import c
from lusc.runtime.toolchain import zig_compiler
from tests.lusc.codegen.rig import reference
from tests.lusc.firmware.test_stack import deepest_chain
from tests.lusc.transforms.blocks.filters import cascade
from tests.lusc.transforms.blocks.test_accuracy import HIGH_PASS, LOW_PASS, NOTCH, signals
from tests.machines import compile_for, run

M4 = "cortex-m4"
CUT = (64, 3, 50, 1, 16, 97, 33, 15, 128)
STEPPED = (1,)
RANDOM = np.random.default_rng(0)

DRIVER = """
#include <stdio.h>
#include "main.h"
static main_state state;
{buffers}
int main(void) {{
  size_t header[2], calls[16], start, cycles, n, turn;
  while (fread(header, sizeof header, 1, stdin) == 1) {{
    size_t ticks[8] = {{0}};
    if (fread(calls, sizeof *calls, header[1], stdin) != header[1]) return 1;
    if (fread(x, sizeof *x, header[0], stdin) != header[0]) return 1;
    main_reset(&state);
    for (start = turn = 0; start < header[0]; start += cycles) {{
      cycles = calls[turn++ % header[1]];
      if (cycles > header[0] - start) cycles = header[0] - start;
      if (main_run(&state, cycles, x[start]{ports}, NULL)) return 1;
      for (n = 0; n < cycles; n++) {{ {counts} }}
    }}
    {writes}
  }}
  return 0;
}}
"""


def on_board(code, folder, runs, level="-O2", machine=M4, node="main.c"):
    """Each run is a signal and the lengths of its calls. Gives the bytes of all the outputs."""
    (given,) = code.interface.inputs
    cycles = max(len(x) for x, _ in runs)

    def buffer(name, port):
        width = int(np.prod(port.shape))
        return f"static {c.storage_type(port.dtype)} {name}[{cycles}][{width}];"

    parts = {"buffers": buffer("x", given), "ports": "", "counts": "", "writes": ""}
    for n, port in enumerate(code.interface.outputs):
        parts["buffers"] += buffer(f"y{n}", port) + f"bool has{n}[{cycles}];"
        parts["ports"] += f", y{n}[ticks[{n}]]" + f", has{n}" * bool(port.clock)
        parts["counts"] += f"ticks[{n}] += {f'has{n}[n]' if port.clock else 1};"
        parts["writes"] += f"fwrite(y{n}, sizeof *y{n}, ticks[{n}], stdout);"
    (folder / "main.h").write_text(code.header)
    (folder / "main.c").write_text(code.source)
    (folder / "driver.c").write_text(DRIVER.format(**parts))
    command = compile_for(machine, [folder / node, folder / "driver.c"], folder / "a", [level])
    size = np.uint32 if machine == M4 else np.uintp
    data = (np.array([len(x), len(calls), *calls], size).tobytes() + x.tobytes() for x, calls in runs)  # fmt: skip
    return np.frombuffer(run(command, b"".join(data)), np.uint8).reshape(len(runs), -1)


def lustre(ports, body, local="", **constants):
    """A node of the library's filters, with a table of each name."""
    kinds = {"float32": "f32", "int16": "int16"}
    tables = "".join(
        f"const {name}: {kinds[x.dtype.name]}{list(x.shape)} = 1^{'^'.join(map(str, x.shape[::-1]))};"
        for name, x in constants.items()
    )
    text = (
        f"open filters; open rates; open fixed; {tables} node main{ports}; {local} let {body} tel"
    )
    return lusc.loads(text, name="main.lus", constants=constants)


def taps(count):
    return RANDOM.normal(size=count).astype(np.float32)


def sections(count):
    return signal.ellip(2 * count, 1, 40, 0.4, output="sos").astype(np.float32)


PLAIN = "(x: f32) returns (y: f32)"
SLOW = "(x: f32) returns (tick: bool; y: f32 when tick)"
NODES = {
    "FIRs in a row": lambda: lustre(PLAIN, "y = fir(fir(x, g) * x, h);", g=taps(5), h=taps(146)),
    "one window for two": lambda: lustre(
        "(x: f32) returns (y, z: f32)", "y = fir(x, g); z = fir(x, h);", g=taps(17), h=taps(17)
    ),
    "channels": lambda: lustre("(x: f32[3]) returns (y: f32[3])", "y = fir(x, h);", h=taps(33)),
    "a decimator": lambda: lustre(SLOW, "(tick, y) = decimate<<4>>(x, h);", h=taps(96)),
    "a short decimator": lambda: lustre(SLOW, "(tick, y) = decimate<<3>>(x, h);", h=taps(11)),
    "a steep decimator": lambda: lustre(SLOW, "(tick, y) = decimate<<16>>(x, h);", h=taps(300)),
    "an interpolator": lambda: lustre(
        "(x: f32) returns (y: f32[3])", "y = interpolate<<3>>(x, h);", h=taps(47)
    ),
    "a resampler": lambda: lustre(SLOW, "(tick, y) = resample_down<<2, 3>>(x, h);", h=taps(48)),
    "biquads": lambda: lustre(PLAIN, "y = sos(x, s);", s=sections(5)),
    "a chain": lambda: lustre(
        SLOW,
        "(tick, slow) = decimate<<4>>(sos(x, s), h); y = dc_blocker(abs(slow), 0.9) / 3.0;",
        "var slow: f32 when tick;",
        s=sections(2),
        h=taps(40),
    ),
    "resets": lambda: lustre(
        PLAIN, "reset y = sos(fir(x, h), s); every x > 2.5;", s=sections(2), h=taps(20)
    ),
    "two cascades": lambda: lustre(
        "(x: f32) returns (y, z: f32)",
        "z = sos(x, s); y = sos(fir(-z, h), t) + one_pole(x, 0.3);",
        s=sections(1),
        t=sections(2),
        h=taps(9),
    ),
    "swapped delays": lambda: lustre(
        "(x: f32) returns (y, z: f32)", "y = 1.0 fby z; z = 2.0 fby (x - 0.5 * y);"
    ),
    "Q15": lambda: lustre(
        "(x: q15) returns (y: q15)", "y = fir_q15(x, h);", h=(taps(31) * 900).astype(np.int16)
    ),
    "Q15 with wide sums, and a decimator of integers": lambda: lustre(
        "(x: q15) returns (y: q15; tick: bool; z: int32 when tick)",
        """y = fir_q15(x, g); tick = periodic("(1 0)");
        z = einsum<<int32>>("k,k->", h, window<<26>>(x) when tick);""",
        g=(taps(23) * 9000).astype(np.int16),
        h=(taps(26) * 900).astype(np.int16),
    ),
    "textbook forms": lambda: lusc.loads(
        cascade(
            "f32",
            ("df1", *HIGH_PASS),
            ("df1", *NOTCH),
            ("df2", *NOTCH),
            ("lattice", *NOTCH),
            ("state_variable", 0.3, 1.0, "notch"),
        )[0]
    ),
}


def noise_for(code, cycles=420):
    (port,) = code.interface.inputs
    scale = 1 if port.dtype.kind == "f" else 9000
    return (scale * np.random.default_rng(1).normal(size=(cycles, *port.shape))).astype(port.dtype)


def split(data, like):
    ends = np.cumsum([x.nbytes for x in like])
    assert ends[-1] == len(data)
    parts = zip(np.split(data, ends[:-1]), like, strict=True)
    return [np.frombuffer(part.tobytes(), x.dtype).reshape(x.shape) for part, x in parts]


@pytest.mark.parametrize("name", NODES)
def test_blocks_have_the_bits_of_steps_and_the_values_of_the_interpreter(name, tmp_path):
    program = NODES[name]()
    code = program.compile("main", target=M4)
    assert "lus_blocks" in code.source and re.search("lus_(fir|cascade)_", code.source)
    x = noise_for(code)
    if x.dtype.kind == "f":
        x[330] = np.inf
        x[400] = np.nan
    cut, stepped = on_board(code, tmp_path, [(x, CUT), (x, STEPPED)])
    with np.errstate(all="ignore"):
        expected = reference(program, [x], len(x))
    for ours, steps, theirs in zip(
        *(split(y, expected) for y in (cut, stepped)), expected, strict=True
    ):
        np.testing.assert_array_equal(ours, steps)
        finite = np.isfinite(theirs)
        np.testing.assert_array_equal(np.isfinite(ours), finite)
        allowed = 1e-5 * abs(theirs[finite]).max() if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours[finite] * 1.0, theirs[finite], rtol=0, atol=allowed)


def test_any_optimization_and_plain_c_give_the_same_bits(tmp_path):
    code = NODES["a chain"]().compile("main", target=M4)
    runs = [(noise_for(code), CUT)]
    expected = on_board(code, tmp_path, runs)
    for level, machine in ("-O0", M4), ("-Os", M4), ("-O1", "portable"):
        np.testing.assert_array_equal(on_board(code, tmp_path, runs, level, machine), expected)
    assert deepest_chain(code, M4, "-O2", tmp_path) <= code.stack_bytes <= 1536


@pytest.mark.parametrize(
    "stages",
    [
        [("transposed", *signal.butter(2, 0.01, "high")), ("transposed", *NOTCH), *LOW_PASS],
        [("smoother", 1e-3), ("window", [1] * 8 + [-1] * 8)],
    ],
    ids=["biquads", "a window after a slow pole"],
)
def test_offsets_and_loud_tones_give_the_bits_that_they_do_without_blocks(stages, tmp_path):
    program = lusc.loads(cascade("f32", *stages)[0])
    runs = [(x[:1000].astype(np.float32), CUT) for x in signals().values()]
    codes = [program.compile(target=M4, blocks=each) for each in (True, False)]
    assert ["lus_cascade" in code.source for code in codes] == [True, False]
    np.testing.assert_array_equal(*(on_board(code, tmp_path, runs) for code in codes))


def test_clang_gives_the_bits_of_gcc(tmp_path):
    if (clang := zig_compiler()) is None:
        pytest.skip("needs ziglang")
    code = NODES["a chain"]().compile("main", target=M4)
    runs = [(noise_for(code), CUT)]
    expected = on_board(code, tmp_path, runs)
    flags = (
        "-target thumb-linux-musleabihf -mcpu=cortex_m4+vfp4d16sp -fno-PIC -g0 -O2 -Wall -Werror"
    )
    flags += " -fno-stack-protector -fno-sanitize=undefined -fno-unwind-tables"
    flags += " -fno-asynchronous-unwind-tables"
    clang.run([*flags.split(), "-c", "main.c", "-o", "main.o"], tmp_path)
    np.testing.assert_array_equal(on_board(code, tmp_path, runs, node="main.o"), expected)


def test_a_window_takes_one_block_more_of_ram():
    program = lustre(PLAIN, "y = fir(x, h);", h=taps(200))
    assert program.compile("main", target=M4).ram_bytes <= 4 * (200 + 16) + 8


@pytest.mark.parametrize(
    "program",
    [
        lambda: lustre("(x: f32[64]) returns (y: f32[64])", "y = fir(x, h);", h=taps(9)),
        lambda: lustre(PLAIN, "y = comb<<100>>(x, 0.5);"),
        lambda: lustre(PLAIN, "y = tanh(sos(x, s) + (0.0 fby y));", s=sections(1)),
    ],
    ids=["wide", "delay line", "costly feedback"],
)
def test_what_would_only_take_more_memory_gets_no_block(program):
    assert "lus_blocks" not in program().compile("main", target=M4).source
