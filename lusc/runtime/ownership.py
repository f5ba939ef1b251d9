"""Whether anyone but this user and the administrator could have chosen what a path holds."""

import os
import stat
from pathlib import Path

_MOST_LINKS = 40


def is_private(status: os.stat_result) -> bool:
    """Whether only this user may write to a file or folder. An ACL shows in the group's bits."""
    return status.st_uid == os.geteuid() and not _is_shared(status)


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
        elif _is_shared(status) and not status.st_mode & stat.S_ISVTX:
            return step
        else:
            reached = step
    return None


def _is_shared(status: os.stat_result) -> bool:
    return bool(status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))
