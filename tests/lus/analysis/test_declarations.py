"""A declaration must not put a label of its definition on another port."""

import pytest

from tests.programs import verdict

DEFINITION = """lus.node @f(%a: f32, %b: f32) -> (%low: f32, %high: f32) {
  lus.yield(%a : f32, %b : f32) }
"""


@pytest.mark.parametrize(
    "ports",
    [
        "(%b: f32, %a: f32) -> (%low: f32, %high: f32)",
        "(%a: f32, %b: f32) -> (%high: f32, %low: f32)",
        "(%b: f32, %other: f32) -> (f32, f32)",
    ],
)
def test_labels_in_another_order_are_an_error_at_the_declaration(ports):
    declaration = f"lus.node @f{ports}\n"
    assert verdict(declaration + DEFINITION) == [("bad-signature", 1)]
    assert verdict(DEFINITION + declaration) == [("bad-signature", 3)]


def test_a_second_declaration_is_compared_too():
    declarations = "lus.node @f(%p: f32, %q: f32) -> (f32, f32)\n"
    declarations += "lus.node @f(%b: f32, %a: f32) -> (f32, f32)\n"
    assert verdict(declarations + DEFINITION) == [("bad-signature", 2)]


@pytest.mark.parametrize(
    "ports",
    ["(%a: f32, %b: f32) -> (f32, f32)", "(%p: f32, %b: f32) -> (%u: f32, %v: f32)"],
)
def test_other_labels_bind_by_position(ports):
    assert verdict(f"lus.node @f{ports}\n" + DEFINITION) == []
