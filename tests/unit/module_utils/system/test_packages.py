import subprocess
import types

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._system import facts, packages

LEFTOVER = "#!/bin/sh\nexit 101\n"


@pytest.fixture
def host(tmp_path):
    (tmp_path / "usr/sbin").mkdir(parents=True)
    return Host(tmp_path)


def survives(host, text):
    (policy := host.path("/usr/sbin/policy-rc.d")).write_text(text)
    carry_out(host, packages.remove_leftover_policy(host))
    return policy.exists()


def test_a_leftover_policy_goes_and_one_that_is_put_back_stays(host):
    host.records.write("manifests/libvirt", {"/etc/a": {}})
    assert [survives(host, text) for text in (f"{LEFTOVER}# Ours\n", LEFTOVER, LEFTOVER)] == [True, False, True]


def test_a_policy_that_was_there_before_us_stays(host):
    assert survives(host, LEFTOVER)
    host.records.write("manifests/libvirt", {"/etc/a": {}})
    assert survives(host, LEFTOVER)


def test_an_install_first_repairs_what_a_killed_dpkg_left_and_writes_no_policy(host, monkeypatch):
    commands = []

    def run(*command, env=None, **_):
        assert command[0] == "dpkg-query" or env["SYSTEMD_OFFLINE"] == "1"
        assert not host.glob("/usr/sbin/*")
        commands.append(" ".join(word for word in command if not word.startswith(("-o", "--force", "--yes"))))
        return subprocess.CompletedProcess(command, 0, "whole installed\ntorn half-installed\n", "")

    monkeypatch.setattr(host, "run", run)
    monkeypatch.setattr(packages.facts, "gather", lambda _: types.SimpleNamespace(family="Debian"))
    carry_out(host, packages.install(host, ["new"]))
    assert [command for command in commands if not command.startswith("dpkg-query")] == [
        "dpkg --configure --pending",
        "apt-get update",
        "apt-get install --fix-broken --reinstall torn",
        "apt-get install --fix-broken new",
    ]


@pytest.mark.parametrize(
    ("release", "rows"),
    [
        ("ID=debian", "installed mawk 1.3 awk\ninstalled qemu 1:10 kvm (= 1:10), vm\nconfig-files gone 1 ghost\n"),
        ("ID=rhel VERSION_ID=9", "installed mawk 1.3 awk, \ninstalled qemu 1:10 ghost(x86-64), kvm, vm, \n"),
    ],
)
def test_a_name_that_an_installed_package_provides_is_not_missing(host, release, rows):
    host.read, host.output = lambda _path: release, lambda *_command: rows
    wanted = ["awk", "kvm>=9", "vm", "qemu", "gone", "ghost"]
    assert packages.missing(wanted, facts.gather(host)) == ["gone", "ghost"]
