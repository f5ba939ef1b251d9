"""The library's reference page says what its sources do."""

import pytest

from docs.make_library import PAGE, page
from lus.base.locations import Source
from lusc.lustre import catalogue
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parser import parse


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"


@pytest.mark.parametrize("part", catalogue.parts())
def test_every_node_is_listed_with_a_comment_and_in_one_part_only(part):
    declarations = parse(Source(part, catalogue.text_of(part))).declarations
    names = [each.name.text for each in declarations if isinstance(each, tree.NodeDecl)]
    listed = list(catalogue.nodes_of_part(part))
    assert [node.name for node in listed] == [name for name in names if not name.startswith("_")]
    assert all(node.comment and "\nlet" not in node.header for node in listed)
    assert {catalogue.part_with(node.name) for node in listed} == {part}
