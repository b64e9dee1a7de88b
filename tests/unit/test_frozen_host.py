"""This code on the hosts that the first release left: see tests/frozen."""

import dataclasses
from subprocess import CompletedProcess
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._maintenance import reboot, state
from ansible_collections.edpm.compute.plugins.module_utils._nova import parsers, release
from ansible_collections.edpm.compute.plugins.module_utils._nova.units import start_alike
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import UNIT_FILES
from ansible_collections.edpm.compute.plugins.module_utils._openstack.client import Client
from ansible_collections.edpm.compute.plugins.module_utils._run import components, deploy
from ansible_collections.edpm.compute.plugins.module_utils._system import accounts, files
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

from tests.support import frozen

ROLES = ("edpm_host", "edpm_libvirt", "edpm_ceph_client", "edpm_nova")
NOVA_ID = 64060
MACHINE = {
    "/etc/os-release": "ID=debian\n",
    "/etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "/dev/kvm": "",
    "/proc/cpuinfo": "flags : svm\n",
    "/proc/meminfo": "MemTotal: 3000000 kB\n",
    "/proc/sys/kernel/random/boot_id": "a-later-boot\n",
    "/run/libvirt/libvirt-sock": "",
    "/run/systemd/system/.made": "",
    "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages": "16\n",
    "/sys/devices/system/cpu/cpufreq/policy0/scaling_governor": "performance\n",
    "/sys/devices/system/cpu/cpufreq/policy0/scaling_available_governors": "performance powersave\n",
    **{f"{path}/.made": "" for path in ("/etc/ceph", "/etc/iscsi", "/lib/modules", "/srv")},
    **{f"{path}/.made": "" for path in ("/var/lib/iscsi", "/var/lib/libvirt", "/var/lib/nova")},
    **{f"/usr/lib/systemd/system/{unit}": "" for unit in (frozen.FROZEN / "units.txt").read_text().split()},
}


class FrozenHost(Host):
    """Its files and records are the frozen ones. Its programs answer as the machine's did."""

    def __init__(self, root, name):
        super().__init__(root)
        self.name, self.stored = name, frozen.records(name)
        contents = {path: text.encode() for path, text in MACHINE.items()} | frozen.state_files(name)
        contents |= {path: content for path, (*_access, content) in frozen.files(name).items()}
        contents["/var/lib/nova/compute_id"] = self.stored["nova/identity"]["compute_id"].encode()
        for path, content in contents.items():
            self.path(path).parent.mkdir(parents=True, exist_ok=True)
            self.path(path).write_bytes(content)

    def which(self, program):
        return f"/usr/bin/{program}" if program == "podman" else None

    def run(self, program, *words, **_options):
        if program == "dpkg-query":
            output = "".join(
                f"installed {line}\n" for line in (frozen.FROZEN / "packages.txt").read_text().splitlines()
            )
        elif (program, *words[:2]) == ("podman", "image", "inspect"):
            output = self.stored["nova/image"]["id"]
        elif parsers.SCRIPT in words:
            output = "{}"
        elif program in ("grep", "journalctl"):
            output = ""
        else:
            assert (program, words[0]) == ("systemctl", "show"), "a frozen record should have made this needless"
            output = "\n".join(map(self._shown, words[words.index("--") + 1 :]))
        return CompletedProcess([], 0, output, "")

    def _shown(self, unit):
        last = self.stored["nova/release"]
        states = ("active", "enabled") if unit == last["release"]["unit"] else ("inactive", "disabled")
        return "LoadState=loaded\nActiveState={}\nUnitFileState={}\nInvocationID={}\n".format(
            *states, last["invocation"]
        )

    def wanted(self):
        given = {"inventory_hostname": frozen.HOST, **frozen.variables(self.name)}
        survey, roles = deploy.survey(self, ROLES), map(catalog.roles().get, ROLES)
        tasks = {
            role.name: role.render(role.resolver.resolve(Inputs(frozen.HOST, given.get)), survey) for role in roles
        }
        assert [package for task in tasks.values() for package in task.missing_packages] == []
        return {name: task.wanted for name, task in tasks.items()}


