import errno
import os
import stat

import pytest

from lusc.files import Transaction, atomic_write, atomic_write_all, same_file


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_text_is_utf8_with_its_own_line_ends(tmp_path):
    atomic_write(tmp_path / "a", "é\r\n\n")
    assert (tmp_path / "a").read_bytes() == b"\xc3\xa9\r\n\n"
    assert names(tmp_path) == ["a"]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), Transaction() as files:
        files.open(path).write(b"new" * 10_000)
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert names(tmp_path) == ["a"]


def test_a_missing_folder_is_blamed_on_the_path_given(tmp_path):
    with pytest.raises(FileNotFoundError) as failure:
        atomic_write_all({tmp_path / "a": "1", tmp_path / "no" / "b": "2"})
    assert failure.value.filename == str(tmp_path / "no" / "b")
    assert names(tmp_path) == []


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_no_file_appears_when_a_later_one_finds_the_disk_full(tmp_path):
    with pytest.raises(OSError) as failure:
        atomic_write_all({tmp_path / "a": "1", "/dev/full": "2"})
    assert (failure.value.errno, failure.value.filename) == (errno.ENOSPC, "/dev/full")
    assert names(tmp_path) == []


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(IsADirectoryError):
        atomic_write(tmp_path, "1")


def test_permissions_follow_the_umask_or_the_old_file(tmp_path):
    (tmp_path / "old").touch()
    (tmp_path / "old").chmod(0o664)
    before = os.umask(0o027)
    try:
        atomic_write_all({tmp_path / "new": "", tmp_path / "old": ""})
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o640
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == 0o664


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    atomic_write(tmp_path / "link", "1")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "1"


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    atomic_write(tmp_path / "pipe", "1")
    assert os.read(reader, 10) == b"1"
    os.close(reader)
    assert (tmp_path / "pipe").is_fifo()


def test_a_descriptor_opened_to_append_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("a") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        atomic_write(tmp_path / "stdout", "new")
    assert (tmp_path / "log").read_text() == "old new"


def test_same_file_sees_through_spellings(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "link").symlink_to("a")
    assert same_file(tmp_path / "a", tmp_path / "link")
    assert same_file(tmp_path / "new", f"{tmp_path}/./new")
    assert not same_file(tmp_path / "a", tmp_path / "new")
    assert not same_file(os.devnull, os.devnull)
