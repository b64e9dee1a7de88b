import dataclasses

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._volumes import names
from ansible_collections.edpm.compute.plugins.module_utils._volumes.component import Initiator

from tests.support import layouts, optional_roles

OF_IMAGE = names.Names("iqn.1993-08.org.debian:01:1", "nqn.2014-08.org.nvmexpress:uuid:1", "1")
SESSION = {"/sys/class/iscsi_session/session1/state": ""}


@pytest.fixture
def host(tmp_path):
    host = layouts.Layout(tmp_path)
    host.write({"/etc/iscsi/initiatorname.iscsi": f"## InitiatorName=none\nInitiatorName={OF_IMAGE.initiator}\r\n"})
    host.write({"/etc/nvme/hostnqn": OF_IMAGE.nqn, "/etc/nvme/hostid": "1\n", "/etc/machine-id": "cloned"})
    return host


def choose(host, name="a.example.com", **variables):
    return names.choose(host, dataclasses.replace(optional_roles.resolve("volumes", variables), host_name=name))


def test_clones_get_names_of_their_own(host):
    everyone = [OF_IMAGE, choose(host), choose(host, "b.example.com")]
    assert len({name for each in everyone for name in dataclasses.astuple(each)}) == 9


@pytest.mark.parametrize("sign", [*SESSION, "/etc/libvirt/qemu/instance-1.xml", "/etc/iscsi/.initiator_reset"])
def test_a_host_in_use_keeps_its_names_and_its_files(host, sign):
    host.write({sign: ""})
    assert choose(host) == OF_IMAGE
    assert [file.content.encode() for file in names.files(host, OF_IMAGE)[:3]] == [
        host.path(path).read_bytes()
        for path in ("/etc/iscsi/initiatorname.iscsi", "/etc/nvme/hostnqn", "/etc/nvme/hostid")
    ]


def test_the_record_outlasts_a_new_host_name_and_an_edit(host):
    first = choose(host)
    host.records.write(names.RECORD, dataclasses.asdict(first))
    host.write(SESSION)
    assert choose(host) == OF_IMAGE, "a name that was never installed does not count"
    host.records.write(f"manifests/{names.BATCH}", {"/etc/nvme/hostnqn": {}})
    assert choose(host, "b.example.com") == first


@pytest.mark.parametrize("sign", [SESSION, {"/etc/libvirt/qemu/off.xml": "<disk type='block' device='disk'>"}])
def test_a_given_name_is_refused_only_while_volumes_are_attached(host, sign):
    host.write({"/etc/libvirt/qemu/in-ceph.xml": "<disk type='network' device='disk'>"})
    assert choose(host, initiator_name="iqn.2026-01.com.example:a").initiator == "iqn.2026-01.com.example:a"
    host.write(sign)
    with pytest.raises(OperatorError, match=r"edpm_volumes_initiator_name is .* volumes are attached here"):
        choose(host, initiator_name="iqn.2026-01.com.example:a")


def test_a_name_cannot_carry_a_second_line(host):
    with pytest.raises(OperatorError, match=r"edpm_volumes_host_nqn: .* is not a name"):
        choose(host, host_nqn="nqn.a\nb")


def test_a_daemon_in_a_container_is_an_obstacle_and_the_packaged_one_is_not(host):
    host.start("iscsid", name="iscsid")
    host.start("multipathd", "theirs.service", "multipathd", {"/etc/hosts": ""}, pid=701)
    (obstacle,) = Initiator(host, optional_roles.resolve("volumes", {})).obstacles()
    assert obstacle.startswith("multipathd runs in a container")
