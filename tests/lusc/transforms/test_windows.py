import numpy as np
import pytest

from lusc.transforms.windows import FindWindows
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone, whole_numbers


def program(new="%x", offset=2, resets="", first="%first", sampled=False):
    sampling = "%s = lus.when %c %x : tensor<2xf32>" if sampled else ""
    return f"""
        lus.node @main(%x: tensor<2xf32>, %c: i1, %r: i1, %given: tensor<3xf32>)
            -> (%y: tensor<5xf32>) {{
          %first = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
          %ones = arith.constant dense<1.0> : tensor<2xf32>
          {sampling}
          %kept = lus.fby {first} %last {resets} : tensor<3xf32>
          %y = tensor.concat dim(0) %kept, {new} : (tensor<3xf32>, tensor<2xf32>) -> tensor<5xf32>
          %last = tensor.extract_slice %y[{offset}] [3] [1] : tensor<5xf32> to tensor<3xf32>
          lus.yield(%y : tensor<5xf32>)
        }}"""


INPUTS = {
    "x": whole_numbers(12, 2),
    "c": np.arange(12) % 3 > 0,
    "r": np.isin(np.arange(12), [3, 7]),
    "given": whole_numbers(12, 3),
}


@pytest.mark.parametrize("resets", ["", "every %r"])
@pytest.mark.parametrize("options", [{}, {"new": "%s", "sampled": True}])
def test_a_delay_that_keeps_its_last_rows_becomes_a_window(options, resets):
    text = program(resets=resets, **options)
    rewritten = after(text, FindWindows())
    assert "lus.window" in rewritten and "lus.fby" not in rewritten
    assert_same_results(text, rewritten, INPUTS)


@pytest.mark.parametrize("options", [{"offset": 1}, {"first": "%given"}, {"new": "%ones"}])
def test_other_delays_stay(options):
    assert is_left_alone(program(**options), FindWindows())
