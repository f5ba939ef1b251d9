"""A quantized port tells its scale and zero point wherever a user meets it."""

import pickle
import subprocess

import numpy as np
import pytest

import lusc
from lusc.cli.main import main
from tests.support import tool

SOURCE = """
lus.node @main(%x: i8 {scale = 0.1 : f32, zero_point = -128}, %X: i16 {scale = 3.0e-5}, %plain: i8)
    -> (%y: i8 {unsigned, scale = 2.0, zero_point = 200}) {
  lus.yield(%x : i8)
}"""


def test_the_interface_tells_them():
    interface = pickle.loads(pickle.dumps(lusc.loads(SOURCE))).interface("main")
    told = [(port.scale, port.zero_point) for port in interface.ports]
    assert told == [(float(np.float32(0.1)), -128), (3e-5, 0), (None, None), (2.0, 200)]


def test_the_header_defines_them(tmp_path):
    (tmp_path / "p.mlir").write_text(SOURCE)
    assert main(["compile", str(tmp_path / "p.mlir"), "-o", str(tmp_path / "c")]) == 0
    (tmp_path / "c/use.c").write_text("""
        #include "main.h"
        #ifdef MAIN_IN_PLAIN_SCALE
        #error
        #endif
        int main(void) {
            return !(MAIN_IN_X_SCALE == 0.1f && 1-MAIN_IN_X_ZERO_POINT == 129
                && MAIN_IN_X_2_SCALE == 3e-5f && MAIN_IN_X_2_ZERO_POINT == 0
                && MAIN_OUT_Y_SCALE == 2.0f && MAIN_OUT_Y_ZERO_POINT == 200);
        }""")
    subprocess.run([tool("cc"), "-std=c99", "use.c", "-o", "use"], cwd=tmp_path / "c", check=True)
    subprocess.run([tmp_path / "c/use"], check=True)


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ("f32 {scale = 0.5}", "cannot have a scale"),
        ("i8 {scale = 0.0}", "positive float"),
        ("i8 {scale = 1}", "positive float"),
        ("i8 {zero_point = 1}", "needs a `scale`"),
        ("i8 {scale = 0.5, zero_point = 128}", "from -128 to 127"),
        ("i8 {scale = 0.5, zero_point = -1, unsigned}", "from 0 to 255"),
    ],
)
def test_what_makes_no_sense_is_refused(port, message):
    with pytest.raises(lusc.Error, match=message):
        lusc.loads(f"lus.node @main(%x: {port}) -> () {{ lus.yield() }}")
