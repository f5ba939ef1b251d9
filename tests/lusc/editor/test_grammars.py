"""The TextMate grammars keep up with the languages. Their patterns mean the same to Python."""

import json
import re

from lus.ops import Lus
from lusc.lustre.core.types import BUILT_IN_TYPES
from tests.support import ROOT

EXTENSION = ROOT / "editors/vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())["contributes"]
GRAMMARS = {
    entry["language"]: json.loads((EXTENSION / entry["path"]).read_text())
    for entry in MANIFEST["grammars"]
}


def scope_of(word, language):
    """That of the first rule to match, as in TextMate, if it takes the whole word."""
    for rule in GRAMMARS[language]["patterns"]:
        if "match" in rule and (found := re.match(rule["match"], word)):
            return rule["name"] if found[0] == word else ""
    return ""


def test_lustre_has_each_keyword_and_type_and_no_other():
    rules = re.sub(r"(?m)(^|\s)//.*", "", (ROOT / "lusc/lustre/syntax/lustre.lark").read_text())
    keywords = set(re.findall(r'"([a-z]+)"', rules))
    types = {name.partition("<")[0] for name in BUILT_IN_TYPES}
    patterns = "".join(rule.get("match", "") for rule in GRAMMARS["lustre"]["patterns"])
    listed = "|".join(re.findall(r"\(\?:([a-z][a-z0-9|]+)\)", patterns))
    assert set(listed.split("|")) == keywords | types
    for word in keywords | types:
        assert scope_of(word, "lustre").startswith(("keyword", "storage", "support", "constant"))
        assert scope_of(f"{word}_1", "lustre") == "variable.other.lustre"


def test_the_ir_has_each_op_and_keyword():
    code = "".join(path.read_text() for path in (ROOT / "lus/ops").glob("*.py"))
    keywords = set(re.findall(r'parse_(?:optional_)?keyword\("([\w.]+)"', code))
    assert {"base", "every"} <= keywords
    for word in keywords | {op.name for op in Lus.operations}:
        assert scope_of(word, "mlir").startswith(("keyword", "support.type")), word


def test_the_manifest_names_what_is_there():
    for entry in MANIFEST["grammars"]:
        assert GRAMMARS[entry["language"]]["scopeName"] == entry["scopeName"]
    for entry in MANIFEST["languages"]:
        assert "comments" in json.loads((EXTENSION / entry["configuration"]).read_text())
