import numpy as np
import pytest
from safetensors.numpy import save_file

import lusc
from lus.analysis.top_node import top_node
from lus.base import limits
from lusc import pipeline
from tests.programs import trace

DOUBLE = """lus.node @double(%x: i32) -> (i32) {
  %y = arith.addi %x, %x : i32  // größer
  lus.yield(%y : i32)
}
"""
MAIN = """lus.node @main(%x: i32) -> (%y: i32) {
  %y = lus.instance @double(%x) : (i32) -> i32
  lus.yield(%y : i32)
}
"""


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.mlir"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder / "top.mlir"


def codes(path):
    return [d.code for d in pipeline.check_file(path).diagnostics]


def test_a_file_is_read_once_even_in_a_cycle_of_includes(tmp_path):
    top = write(
        tmp_path,
        top=f'lus.include "lib/a.mlir"\nlus.include "./lib/b.mlir"\n{MAIN}',
        lib__a='lus.include "b.mlir"\nlus.include "../top.mlir"\n',
        lib__b=f'lus.include "../lib/a.mlir"\n{DOUBLE}',
    )
    assert trace(lusc.load(top), x=[4]) == {"y": [8]}


def test_a_missing_include_is_one_error(tmp_path):
    assert codes(write(tmp_path, top=f'lus.include "none.mlir"\n{MAIN}')) == ["undefined"]


def test_an_error_in_an_include_names_that_file(tmp_path):
    top = write(tmp_path, top=f'lus.include "a.mlir"\n{MAIN}', a=DOUBLE.replace("%x, %x", "%x, %z"))
    (diagnostic,) = pipeline.check_file(top).diagnostics
    assert (diagnostic.span.file, diagnostic.span.line) == (str(tmp_path / "a.mlir"), 2)


def test_a_definition_meets_its_declaration(tmp_path):
    declaration = "lus.node @double(%x: i32) -> (i32)\n"
    top = write(tmp_path, top=f'{declaration}{MAIN}lus.include "a.mlir"', a=DOUBLE)
    assert trace(lusc.load(top), x=[4]) == {"y": [8]}
    assert codes(write(tmp_path, top=declaration.replace("(i32)", "(f32)") + DOUBLE)) == ["syntax"]


@pytest.mark.parametrize("wrapper", ["module", "module @design"])
def test_an_include_may_stand_beside_a_module(tmp_path, wrapper):
    top = write(tmp_path, top=f'lus.include "a.mlir"\n{wrapper} {{ {MAIN} }}', a=DOUBLE)
    assert trace(lusc.load(top), x=[4]) == {"y": [8]}


@pytest.mark.parametrize("order", [1, -1])
def test_a_declared_clock_binds_the_definition_in_either_order(order):
    parts = [
        "lus.node @f(%c: i1) -> (i1) clock { lus.on_clock ((base) -> (base on %c)) }",
        'lus.node @f(%c: i1) -> (i1) { %k = lus.kperiodic "(01)"\nlus.yield(%k : i1) }',
    ]
    signature = pipeline.check_text("\n".join(parts[::order])).signatures["f"]
    assert signature.text(signature.outputs[0]) == "base on %c"


def test_an_unused_library_node_is_not_the_default(tmp_path):
    library = DOUBLE + DOUBLE.replace("@double", "@spare")
    top = write(tmp_path, top='lus.include "a.mlir"\n' + MAIN.replace("@main", "@top"), a=library)
    assert top_node(pipeline.check_file(top).require()).sym_name.data == "top"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\t").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_sources_as_editors_save_them(tmp_path, save):
    path = tmp_path / "größe 音.mlir"
    path.write_bytes(save(DOUBLE + MAIN))
    assert trace(lusc.load(path), x=[4]) == {"y": [8]}


def test_a_legacy_byte_outside_a_comment_is_refused_at_its_line(tmp_path):
    (path := tmp_path / "a.mlir").write_bytes("// é\nlus.node @é() -> ()".encode("latin-1"))
    assert pipeline.check_file(path).diagnostics[0].span.line == 2


def test_a_model_is_no_source(tmp_path):
    (path := tmp_path / "a.onnx").write_bytes(b"\x08\x09\x3a\xc8\x01")
    (diagnostic,) = pipeline.check_file(path).diagnostics
    assert "binary data" in diagnostic.message and "lusc import" in diagnostic.help


def test_an_oversized_source_is_not_read(tmp_path):
    with (path := tmp_path / "a.mlir").open("wb") as file:
        file.truncate(limits.SOURCE_BYTES + 1)
    assert codes(path) == ["limit"]


def holding(reference, type="tensor<2x2xf32>"):
    return f"lus.node @main() -> (%w: {type}) {{\n%w = lus.weights {reference} : {type}\nlus.yield(%w : {type})}}"


MATRIX = np.array([[1, 2], [3, 4]], np.float32)


@pytest.fixture
def stored(tmp_path):
    folder = tmp_path / "lib"
    folder.mkdir()
    save_file({"other": np.zeros(3), "key": MATRIX}, folder / "w.safetensors")
    np.savez_compressed(folder / "w.npz", key=MATRIX.astype(">f4"))
    np.save(folder / "w.npy", np.asfortranarray(MATRIX))
    np.save(folder / "pickle.npy", np.array([[{}, {}], [{}, {}]]), allow_pickle=True)
    (folder / "cut.safetensors").write_bytes((folder / "w.safetensors").read_bytes()[:-1])
    (folder / "junk.npz").write_bytes(b"junk")
    return lambda text: write(tmp_path, top='lus.include "lib/a.mlir"', lib__a=text)


@pytest.mark.parametrize("reference", ['"w.safetensors" "key"', '"w.npz" "key"', '"w.npy"'])
def test_weights_lie_beside_the_file_that_names_them(stored, reference):
    assert trace(lusc.load(stored(holding(reference))), cycles=1) == {"w": [MATRIX.tolist()]}


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (holding('"none.npy"'), "input"),
        (holding('"w.safetensors" "kye"'), "input"),
        (holding('"w.safetensors"'), "input"),
        (holding('"w.npy" "key"'), "input"),
        (holding('"cut.safetensors" "key"'), "input"),
        (holding('"junk.npz" "key"'), "input"),
        (holding('"pickle.npy"'), "type"),
        (holding('"w.npy"', "tensor<4xf32>"), "type"),
        (holding('"w.safetensors" "key"', "tensor<2x2xi32>"), "type"),
    ],
)
def test_weights_that_do_not_fit(stored, program, code):
    assert codes(stored(program)) == [code]