@pytest.fixture(params=["package", "container"])
def host(request, tmp_path, monkeypatch):
    nova = SimpleNamespace(pw_uid=NOVA_ID, pw_gid=NOVA_ID, pw_dir="/var/lib/nova", pw_shell="/bin/sh")
    monkeypatch.setattr(accounts, "user", {"nova": nova}.get)
    monkeypatch.setattr(accounts, "group_id", {"libvirt": 103, "ceph": 64045}.get)
    monkeypatch.setattr(Client, "offers", lambda _client, service: service != "key-manager")
    return FrozenHost(tmp_path, request.param)


interrupted = pytest.mark.parametrize("host", ["package"], indirect=True)


def nova_files(host, wanted):
    return components.class_of("edpm_nova")(host, wanted)._release.files


def test_the_roles_render_the_same_bytes_with_the_same_owners_and_modes(host):
    tuning, libvirt, ceph, nova = host.wanted().values()
    items = [*tuning.files, *libvirt.files, *ceph.files, *nova_files(host, nova), *nova.ssh]
    items += [
        files.File(f"/etc/systemd/system/{socket.name}.d/zz-edpm-compute.conf", socket.drop_in)
        for socket in libvirt.sockets
        if socket.drop_in
    ]
    rendered = {
        item.path: (item.mode, item.owner, item.group.replace(str(NOVA_ID), "nova"), item.content.encode())
        for item in items
        if isinstance(item, files.File)
    }
    expected = frozen.files(host.name)
    (unit,) = (item.path for item in items if getattr(item, "notify", ()) == (UNIT_FILES,))
    # How nova-compute stops and is restarted has changed, which a reload of systemd's units takes up.
    assert start_alike(rendered[unit][-1].decode(), expected[unit][-1].decode())
    assert rendered == expected | {unit: (*expected[unit][:-1], rendered[unit][-1])}

    noted = {
        path: notes for name, record in host.stored.items() if "manifests/" in name for path, notes in record.items()
    }
    noted[unit] = {**noted[unit], "notify": [UNIT_FILES]}
    assert noted == {
        item.path: {"notify": sorted(item.notify), "secret": item.secret} for item in items if item.path in noted
    }


def test_every_record_opens_whole(host):
    assert {name: host.records.read(name) for name in host.stored} == host.stored


def test_the_last_good_release_is_stored_again_with_all_its_fields(host):
    good, invocation = release.last_good(host)
    host.records.remove(release.RECORD)
    good.remember(host, invocation)
    assert holds(host.records.read(release.RECORD), host.stored[release.RECORD])


def holds(now, before):
    """Whether all that was stored before is stored now. A field may have been added."""
    if isinstance(before, dict):
        return all(name in now and holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def restarts(host, monkeypatch):
    """The summary of each restart in edpm_nova's plan. Files and owners are the first test's, since they need root."""
    monkeypatch.setattr(files, "plan", lambda *_, **__: ())
    monkeypatch.setattr("socket.gethostname", lambda: frozen.HOST)
    nova = components.class_of("edpm_nova")(host, host.wanted()["edpm_nova"])
    return [change.summary for change in nova.drift(alone=False) if change.finding == "owed"]


def test_only_the_restart_that_was_pending_is_planned(host, monkeypatch):
    assert restarts(host, monkeypatch) == ["its configuration changed"] * (host.name == "package")
    host.records.clear_pending("nova-compute")
    assert restarts(host, monkeypatch) == []


@interrupted
def test_the_reboot_is_taken_up_and_finished(host, monkeypatch):
    monkeypatch.setattr(state, "_guests", lambda *_, **__: {})
    need = reboot.need(host, "/var/lib/nova")
    assert need.state.has_rebooted
    assert holds(dataclasses.asdict(need.state.job), host.stored["reboot/job"])
    assert dataclasses.asdict(need.round) == host.stored["reboot/round"]

    assert reboot.booted(host)
    reboot.finish(host)
    after = reboot.need(host, "/var/lib/nova")
    assert (after.state.job, after.round.due, after.round.began) == (state.Job(), False, need.round.began)
