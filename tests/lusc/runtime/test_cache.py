import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from lusc.runtime import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LUSC_CACHE_DIR", str(tmp_path / "new" / "cache"))
    return tmp_path / "new" / "cache"


def test_what_is_stored_comes_back(folder):
    assert cache.fetch("a") is None
    cache.store("a", b"code")
    assert cache.fetch("a") == b"code"
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"x"])
def test_a_damaged_entry_is_a_miss(folder, damage):
    cache.store("a", b"code")
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.fetch("a") is None


def test_an_entry_under_another_name_is_a_miss(folder):
    cache.store("a", b"code")
    [entry] = folder.iterdir()
    entry.rename(entry.with_stem("b"))
    assert cache.fetch("b") is None


def test_readers_never_see_half_an_entry():
    content = os.urandom(2**18)
    cache.store("a", content)

    def rewrite_and_read(_):
        cache.store("a", content)
        return cache.fetch("a")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(rewrite_and_read, range(40))) == {content}


def test_the_entries_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 2500)
    for age, key in enumerate("ab"):
        cache.store(key, bytes(1000))
        os.utime(next(folder.glob(f"{key}.*")), (age, age))
    (folder / "notes.txt").write_bytes(bytes(5000))
    cache.fetch("a")
    cache.store("c", bytes(1000))
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c", "notes"]
