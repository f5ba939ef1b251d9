"""Where fusing two nests would cost more than it saves."""

import re

from tests.lusc.lustre.sources import program

LOOKED_UP = """
    node main(x: f32[256]; places: int[256]) returns (y: f32[256]);
    let y = tanh(x[places]); tel
"""


def test_a_lookup_leaves_the_arithmetic_around_it_its_vectors():
    assert re.search(r"= lus_vf32_tanh\(", program(LOOKED_UP).compile(target="avx2").source)


def test_a_lookup_is_fused_where_memory_is_dear():
    assert program(LOOKED_UP).compile(target="cortex-m55").scratch_bytes < 256
