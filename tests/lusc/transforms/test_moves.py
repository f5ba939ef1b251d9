"""Chains of reshapes, broadcasts and transposes get shorter."""

import pytest

from lusc.transforms.moves import FoldTransposes, JoinReshapes
from lusc.transforms.redundancy import RemoveDeadOps
from tests.lusc.transforms.rewritten import after, assert_same_results, whole_numbers


def rewritten(body, result, rewrite):
    before = f"""
        !x = tensor<2x3x4xf32>
        !y = tensor<{result}xf32>
        lus.node @main(%x: !x) -> (%y: !y) {{
          {body}
          lus.yield(%y : !y)
        }}"""
    text = after(before, rewrite, RemoveDeadOps())
    assert_same_results(before, text, {"x": whole_numbers(2, 2, 3, 4)})
    return text


FLAT = "%flat = tensor.collapse_shape %x [[0, 1, 2]] : !x into tensor<24xf32>"


def expanded(*shape):
    type = f"tensor<{'x'.join(map(str, shape))}xf32>"
    axes = f"[{list(range(len(shape)))}] output_shape {list(shape)}"
    return f"{FLAT}  %e = tensor.expand_shape %flat {axes} : tensor<24xf32> into {type}"


def test_a_reshape_there_and_back_goes():
    body = f"{expanded(2, 3, 4)}  %y = math.absf %e : !y"
    assert "math.absf %x" in rewritten(body, "2x3x4", JoinReshapes())


@pytest.mark.parametrize("shape, is_joined", [((2, 3, 1, 4), True), ((3, 2, 1, 4), False)])
def test_a_broadcast_reads_past_new_axes_of_size_one(shape, is_joined):
    sizes = "x".join(map(str, shape))
    body = f"""{expanded(*shape)}
        %room = tensor.empty() : !y
        %y = linalg.broadcast ins(%e : tensor<{sizes}xf32>) outs(%room : !y) dimensions = [0]"""
    assert ("expand_shape" not in rewritten(body, f"5x{sizes}", JoinReshapes())) == is_joined


def test_a_dot_reads_a_transposed_operand_in_place():
    body = """
        %room = tensor.empty() : tensor<3x4x2xf32>
        %t = linalg.transpose ins(%x : !x) outs(%room : tensor<3x4x2xf32>) permutation = [1, 2, 0]
        %y = lus.composite "dot"(%t, %x) {spec = "jkm,njk->mn"} : (tensor<3x4x2xf32>, !x) -> !y"""
    text = rewritten(body, "2x2", FoldTransposes())
    assert '"dot"(%x, %x) {spec = "mjk,njk->mn"}' in text and "transpose" not in text
