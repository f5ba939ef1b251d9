import pytest

from tests.lusc.editor.client import Editor


@pytest.fixture(scope="session")
def running_editor():
    editor = Editor()
    yield editor
    assert editor.leave() == (0, "")


@pytest.fixture
def editor(running_editor):
    yield running_editor
    for uri in list(running_editor.texts):
        running_editor.close(uri)


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "my größte #1 100%"
    path.mkdir()
    return path
