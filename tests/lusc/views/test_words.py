import operator
from fractions import Fraction

from hypothesis import given, settings, strategies

from lus.ops.periodic import Word
from lusc.views import words

digits = strategies.text("01", max_size=6)
texts = strategies.tuples(digits, digits.filter(bool))


def expanded(prefix, period, length=120):
    return [digit == "1" for digit in (prefix + period * length)[:length]]


def word(prefix, period):
    return Word.parse(f"{prefix}({period})")


@settings(derandomize=True, database=None, deadline=None)
@given(texts, texts)
def test_combining_runs_is_combining_digits(a, b):
    pairs = list(zip(expanded(*a), expanded(*b), strict=True))
    both = words.combined(word(*a), word(*b), operator.xor)
    assert [both[tick] for tick in range(len(pairs))] == [x != y for x, y in pairs]

    sampled = words.combined(word(*a), word(*b), lambda carrier, bit: bit if carrier else None)
    kept = [bit for carrier, bit in pairs if carrier]
    assert [sampled[tick] for tick in range(len(kept))] == kept


def test_long_runs_are_never_expanded():
    a, b = (
        Word.parse("0^5(1^1000000000000 0^2000000000000)"),
        Word.parse("0^5(0^1000000000000 1^1000000000000)"),
    )
    assert words.density(words.combined(a, b, operator.and_), True) == Fraction(1, 6)
    assert words.combined(a, words.constant(True), operator.and_) == a


def test_a_common_period_of_too_many_runs_is_given_up():
    assert words.combined(Word.parse("(01)"), Word.parse("(0^999999999 1)"), operator.or_) is None
