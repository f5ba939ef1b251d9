"""Shapes that must be given, and files that cannot be imported."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import lusc
from lusc.importers.model import Request
from lusc.importers.stablehlo import isolated
from lusc.importers.stablehlo.parse import parse
from lusc.importers.stablehlo.reader import read
from lusc.models.formats import import_model
from tests.cli import lusc as run_lusc
from tests.lusc.importers.stablehlo.harness import assert_same, normal


def export(function, *arguments, **options):
    return jax.export.export(jax.jit(function), **options)(*arguments)


def batched(shape):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)


def main(body, result="f32"):
    return f"func.func @main(%x: tensor<f32>) -> tensor<{result}> {{\n{body}\nreturn %y : tensor<{result}> }}"


def test_a_given_shape_settles_all_others():
    def centred(x):
        return jnp.concatenate([x - x.mean(0), x[1:]]).ravel()

    exported = export(centred, batched("b + 1, 3"), platforms=["cpu", "tpu"])
    node = import_model(exported.mlir_module_serialized, shapes={"arg0": [5, 3]})
    x = normal(5, 3)
    assert_same(node.instantiate(backend="reference").step({"arg0": x})["out0"], centred(x))


@pytest.mark.parametrize("function", [jnp.sin, lambda x: x.reshape(2, -1)])
def test_a_shape_must_meet_the_models_own_conditions(function):
    data = export(function, batched("2 * b")).mlir_module_serialized
    with pytest.raises(lusc.Error, match="does not take the given shapes"):
        read(Request(data, shapes={"arg0": [5]}), parse)


def test_an_artifact_numbers_its_inputs_as_the_function_does():
    data = bytes(export(lambda _, gain, x: gain * x, 1.0, 2.0, normal(3)).serialize())
    node = import_model(data, fixed={"arg1": 4}).instantiate(backend="reference")
    assert_same(node.step({"arg2": normal(3)})["out0"], 4 * normal(3))


def test_dynamic_dimensions_and_all_unsupported_ops_are_reported_at_once(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(
        """func.func @main(%a: tensor<?x3xf32>, %x: tensor<f32>) -> (tensor<ui32>, tensor<f32>) {
          %id = stablehlo.replica_id : tensor<ui32>
          %y = stablehlo.custom_call @secret(%x) : (tensor<f32>) -> tensor<f32> loc("net.py":12:4)
          %small = stablehlo.convert %x : (tensor<f32>) -> tensor<i4>
          %more = stablehlo.add %small, %small : tensor<i4>
          "acme.log"(%x) : (tensor<f32>) -> ()
          return %id, %y : tensor<ui32>, tensor<f32>
        }"""
    )
    with pytest.raises(lusc.Error) as caught:
        import_model(path)
    assert [(str(d.span), d.message) for d in caught.value.diagnostics] == [
        (f"{path}", "the input `arg0` has a dynamic dimension: its shape is [?, 3]"),
        (f"{path}:2:17", "`stablehlo.replica_id` is not supported"),
        ("net.py:12:5", "the custom call `@secret` is not supported"),
        (f"{path}:4:20", "`stablehlo.convert` gives the unsupported type i4"),
        (f"{path}:6:11", "`acme.log` is not supported"),
    ]
    assert "--shape arg0=1x3" in caught.value.diagnostics[0].help


def test_an_op_inside_a_library_function_is_placed_at_the_users_line():
    data = export(lambda a: jnp.linalg.inv(a), normal(3, 3)).mlir_module_serialized
    with pytest.raises(lusc.Error, match=r"(?s)@lapack_sgetrf.*platforms=\['generic'\]") as caught:
        read(Request(data), parse)
    assert {d.span.file for d in caught.value.diagnostics} == {__file__}


NESTED_CASE = '%y = "stablehlo.case"(%n) ({{ {} stablehlo.return %x : tensor<f32> }}) : (tensor<i32>) -> tensor<f32>'


def nested(depth):
    text = ""
    for n in range(depth):
        text = NESTED_CASE.format(text).replace("%y ", f"%y{n} ", 1)
    return f"%n = stablehlo.constant dense<0> : tensor<i32>\n{text}\n%y = stablehlo.abs %x : tensor<f32>"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (main("%y = mhlo.add %x, %x : tensor<f32>"), "(?s)this is MHLO.*hlo-legalize-to-stablehlo"),
        ("HloModule jit_f\nENTRY main {}", "(?s)this is HLO text.*hlo-translate"),
        (main("%y = stablehlo.add %x, %z : tensor<f32>"), ":2:24: .*undeclared SSA value"),
        (main("%y = stablehlo.reshape %x : (tensor<f32>) -> tensor<2xf32>", "2xf32"), ":2:6: .*number of output elements"),
        ("module {}", "there is no @main"),
        (main("%y = call @f(%x) : (tensor<f32>) -> tensor<f32>") + "func.func private @f(tensor<f32>) -> tensor<f32>", "no body"),
        (main("%y = call @main(%x) : (tensor<f32>) -> tensor<f32>"), "@main calls itself"),
        (main("%y = stablehlo.constant dense_resource<__elided__> : tensor<9xf32>", "9xf32"), "left out of the file"),
        (main('%y = stablehlo.constant dense_resource<w> : tensor<9xf32>', "9xf32") + '{-# dialect_resources: {builtin: {w: "0x040000000102"}} #-}', "cannot read this constant"),
        (main("%y = stablehlo.iota dim = 0 : tensor<9000000000xi32>", "9000000000xi32"), "more than 2 GiB"),
        (main("%y = stablehlo.uniform_quantize %x : (tensor<f32>) -> tensor<!quant.uniform<i8:f32, 0.5>>", "!quant.uniform<i8:f32, 0.5>"), "quantized"),
        (main('%y = stablehlo.exponential %x {result_accuracy = #stablehlo.result_accuracy<ulps = 1, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<f32>'), "more accuracy"),
        (main("%y = stablehlo.custom_call @Sharding() : () -> tensor<f32>"), "not supported with these types"),
        (main("%y = stablehlo.custom_call @mhlo.topk(%x) : (tensor<f32>) -> tensor<f32>"), "not supported with these types"),
        (main(nested(70)), "nested 64 deep"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_says_why_a_program_is_refused(text, message):
    with pytest.raises(lusc.Error, match=message):
        read(Request(text.encode()), parse)


@pytest.mark.parametrize("seed", range(6))
def test_damaged_bytecode_ends_in_a_node_or_a_message(tmp_path, seed):
    data = bytearray(export(lambda x: jnp.sort(x @ x), normal(3, 3)).mlir_module_serialized)
    random = np.random.default_rng(seed)
    for position in random.integers(24, len(data) // 2, 1 + seed):
        data[position] ^= 0xFF
    try:
        import_model(bytes(data[: len(data) - seed % 2 * 100])).load()
    except lusc.Error as refusal:
        assert refusal.diagnostics[0].message


def test_a_crash_of_the_reader_is_a_message(tmp_path):
    """MLIR's parser recurses on nested types until its stack overflows."""
    path = tmp_path / "deep.mlir"
    path.write_text(f"func.func private @f({'tuple<' * 200_000}")
    result = run_lusc("import", path, "-o", tmp_path / "out.mlir", status=1)
    assert "is it damaged?" in result.err
    assert list(tmp_path.iterdir()) == [path]


def test_says_to_install_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib", None)
    with pytest.raises(lusc.Error, match="pip install jaxlib"):
        import_model(b"module {}", format="stablehlo")


def test_a_jaxlib_that_does_not_work_is_not_the_fault_of_the_file(tmp_path, monkeypatch):
    (tmp_path / "jaxlib.py").write_text("raise RuntimeError('built for another processor')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(lusc.Error, match="cannot use jaxlib: RuntimeError: built for") as caught:
        isolated.parse_isolated(b"module {}", "model.mlir", {})
    assert "model.mlir" not in str(caught.value)


def test_a_child_that_is_killed_is_not_the_fault_of_the_file(tmp_path, monkeypatch):
    once = tmp_path / "sitecustomize.py"
    once.write_text("import os\nos.remove(__file__)\nos.kill(os.getpid(), 9)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(lusc.Error, match="stopped by SIGKILL") as caught:
        isolated.parse_isolated(b"module {}", "model.mlir", {})
    assert "damaged" not in str(caught.value)
