import pytest

from lus.ops.periodic import Word


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("00(101)", "00101101101"),
        ("(0^2 1)", "001001001"),
        ("1^3 0 (1 0^0 1 0)", "1110110110"),
        (" ( 0 1 ) ", "0101"),
    ],
)
def test_digits(text, digits):
    word = Word.parse(text)
    assert "".join(str(int(word[tick])) for tick in range(len(digits))) == digits


def test_a_run_is_counted():
    word = Word.parse("(1 0^999999999999)")
    assert [word[10**12 - 1], word[10**12], word[3 * 10**12]] == [False, True, True]


@pytest.mark.parametrize(
    "text", ["", "01", "()", "(0^0)", "(2)", "(0)(1)", "(1)0", "(^2)", "(0^)", f"(0^{'9' * 5000})"]
)
def test_malformed(text):
    with pytest.raises(ValueError, match=r"word|period"):
        Word.parse(text)
