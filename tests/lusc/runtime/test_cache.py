import grp
import os
import pwd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lusc.support import cache, ownership


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LUSC_CACHE_DIR", str(tmp_path / "new" / "cache"))
    return tmp_path / "new" / "cache"


@pytest.fixture(autouse=True)
def accounts(monkeypatch):
    """Stands for the system's tables. As it starts, the user shares a group with another."""
    group_id = os.getegid() or 4321
    users = [
        pwd.struct_passwd((name, "", user_id, group_id, "", "", ""))
        for name, user_id in [("ada", os.geteuid()), ("bob", 12345)]
    ]
    group = grp.struct_group(("ada", "", group_id, []))
    monkeypatch.setattr(pwd, "getpwall", lambda: users)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: users[0])
    monkeypatch.setattr(grp, "getgrgid", lambda _: group)
    ownership._is_sole_member.cache_clear()
    yield users, group
    ownership._is_sole_member.cache_clear()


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


def give_away(path):
    if os.geteuid():
        pytest.skip("only root can give a file to another user")
    os.lchown(path, 12345, -1)


def replace_by_link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


def replace_by_pipe(path):
    path.unlink()
    os.mkfifo(path, 0o600)


@pytest.mark.parametrize(
    "expose",
    [
        lambda entry: entry.chmod(0o620),
        lambda entry: entry.chmod(0o602),
        lambda entry: entry.with_name("elsewhere").hardlink_to(entry),
        give_away,
        replace_by_link,
        replace_by_pipe,
    ],
)
def test_an_entry_that_another_could_have_written_is_replaced_unread(folder, expose):
    cache.store("a", b"old")
    [entry] = folder.iterdir()
    expose(entry)
    assert cache.fetch("a") is None
    cache.store("a", b"new")
    assert cache.fetch("a") == b"new"
    assert all(other.read_bytes().endswith(b"old") for other in folder.glob("elsewhere"))


def link_from_a_shared_folder(folder):
    """The cache is reached by a private link to a link that anyone can swap."""
    shared = folder.parent / "shared"
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "link").symlink_to(folder.rename(folder.with_name("real")))
    folder.symlink_to("shared/link")


def link_of_another_user(folder):
    replace_by_link(folder)
    give_away(folder)


@pytest.mark.parametrize(
    "expose",
    [
        lambda folder: folder.chmod(0o770),
        lambda folder: folder.chmod(0o1777),
        lambda folder: folder.parent.chmod(0o777),
        lambda folder: folder.parent.parent.chmod(0o775),
        lambda folder: give_away(folder.parent),
        give_away,
        link_from_a_shared_folder,
        link_of_another_user,
    ],
)
def test_a_folder_that_another_could_change_is_left_alone(folder, expose):
    cache.store("a", b"code")
    expose(folder)
    with pytest.warns(RuntimeWarning, match="not cached"):
        assert cache.fetch("a") is None
        cache.store("b", b"code")
    assert [entry.stem for entry in folder.iterdir()] == ["a"]


@pytest.mark.parametrize("arrange", [replace_by_link, lambda folder: folder.parent.chmod(0o1777)])
def test_a_private_folder_may_lie_behind_a_link_or_in_one_like_tmp(folder, arrange):
    before = os.umask(0)
    try:
        cache.store("a", b"code")
    finally:
        os.umask(before)
    arrange(folder)
    assert cache.fetch("a") == b"code"


def test_code_is_not_built_where_another_could_swap_it(folder, tmp_path, monkeypatch):
    shared = tmp_path / "shared"
    shared.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(shared))
    for mode, parent in (0o1777, shared), (0o777, folder):
        shared.chmod(mode)
        with cache.work_folder() as name:
            assert Path(name).parent == parent


@pytest.mark.parametrize("other", [None, "by the user's entry", "by the group's", "by an ACL"])
def test_a_group_may_write_to_a_folder_if_it_is_the_users_alone(
    folder, accounts, other, monkeypatch
):
    users, group = accounts
    cache.store("a", b"code")
    for each in folder, folder.parent:
        os.chown(each, -1, group.gr_gid)
        each.chmod(0o775)
    if other != "by the user's entry":
        users.pop()
    if other == "by the group's":
        group.gr_mem.append("bob")
    if other == "by an ACL":
        monkeypatch.setattr(os, "listxattr", lambda _: ["system.posix_acl_access"])
    if other is None:
        assert cache.fetch("a") == b"code"
    else:
        with pytest.warns(RuntimeWarning, match="not cached"):
            assert cache.fetch("a") is None
