"""What a constant decides is folded."""

from lusc.transforms.folding import FoldConstants
from lusc.transforms.redundancy import RemoveDeadOps
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone


def node(body, type="i32"):
    return f"""
        lus.node @main(%x: {type}) -> (%y: {type}) {{
          %zero = arith.constant 0 : i32
          %six = arith.constant 6 : i32
          {body}
          lus.yield(%y : {type})
        }}"""


def test_the_guard_on_a_known_divisor_goes():
    before = node("""
        %is_zero = arith.cmpi eq, %six, %zero : i32
        %divisor = arith.select %is_zero, %zero, %six : i32
        %y = arith.remsi %x, %divisor : i32""")
    text = after(before, FoldConstants(), RemoveDeadOps())
    assert "arith.remsi %x, %six" in text and "select" not in text
    assert_same_results(before, text, {"x": [-7, 0, 20]})


def test_a_splat_of_a_constant_is_a_constant():
    body = "%s = tensor.splat %six : tensor<2xi32>  %y = arith.addi %x, %s : tensor<2xi32>"
    assert "dense<6>" in after(node(body, "tensor<2xi32>"), FoldConstants())


def test_a_division_by_zero_is_left_to_fault():
    body = "%q = arith.divsi %six, %zero : i32  %y = arith.addi %x, %q : i32"
    assert is_left_alone(node(body), FoldConstants())


def test_narrow_weights_stay_narrow():
    body = """%w = arith.constant dense<1> : tensor<2xi8>
              %wide = arith.extsi %w : tensor<2xi8> to tensor<2xi32>
              %y = arith.muli %x, %wide : tensor<2xi32>"""
    assert is_left_alone(node(body, "tensor<2xi32>"), FoldConstants())
