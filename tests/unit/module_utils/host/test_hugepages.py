import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._host import kernel
from ansible_collections.edpm.compute.plugins.module_utils._host.hugepages import HEADROOM_KIB, HugePages, resizes
from ansible_collections.edpm.compute.plugins.module_utils._host.interface import reboot_requested
from ansible_collections.edpm.compute.plugins.module_utils._host.kernel import Pool

from tests.support.libvirt_role import write

GIB = 1 << 20
POOL = Pool(2048, None)
BOOT_ID = "/proc/sys/kernel/random/boot_id"


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    surplus = POOL.file.replace("nr_", "surplus_")
    write(host, {POOL.file: "4", surplus: "0", "/proc/meminfo": f"MemAvailable: {2 * GIB} kB", BOOT_ID: "first"})
    return host


def changed(host, count):
    return any(change.changed for change in carry_out(host, HugePages(host, {POOL: count}).plan()))


def test_a_pool_grows_only_into_memory_that_nobody_uses():
    small, large, other = Pool(2048, 0), Pool(GIB, 0), Pool(GIB, 1)
    pools = {small: 512, large: 0, other: 0}, {large: 2, other: 2, small: 0}
    assert list(resizes(*pools, 4 * GIB + HEADROOM_KIB)) == [small, large, other]
    assert list(resizes(*pools, 4 * GIB)) == [small, large]
    assert list(resizes(*pools, 0)) == [small]


def test_pages_that_the_kernel_does_not_give_are_no_change_and_need_a_reboot(host, monkeypatch):
    with monkeypatch.context() as fragmented:
        fragmented.setattr(kernel, "write", lambda *arguments: None)
        assert not changed(host, 16)
    assert "cannot give 16 2M huge pages (it has 4)" in host.warnings[0]
    assert reboot_requested(host)

    assert changed(host, 16)
    assert not reboot_requested(host)
    assert list(HugePages(host, {POOL: 16}).plan()) == []


def test_a_reboot_that_did_not_help_is_an_error_and_is_not_asked_for_again(host):
    assert not changed(host, 1000)
    write(host, {BOOT_ID: "second"})
    with pytest.raises(OperatorError, match="Even after a reboot the kernel cannot give 1000 2M huge pages"):
        changed(host, 1000)
    assert host.records.pending() == set()
