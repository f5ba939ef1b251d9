import pickle
from fractions import Fraction

import pytest

import lusc
from lus.text.printer import to_text

HEADER = "lus.node @main(%x: f32) -> (%y: f32)"
BODY = "{ lus.yield(%x : f32) }\n"


def rated(rate):
    return f"{HEADER} attributes {{rate = {rate}}}\n"


@pytest.mark.parametrize("rate", ["16000", "86.1328125"])
def test_a_rate_survives_every_form(rate):
    program = lusc.loads(rated(rate) + BODY)
    copies = [lusc.loads(to_text(program.module, generic=generic)) for generic in (False, True)]
    copies.append(pickle.loads(pickle.dumps(program)))
    assert [copy.interface().rate for copy in copies] == [Fraction(rate)] * 3
    instance = pickle.loads(pickle.dumps(program.instantiate(backend="reference")))
    assert instance.interface.rate == Fraction(rate)
    assert "rate = " in program.lower()


def test_a_node_need_not_state_one():
    assert lusc.loads(HEADER + BODY).interface().rate is None


@pytest.mark.parametrize("rate", ["0", "-8000", '"16k"', "0x7FF0000000000000 : f64"])
def test_a_rate_is_a_positive_number(rate):
    with pytest.raises(lusc.Error, match="rate is a positive number"):
        lusc.loads(rated(rate) + BODY)


def test_a_declaration_can_give_a_definition_its_rate_but_not_another():
    assert lusc.loads(rated(100) + HEADER + BODY).interface().rate == 100
    with pytest.raises(lusc.Error, match="@main"):
        lusc.loads(rated(100) + rated(200) + BODY)
