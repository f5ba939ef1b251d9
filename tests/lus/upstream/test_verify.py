"""What the verifiers refuse, and that MLIR refuses it too."""

import re
from pathlib import Path

import pytest
from xdsl.utils.exceptions import VerifyException

from tests.lus.upstream.texts import accepted_by_mlir, parse

CASES = re.findall(
    r"^([^#\n].*) =(!?)> (.*)$", Path(__file__).with_name("rejected.txt").read_text(), re.M
)


def program(statement):
    return f"""#id = affine_map<(a) -> (a)>
    func.func @f(%f: f32, %i: i32, %n: index, %b: i1, %v: tensor<4xf32>, %t: tensor<4x6xf32>,
        %u: tensor<6x4xf32>, %w: tensor<1x4x1xf32>, %at: tensor<1xindex>, %z: tensor<2xcomplex<f32>>) {{
      {statement}
      return
    }}"""


@pytest.mark.parametrize(
    ("statement", "stricter", "message"), CASES, ids=[c[0][:50] for c in CASES]
)
def test_refused(statement, stricter, message):
    with pytest.raises(VerifyException, match=re.escape(message)):
        parse(program(statement))


def test_mlir_agrees_but_where_we_say_so():
    verdicts = accepted_by_mlir([program(statement) for statement, _, _ in CASES])
    accepted = [case[0] for case, verdict in zip(CASES, verdicts, strict=True) if verdict]
    assert accepted == [statement for statement, stricter, _ in CASES if stricter]


def test_an_index_that_uses_its_loop_twice_is_judged_exactly():
    maps = "[affine_map<(a) -> (a - a floordiv 2 * 2)>, #id]"
    statement = f"""%r = linalg.generic {{indexing_maps = {maps}, iterator_types = ["parallel"]}}
        ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {{
      ^bb0(%a: f32, %c: f32): linalg.yield %a : f32
    }} -> tensor<4xf32>"""
    assert "linalg.generic" in [op.name for op in parse(program(statement)).walk()]
