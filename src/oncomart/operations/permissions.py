"""Keeping a workspace's folders to their owner, or to the group that its settings name."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from oncomart.errors import InputError
from oncomart.workspace import Workspace, own_paths


def secure(workspace: Workspace) -> None:
    """Bring modes in line with the `group` setting. Costs a few `stat` calls if they are."""
    if sys.platform == "win32":  # folders there inherit their parent's access list
        return
    group = group_id(workspace.settings.group)
    for top in own_paths(workspace.root):
        if not _is_secure(top, group):
            # The top comes last: it is what tells an interrupted pass from a finished one.
            for path in (*top.rglob("*"), top):
                _restrict(path, group)
    if group is not None and workspace.root.stat().st_uid == os.geteuid():
        os.chown(workspace.root, -1, group)
        workspace.root.chmod(workspace.root.stat().st_mode | stat.S_IRGRP | stat.S_IXGRP)


def group_id(name: str | None) -> int | None:
    if name is None:
        return None
    if sys.platform == "win32":
        raise InputError("`group` does not apply on Windows: set the folder's access list.")
    import grp

    try:
        number = grp.getgrnam(name).gr_gid
    except KeyError:
        raise InputError(f"group: this machine has no group named {name}") from None
    if os.geteuid() != 0 and number not in (os.getegid(), *os.getgroups()):
        raise InputError(f"group: your account is not a member of {name}")
    return number


def _wanted_mode(mode: int, group: int | None) -> int:
    owner = mode & stat.S_IRWXU
    if group is None:
        return owner
    # With the set-group bit, new files take the folder's group rather than their author's.
    return owner | owner >> 3 | (stat.S_ISGID if stat.S_ISDIR(mode) else 0)


def _is_secure(path: Path, group: int | None) -> bool:
    found = path.stat()
    right_mode = stat.S_IMODE(found.st_mode) == _wanted_mode(found.st_mode, group)
    return right_mode and group in (None, found.st_gid)


def _restrict(path: Path, group: int | None) -> None:
    # A colleague's file cannot be changed, and a link's target is not ours. The top guards both.
    with suppress(PermissionError, FileNotFoundError):
        if not path.is_symlink():
            if group is not None:
                os.chown(path, -1, group)
            path.chmod(_wanted_mode(path.stat().st_mode, group))
