"""The account that nova-compute runs as."""

import functools
import grp
import os
import pwd
from collections.abc import Callable, Iterator

from .._core import Change, Host
from .._system import accounts
from .wanted import HOME, USER


def login_conflicts(uid: int) -> Iterator[str]:
    """Peers copy disks in as the host's nova, so that must be the service's own user."""
    if (account := accounts.user(USER)) and account.pw_uid != uid:
        yield (
            f"The user {USER} is number {account.pw_uid} on this host and {uid} in the image, so nova-compute could "
            "not use the disks that peers copy in. Remove the host's Nova packages and that user."
        )


def allow_login(host: Host, uid: int, gid: int) -> Iterator[Change]:
    commands = []
    if (account := accounts.user(USER)) is None:
        commands += [_add_group(USER, gid), _add_user(USER, uid, USER, "/bin/sh")]
    elif account.pw_shell.endswith(("nologin", "false")):
        commands += [["usermod", "--shell", "/bin/sh", USER]]
    tolerated = not commands
    # Without PAM, sshd refuses even a key for a locked account. No password matches a star.
    if f"\n{USER}:!" in "\n" + host.read("/etc/shadow"):
        commands += [["usermod", "--password", "*", USER]]
    if commands:
        summary = f"let the user {USER} log in for migrations"
        yield Change(summary, functools.partial(_run, host, commands), tolerated=tolerated)


def join(host: Host, group: str) -> Iterator[Change]:
    """For the user's logins. The service gets its groups from its unit."""
    account, gid = accounts.user(USER), accounts.group_id(group)
    if account and gid not in os.getgrouplist(USER, account.pw_gid):
        command = ["usermod", "--append", "--groups", group, USER]
        yield Change(f"add the user {USER} to the group {group}", functools.partial(_run, host, [command]))


def give_name(host: Host, uid: int, gid: int) -> Iterator[Change]:
    """libvirt refuses a client whose user or group has no name on the host, as an image's may not."""
    commands = [] if _has(grp.getgrgid, gid) else [_add_group(f"{USER}-{gid}", gid)]
    commands += [] if _has(pwd.getpwuid, uid) else [_add_user(f"{USER}-{uid}", uid, str(gid), "/usr/sbin/nologin")]
    if commands:
        yield Change(f"give the image's user {uid} a name on the host", functools.partial(_run, host, commands))


def _has(look_up: Callable[[int], object], number: int) -> bool:
    try:
        return bool(look_up(number))
    except KeyError:
        return False


def _add_group(name: str, gid: int) -> list[str]:
    return ["groupadd", "--force", "--non-unique", "--gid", str(gid), name]


def _add_user(name: str, uid: int, group: str, shell: str) -> list[str]:
    return ["useradd", "-r", "--non-unique", "-u", str(uid), "-g", group, "-d", HOME, "-M", "-s", shell, "-p*", name]


def _run(host: Host, commands: list[list[str]]) -> None:
    for command in commands:
        host.output(*command)
