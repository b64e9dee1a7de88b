"""Looks at libvirt's units on a lab host."""

import re

from tests.lab.shell import wait_for

PLAYBOOK = "edpm.compute.libvirt"
MODULAR = ("virtqemud", "virtproxyd", "virtsecretd", "virtnodedevd", "virtnwfilterd", "virtstoraged")


def show(host, property, *units):
    values = re.findall(rf"^{property}=(.*)", host.sh(f"systemctl show -p {property} {' '.join(units)}"), re.MULTILINE)
    return dict(zip(units, values, strict=True))


def pids(host, *daemons):
    """0 for a daemon that does not run."""
    return {daemon: int(pid) for daemon, pid in show(host, "MainPID", *daemons).items()}


def sockets_of(*daemons):
    return [f"{daemon}{suffix}.socket" for daemon in daemons for suffix in ("", "-ro", "-admin")]


def assert_mode(host, mode):
    used, unused = (MODULAR, ["libvirtd"]) if mode == "modular" else (["libvirtd"], MODULAR)
    opened = [
        *sockets_of(*used),
        *(f"virt{kind}d{suffix}.socket" for kind in ("log", "lock") for suffix in ("", "-admin")),
    ]
    closed = [*sockets_of(*unused), *(f"{daemon}.service" for daemon in unused)]
    assert show(host, "ActiveState", *opened, *closed) == {
        **dict.fromkeys(opened, "active"),
        **dict.fromkeys(closed, "inactive"),
    }
    assert show(host, "UnitFileState", *opened, *closed) == {
        **dict.fromkeys(opened, "enabled"),
        **dict.fromkeys(closed, "masked"),
    }


def pending(host):
    return [name.removesuffix(".json") for name in host.sh("ls /var/lib/edpm-compute/owed").split()]


def reboot(host):
    boot = "cat /proc/sys/kernel/random/boot_id"
    before = host.sh(boot)
    host.run("systemctl reboot")
    wait_for("the next boot", lambda: host.run(boot).stdout.strip() not in ("", before), 900, 5)
    host.run("systemctl is-system-running --wait")
