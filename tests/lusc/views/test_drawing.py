import re
import subprocess
from xml.etree import ElementTree

import pytest

from lusc.views.drawing import Arrow, Drawing, DrawnBox, Group, Shape, Stroke, as_dot, as_mermaid
from tests.support import tool

AWKWARD = [
    'a"]; b -> c [x="',
    "\\N\\l\\",
    "<b>x</b> &amp; #35;",
    "%%{init}%% `*x*` $$y$$ _z_",
    "é|é",
]


def drawing(text):
    boxes = [DrawnBox(n, shape, (text,)) for n, shape in enumerate(Shape, 2)]
    arrows = [Arrow(boxes[0], boxes[1], stroke, text) for stroke in Stroke]
    return Drawing(Group(0, text, boxes[:1], [Group(1, text, boxes[1:])]), arrows)


LABELS = 2 + len(Shape) + len(Stroke)


@pytest.mark.parametrize("text", AWKWARD)
def test_graphviz_draws_text_as_it_was_written(text):
    dot = as_dot(drawing(text)).encode()
    svg = subprocess.run([tool("dot"), "-Tsvg"], input=dot, capture_output=True, check=True).stdout
    assert [e.text for e in ElementTree.fromstring(svg).findall(".//{*}text")] == [text] * LABELS


@pytest.mark.parametrize("text", AWKWARD)
def test_mermaid_labels_hold_no_markup(text):
    labels = re.findall(r'"([^"]*)"', as_mermaid(drawing(text)))
    entity = re.compile(r"#(\d+);")
    assert [entity.sub(lambda m: chr(int(m[1])), label) for label in labels] == [text] * LABELS
    assert not re.search(r"[<>&#`*$_|\\]|%%", entity.sub("", "".join(labels)))
