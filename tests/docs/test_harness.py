"""A page that lies must fail."""

import pytest

from tests.docs.pages import matches, run_page


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("fence", "text"),
    [
        ("console", "$ echo one\ntwo"),
        ("console", "$ echo one"),
        ("console", "$ false"),
        ("console", "$ false\n$ echo $?\n0"),
        ("mlir", "lus.node @f("),
        ("lustre", "node f("),
        ("python", "assert 1 == 2"),
        ("pycon", ">>> 1 + 1\n3"),
        ("sh", "lusc check --no-such-flag a.mlir"),
        ("sh", "make no-such-target"),
    ],
)
def test_a_false_example_fails(fence, text):
    with pytest.raises(AssertionError):
        run_page(f"```{fence}\n{text}\n```\n")


def test_blocks_share_files_and_names(tmp_path):
    run_page(
        "```csv file=in.csv\nx\n```\n"
        "```console\n$ cp in.csv \\\n  out.csv; false\n$ echo $?\n1\n```\n"
        "```pycon\n>>> name = 'out.csv'\n```\n"
        "```python\nimport os\nos.rename(name, 'last.csv')\n```\n"
    )
    assert (tmp_path / "last.csv").read_text() == "x\n"


def test_dots_stand_for_text_or_lines():
    assert matches("a ... d\n...\nz\n", "a b c d\n1\n2\nz\n")
    assert not matches("a ... d\nz\n", "a b\nc d\nz\n")
