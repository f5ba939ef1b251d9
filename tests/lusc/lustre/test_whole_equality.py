"""`=` and `<>` compare whole tensors wherever one `bool` is needed, and else by element."""

import pytest

from tests.lusc.lustre.sources import blamed, trace

PROGRAM = """
    node keep(c: bool; x: int[2]) returns (y: int[2]) let y = if c then x else 0; tel
    node main(a, b: int[2]) returns ({}) let {}; tel
"""


@pytest.mark.parametrize(
    ("outputs", "equation", "partly_equal", "equal"),
    [
        ("y: bool[2]", "y = [a = b, a <> b]", [False, True], [True, False]),
        ("y: int[2]", "y = [if a = b then 7 else 8, 9]", [8, 9], [7, 9]),
        ("y: bool[2]", "y = (a = b)^2", [False, False], [True, True]),
        ("y: int", "y = a[if a = b then 0 else 1]", 2, 1),
        ("y: int[2]", "y = [a, b][if a = b then 0 else 1]", [1, 3], [1, 2]),
        ("y: int", "y = [a, b][if a = b then 0 else 1][1]", 3, 2),
        ("y: int[2]", "y = a[if a = b then 0 else 1 := 9]", [1, 9], [9, 2]),
        ("y: bool[2]", "y = [true, true][0 := a = b]", [False, True], [True, True]),
        ("y: bool; z: int[2]", "y, z = (a = b, a)", False, True),
        ("z: int; y: int[2]", "z, y = if a = b then (0, a) else (1, -a)", [-1, -2], [1, 2]),
        ("y: int[2]", "y = keep(a = b, a)", [0, 0], [1, 2]),
        ("y: int[2]", "y = case a = b of (true => a) (false => -a)", [-1, -2], [1, 2]),
        # Where there is room for a tensor, they work by element.
        ("y: bool[1, 2]", "y = [a = b]", [[True, False]], [[True, True]]),
        ("y: bool", "y = (a = b)[0]", True, True),
        ("y: int[2]", "y = a[if a = 1 then 1 else 0]", [2, 1], [2, 1]),
        ("z: int; y: bool[2]", "z, y = (0, a = b)", [True, False], [True, True]),
    ],
)
def test_the_place_decides_how_tensors_compare(outputs, equation, partly_equal, equal):
    found = trace(PROGRAM.format(outputs, equation), a=[[1, 2], [1, 2]], b=[[1, 3], [1, 2]])
    assert found["y"] == [partly_equal, equal]


def test_a_whole_comparison_is_not_broadcast_into_another():
    assert blamed(PROGRAM.format("y: bool", "y = (a = 1) = [true, false]")) == [("type", "a = 1")]
    assert blamed(PROGRAM.format("y: bool", "y = (a = b) = (b = a)")) == []
    assert blamed(PROGRAM.format("y: bool", "y = (if a = b then a else b) = a")) == []
