import asyncio
import subprocess
import sys

import pytest
from lsprotocol import types

from tests.cli import lusc
from tests.lusc.editor.client import Editor

MAIN = 'include "parts/gain.lus"\nnode main(x: f32) returns (y: f32); let y = gain(x) + bias; tel\n'
GAIN = 'include "../bias.lus"\nnode gain(x: f32) returns (y: f32); let y = 2.0 * x; tel\n'
BIAS = "const bias = 0.5;\n"


@pytest.fixture
def main(editor, folder):
    (folder / "parts").mkdir()
    (folder / "parts/gain.lus").write_text(GAIN)
    (folder / "bias.lus").write_text(BIAS)
    return editor.open(folder / "main.lus", MAIN)


def test_an_unsaved_include_counts_until_it_is_closed(editor, folder, main):
    assert editor.problems(main) == []
    bias = editor.open(folder / "bias.lus", BIAS)
    editor.refreshes.clear()
    editor.replace(bias, "bias", "offset")
    (problem,) = editor.problems(main)
    assert problem.range.start == editor.position(main, "+ |bias")
    assert editor.refreshes
    editor.close(bias)
    assert editor.problems(main) == []


def test_an_include_need_not_be_on_disk(editor, folder):
    main = editor.open(folder / "main.mlir", 'lus.include "new.lus"', "mlir")
    assert "there is no file" in editor.problems(main)[0].message
    editor.open(folder / "new.lus", BIAS)
    assert editor.problems(main) == []


def test_an_error_in_an_include_shows_there_and_at_the_include(editor, folder, main):
    def write(text):
        (folder / "bias.lus").write_text(text)
        event = types.FileEvent(bias, types.FileChangeType.Changed)
        params = types.DidChangeWatchedFilesParams([event])
        editor.do(editor.client.workspace_did_change_watched_files, params)

    bias = (folder / "bias.lus").as_uri()
    assert editor.registered[0].registrations[0].method == "workspace/didChangeWatchedFiles"
    write("\nconst bias = half;")
    (there,) = editor.problems(bias)
    assert there.range == types.Range(types.Position(1, 13), types.Position(1, 17))
    (here,) = editor.problems(main)
    assert here.message == f"in bias.lus:2: {there.message}"
    assert here.range.start == editor.position(main, 'include |"')
    assert here.related_information[0].location == types.Location(bias, there.range)

    write(BIAS)
    assert editor.problems(bias) == editor.problems(main) == []
    write("const bias = half;")
    assert editor.problems(bias)
    editor.close(main)
    assert editor.problems(bias) == editor.problems(main) == []


def test_an_error_that_two_checks_find_shows_once(editor, folder, main):
    gain = editor.open(folder / "parts/gain.lus", GAIN.replace("2.0", "two"))
    assert len(editor.problems(gain)) == len(editor.problems(main)) == 1
    editor.replace(gain, "two", "2.0")
    assert editor.problems(gain) == editor.problems(main) == []


def test_definitions_cross_includes_and_languages(editor, folder, main):
    assert editor.definition(main, "+ |bias") == (
        (folder / "bias.lus").as_uri(),
        types.Position(0, 6),
    )
    assert editor.definition(main, '"|parts') == (
        (folder / "parts/gain.lus").as_uri(),
        types.Position(0, 0),
    )
    ir = editor.open(
        folder / "ir.mlir", "\nlus.node @gain(%x: f32) -> (f32) { lus.yield(%x : f32) }"
    )
    editor.replace(main, "parts/gain.lus", "ir.mlir")
    assert editor.definition(main, "|gain(") == editor.place(ir, "|@gain")


def test_a_further_file_joins_each_program(folder):
    (folder / "bias.lus").write_text(BIAS)
    editor = Editor("--with", str(folder / "bias.lus"))
    try:
        glue = editor.open(folder / "glue.lus", "const twice = 2.0 * bias;")
        bias = editor.open(folder / "bias.lus", BIAS)
        assert editor.problems(glue) == editor.problems(bias) == []
        assert editor.definition(glue, "|bias") == editor.place(bias, "|bias")
    finally:
        assert editor.leave() == (0, "")


def test_a_file_that_has_no_name_yet(editor):
    uri = editor.open("untitled:Untitled-1", "const a = 1; const b = a + c;")
    assert [problem.code for problem in editor.problems(uri)] == ["undefined"]
    assert editor.definition(uri, "= |a") == editor.place(uri, "const |a")


@pytest.mark.parametrize("name", ["empty.lus", "empty.mlir"])
@pytest.mark.parametrize("text", ["", "\0'", "// \f\u2028"])
def test_files_with_nothing_in_them(editor, folder, name, text):
    uri = editor.open(folder / name, text)
    assert (editor.outline(uri), editor.hints(uri), editor.hover(uri, "|")) == ({}, [], None)


WIDE = "(* größer 𝄞😀 \u2028\f *) node f(c: bool; x: int) returns (y: int when c);\nlet (* 😀é *) y = (* 𝄞 *) x + zz when c; tel\n"


def check_positions(editor, uri):
    (problem,) = editor.problems(uri)
    assert problem.range == types.Range(editor.position(uri, "|zz"), editor.position(uri, "zz|"))
    assert editor.definition(uri, "|x + zz") == editor.place(uri, "|x: int")
    assert editor.hover(uri, "(|c:")[0] == "c: bool"
    assert editor.hover(uri, "f|(c")[0].startswith("node f")
    assert editor.hints(uri) == [(editor.position(uri, "y| ="), ":: base on c")]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_positions_count_utf16(editor, folder, mark, ending):
    check_positions(editor, editor.open(folder / "wide.lus", mark + WIDE.replace("\n", ending)))


def test_positions_count_utf8_if_the_editor_asks(folder):
    editor = Editor(encoding="utf-8")
    try:
        check_positions(editor, editor.open(folder / "wide.lus", "\ufeff" + WIDE))
    finally:
        assert editor.leave() == (0, "")


def test_a_burst_of_keystrokes_and_requests_queues_no_checks(editor, main):
    assert editor.problems(main) == []
    editor.published.clear()
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(main))

    async def burst():
        asked = []
        for number in range(100):
            editor.client.text_document_did_change(editor.changed(main, f"const c{number} = 1;"))
            asked.append(asyncio.wrap_future(editor.client.text_document_document_symbol(params)))
        return await asyncio.gather(*asked, return_exceptions=True)

    *earlier, last = editor.do(burst)
    assert [symbol.name for symbol in last] == ["c99"]
    for number, answer in enumerate(earlier):
        if isinstance(answer, Exception):
            assert answer.code == types.LSPErrorCodes.ContentModified
        else:
            assert answer[0].name == f"c{number}"
    assert len(editor.published[main]) < 50


def test_only_the_protocol_is_on_standard_output():
    script = """
import os, lusc.editor.server as server
from lusc.cli.main import main
def serve(_, protocol, files):
    print("stray", flush=True), os.write(1, b"astray"), protocol.write(b"protocol"), protocol.close()
server.serve = serve
main(["lsp"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("protocol", "stray\nastray")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    ended = lusc("lsp", status=1)
    assert "needs the package `pygls`" in ended.err and "extra `lsp`" in ended.err
    assert not ended.out
