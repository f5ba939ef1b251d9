"""Short loops are unrolled, where that changes no clock and moves no fault."""

import pytest

from lusc.transforms.short_loops import UnrollShortLoops
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone, whole_numbers

ADD_A_ROW = """
    %row = tensor.extract_slice %s[%i, 0] [1, 2] [1, 1] : !rows to !row
    %next = arith.addf %sum, %row : !row"""


def looping(trips, body=ADD_A_ROW, rows=3):
    return f"""
        !rows = tensor<{rows}x2xf32>
        !row = tensor<2xf32>
        func.func private @heard(!row) -> !row
        lus.node @main(%c: i1, %x: !rows) -> (%y: !row) {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %trips = arith.constant {trips} : index
          %first = arith.constant dense<1.0> : !row
          %s = lus.when %c %x : !rows
          %y = scf.for %i = %zero to %trips step %one iter_args(%sum = %first) -> (!row) {{
            {body}
            scf.yield %next : !row
          }}
          lus.yield(%y : !row)
        }}"""


def test_one_trip_over_one_row_needs_no_loop_and_no_slice():
    text = looping(1, rows=1)
    rewritten = after(text, UnrollShortLoops())
    assert "scf.for" not in rewritten and "extract_slice" not in rewritten
    assert "%y = arith.addf %first, %0 {lus.on = 1 : i64}" in rewritten
    assert_same_results(text, rewritten, {"c": [True, False], "x": whole_numbers(2, 1, 2)})


def test_more_trips_are_unrolled_on_request():
    text = looping(3)
    assert is_left_alone(text, UnrollShortLoops())
    rewritten = after(text, UnrollShortLoops(trips=3))
    assert all(f"%s[{row}, 0]" in rewritten for row in range(3)) and "scf.for" not in rewritten
    assert_same_results(text, rewritten, {"c": [True, True], "x": whole_numbers(2, 3, 2)})


def test_a_slice_out_of_range_stays_a_fault_of_run_time():
    assert "%s[%" in after(looping(2, rows=1), UnrollShortLoops(trips=2))


@pytest.mark.parametrize(
    "body",
    [
        ADD_A_ROW.replace("%sum, %row", "%sum, %sum"),
        ADD_A_ROW.replace(
            "arith.addf %sum, %row : !row", "func.call @heard(%row) : (!row) -> !row"
        ),
        "%j = arith.divsi %one, %i : index" + ADD_A_ROW.replace("[%i", "[%j"),
    ],
    ids=["a static result", "an external", "a static fault"],
)
def test_a_loop_stays_if_its_clock_matters(body):
    assert is_left_alone(looping(1, body), UnrollShortLoops())
