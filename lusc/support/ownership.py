"""Whether anyone but this user and the administrator could have chosen what a path holds."""

import os
import stat
import sys
from functools import cache
from pathlib import Path

_MOST_LINKS = 40


def is_private(status: os.stat_result) -> bool:
    """Whether only this user may write to a file. An ACL shows in the group's bits."""
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def is_private_folder(folder: Path) -> bool:
    """Whether only this user may write to a folder, be it by way of a group of their own."""
    status = folder.stat()
    return status.st_uid == os.geteuid() and not _is_shared(folder, status)


def weak_point(folder: Path) -> Path | None:
    """The first place on the way to a folder at which another user could swap it, if any.

    Links are followed a step at a time, since a link can be swapped as well. The folder itself may
    be one like `/tmp`, in which all can add files and none can replace another's. A missing
    place is a `FileNotFoundError`.
    """
    pending = list(reversed(folder.absolute().parts))
    # In a container, the system's folders may show another owner than root.
    owners = {os.geteuid(), 0, Path("/").stat().st_uid}
    reached = Path("/")
    links = 0
    while pending:
        step = reached / pending.pop()
        status = step.lstat()
        if status.st_uid not in owners or links > _MOST_LINKS:
            return step
        if stat.S_ISLNK(status.st_mode):
            links += 1
            pending += reversed(step.readlink().parts)
        elif _is_shared(step, status) and not status.st_mode & stat.S_ISVTX:
            return step
        else:
            reached = step
    return None


def _is_shared(folder: Path, status: os.stat_result) -> bool:
    if status.st_mode & stat.S_IWOTH:
        return True
    if not status.st_mode & stat.S_IWGRP:
        return False
    return not _is_sole_member(os.geteuid(), status.st_gid) or _may_have_acl(folder)


@cache
def _is_sole_member(user_id: int, group_id: int) -> bool:
    """Whether this is the group that many systems make for a user alone, under the user's name."""
    import grp  # Windows has neither.
    import pwd

    try:
        user = pwd.getpwuid(user_id)
        group = grp.getgrgid(group_id)
    except KeyError:
        return False
    is_namesake = (group.gr_name, group_id) == (user.pw_name, user.pw_gid)
    # Containers put users that no table lists into root's group.
    if group_id == 0 or not is_namesake or set(group.gr_mem) - {user.pw_name}:
        return False
    return all(other.pw_uid == user_id for other in pwd.getpwall() if other.pw_gid == group_id)


def _may_have_acl(folder: Path) -> bool:
    """With an ACL, the group's bits stand for any user that it names."""
    if sys.platform != "linux":
        return True
    try:
        return any("acl" in name and "default" not in name for name in os.listxattr(folder))
    except OSError:
        return True
