"""An unsigned port is unsigned wherever a user meets it."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile

import lusc
from lus.text.printer import to_text
from lusc.cli.main import main
from tests.support import tool

WIDTHS = [8, 16, 32, 64]
BACKENDS = ["reference", "native"]
PORTS = ", ".join(f"%{{side}}{bits}: i{bits} {{{{unsigned}}}}" for bits in WIDTHS)
HALVES = "\n".join(
    f"%one{bits} = arith.constant 1 : i{bits}\n"
    f"%half{bits} = arith.shrui %x{bits}, %one{bits} : i{bits}\n"
    f"%rest{bits} = arith.subi %x{bits}, %half{bits} : i{bits}"
    for bits in WIDTHS
)
ROUND_UP = f"""
lus.node @main({PORTS.format(side="x")}) -> ({PORTS.format(side="y")}) {{
  {HALVES}
  lus.yield({", ".join(f"%rest{bits} : i{bits}" for bits in WIDTHS)})
}}"""
LARGEST = {f"x{bits}": 2**bits - 1 for bits in WIDTHS}
HALF_OF_LARGEST = {f"y{bits}": 2 ** (bits - 1) for bits in WIDTHS}


def identity(type):
    return f"lus.node @main(%x: {type} {{unsigned}}) -> (%y: {type} {{unsigned}}) {{ lus.yield(%x : {type}) }}"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(source, command, *options, status=0):
        (tmp_path / "p.mlir").write_text(source)
        backend = ["--backend", "reference"] * (command == "run")
        assert main([command, "p.mlir", *backend, *options]) == status
        return "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize("backend", BACKENDS)
def test_python_gives_and_takes_unsigned_numbers(backend):
    tool("cc")
    instance = pickle.loads(pickle.dumps(lusc.loads(ROUND_UP).instantiate(backend=backend)))
    outputs = instance.step(LARGEST)
    assert outputs == HALF_OF_LARGEST
    assert [value.dtype for value in outputs.values()] == [f"uint{bits}" for bits in WIDTHS]
    streams = instance.run({label: [largest, 0] for label, largest in LARGEST.items()})
    assert [s.values.tolist() for s in streams.values()] == [[y, 0] for y in outputs.values()]


@pytest.mark.parametrize("bits", WIDTHS)
def test_what_is_out_of_range_is_refused(bits):
    instance = lusc.loads(identity(f"i{bits}")).instantiate(backend="reference")
    for value in (-1, 2**bits, float(2**bits), np.int8(-56)):
        with pytest.raises(lusc.Error, match=f"does not fit ui{bits}"):
            instance.step({"x": value})


def test_a_list_of_large_and_small_numbers_stays_exact():
    instance = lusc.loads(identity("tensor<2xi64>")).instantiate(backend="reference")
    assert instance.step({"x": [2**63 + 1, 1]})["y"].tolist() == [2**63 + 1, 1]


@pytest.mark.parametrize("generic", [False, True])
def test_every_form_of_the_ir_keeps_it(generic):
    source = "lus.node @main(%a: i8, %b: i8 {unsigned}) -> (i8 {unsigned}, i8) { lus.yield(%a : i8, %b : i8) }"
    program = lusc.loads(source)
    for copy in (
        lusc.loads(to_text(program.module, generic=generic)),
        pickle.loads(pickle.dumps(program)),
    ):
        assert [port.unsigned for port in copy.interface().ports] == [False, True, True, False]
    assert "port_attributes = {b = {unsigned}, out0 = {unsigned}}" in program.lower(generic=generic)


@pytest.mark.parametrize(
    ("port", "words"),
    [
        ("f32 {unsigned}", "f32 cannot be unsigned"),
        ("i1 {unsigned}", "i1 cannot be unsigned"),
        ("i8 {unsigned = false}", "takes no value"),
        ("i8 {unsinged}", "did you mean `unsigned`"),
    ],
)
def test_a_wrong_attribute_is_an_error(cli, port, words):
    assert words in cli(f"lus.node @f(%x: {port}) -> ()", "check", status=1)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "npz"])
def test_traces_keep_it(cli, suffix):
    held = [f"--set={label}={value}" for label, value in LARGEST.items()]
    cli(ROUND_UP, "run", *held, "--cycles=1", f"--output=t.{suffix}")
    halves_again = ROUND_UP.replace("%y", "%z").replace("%x", "%y")
    out = cli(halves_again, "run", f"--input=t.{suffix}", "--format=jsonl")
    assert list(json.loads(out).values()) == [2 ** (bits - 2) for bits in WIDTHS]


def test_views_keep_it(cli, tmp_path):
    options = ["run", "--set=x=200", "--cycles=1"]
    assert cli(identity("i8"), *options).count("200") == 2
    assert "ui8" in cli(identity("i8"), "graph")
    cli(identity("i8"), *options, "-o", "y.npy", "-o", "t.vcd")
    assert (np.load("y.npy").dtype, np.load("y.npy").tolist()) == ("uint8", [200])
    assert "$var wire 8" in (tmp_path / "t.vcd").read_text()


@pytest.mark.parametrize(("bits", "subtype"), [(8, "PCM_U8"), (16, "PCM_16"), (32, "PCM_32")])
def test_a_recording_has_its_silence_in_the_middle(cli, bits, subtype):
    samples = [-1.0, 0.0, 0.5]
    soundfile.write("in.wav", np.int32(np.multiply(samples, 2**31)), 8000, subtype)
    cli(identity(f"i{bits}"), "run", "--input=x=in.wav", "-o", "y.npy", "-o", "y.wav")
    assert np.load("y.npy").tolist() == [0, 2 ** (bits - 1), 3 * 2 ** (bits - 2)]
    assert soundfile.read("y.wav")[0].tolist() == samples


HALVING = """<ir_version: 10, opset_import: ["" : 21]>
g (uint32[1] x) => (uint32[1] y) <uint32 two = {2}> { y = Div(x, two) }"""
GLUE = """
lus.node @main(%x: i8 {unsigned}) -> (%signed: i8) {
  %inner = lus.instance @model(%x) : (i8) -> (i8)
  lus.yield(%inner : i8)
}
lus.node @model(%a: i8) -> (%b: i8 {unsigned}) { lus.yield(%a : i8) }
"""


def test_a_watched_value_is_shown_as_its_port_is(cli):
    options = ["--set=x=200", "--cycles=1", "--watch=inner", "--watch=x", "--format=jsonl"]
    assert list(json.loads(cli(GLUE, "run", *options)).values()) == [-56, 200, 200]


def test_a_declaration_may_leave_it_out_but_not_add_it(cli):
    cli(f"lus.node @model(%a: i8) -> (%b: i8) {GLUE}", "check")
    declaration = "lus.node @model(%a: i8 {unsigned}) -> (%b: i8 {unsigned})"
    for source in (declaration + GLUE, GLUE + declaration):
        assert "`unsigned` on %a" in cli(source, "check", status=1)


def test_declarations_add_up():
    program = lusc.loads(
        "lus.node @f(%a: i8) -> (i8 {unsigned})\nlus.node @f(%a: i8 {unsigned}) -> (i8)"
    )
    assert [port.unsigned for port in program.interface("f").ports] == [True, True]


def test_an_imported_model_is_verified_with_its_signs(cli):
    onnx.save(onnx.parser.parse_model(HALVING), "m.onnx")
    lusc.import_model("m.onnx", "m.mlir")
    options = ["verify", "--against=m.onnx", "--backend=reference", "--cycles=50"]
    source = Path("m.mlir").read_text()
    assert "agree on 50 cycles" in cli(source, *options)
    assert "agree on 50 cycles" in cli(source.replace(" {unsigned}", ""), *options)  # as of old
    wrong = cli(source.replace("divui", "divsi"), *options, "--set=x=4294967294", status=1)
    assert "4294967295" in wrong and "2147483647" in wrong


def test_verify_tries_both_halves_of_the_range(cli):
    tool("cc")
    assert "agree on 50 cycles" in cli(ROUND_UP, "verify", "--cycles=50")


EXTERNAL = """
lus.node @widen(%x: i8 {unsigned}, %t: tensor<2xi8> {unsigned}) -> (%y: i16 {unsigned})
lus.node @main(%x: i8 {unsigned}, %t: tensor<2xi8> {unsigned}) -> (%y: i16 {unsigned}) {
  %y = lus.instance @widen(%x, %t) : (i8, tensor<2xi8>) -> (i16)
  lus.yield(%y : i16)
}"""
WIDEN = """#include <stdint.h>
void widen_reset(void *state) { (void)state; }
void widen_step(void *state, uint8_t x, const uint8_t *t, uint16_t *y) { (void)state; *y = x * t[1]; }
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_external_nodes_keep_it(backend, tmp_path):
    tool("cc")
    (tmp_path / "widen.c").write_text(WIDEN)
    in_python = {"externals": {"widen": lambda x, t: int(x) * int(t[1])}}
    for binding in (in_python, {"link": tmp_path / "widen.c"}):
        instance = lusc.loads(EXTERNAL).instantiate(backend=backend, **binding)
        assert instance.step({"x": 200, "t": [0, 250]}) == {"y": 50000}


def test_the_header_has_unsigned_types(cli, tmp_path):
    cli(EXTERNAL, "compile", "-o", "out", "--target=portable")
    (tmp_path / "app.c").write_text(
        f'#include "out/main.h"\n{WIDEN}'
        "int main(void) { main_state s; uint8_t t[] = {0, 250}; uint16_t y; main_reset(&s);\n"
        "  return main_step(&s, 200, t, &y) || y != 50000; }"
    )
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([tool("cc"), *flags, "app.c", "out/main.c", "-lm", "-o", "app"], check=True)
    subprocess.run(["./app"], check=True)
