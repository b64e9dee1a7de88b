"""Each limit is what docs/limits.md says, and what passes it is refused by name."""

import cProfile
import pstats
import tracemalloc

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells import plan
from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini
from ansible_collections.edpm.compute.plugins.module_utils._virt import secret_model
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import normalize, reader
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova_cells import resolver

from tests.support import ceph
from tests.support.runner import CHECKOUT

PAGE = (CHECKOUT / "docs/limits.md").read_text()


@pytest.mark.parametrize(
    ("row", "limit"),
    [
        ("A file on the controller", f"{reader.MAX_FILE_BYTES >> 20} MiB"),
        ("Files that count in one directory", f"{reader.MAX_FILES:,}"),
        ("A text in a variable", f"{normalize.MAX_CHARACTERS:,} characters"),
        ("Items in a list or a map", f"{normalize.MAX_ITEMS:,}"),
        ("A value in a Nova file", f"{ini.MAX_VALUE:,} characters"),
        ("Ceph users, or libvirt secrets in one task", f"{secret_model.MAX_SECRETS:,}"),
        ("A libvirt secret's value", f"{secret_model.MAX_VALUE_BYTES:,} bytes"),
        ("Cells", f"{plan.MAX_CELLS:,}"),
    ],
)
def test_the_manual_states_the_limit(row, limit):
    assert f"| {row} | {limit} |" in PAGE


def test_a_file_may_fill_its_limit_and_no_more(deployment, clean):
    full = deployment.files["ceph.conf"].encode().ljust(reader.MAX_FILE_BYTES, b"#")
    assert deployment.render_with("ceph.conf", full) == clean
    with pytest.raises(OperatorError, match=r"ceph\.conf is larger than the limit of 1 MiB"):
        deployment.render_with("ceph.conf", full + b"#")


def test_too_many_files_are_refused_before_one_is_read(deployment, tmp_path):
    ceph.write(tmp_path, {f"{number}-nova.conf": b"\xff" for number in range(reader.MAX_FILES + 1)})
    with pytest.raises(OperatorError, match="holds 2001 files, and the limit is 2000"):
        deployment.render({"edpm_nova_config_src": str(tmp_path)})


def test_too_many_ceph_users_are_refused_on_the_controller(deployment):
    many = "".join(f"[client.u{n}]\nkey={ceph.key('a')}\n" for n in range(secret_model.MAX_SECRETS - 1))
    with pytest.raises(OperatorError, match="holds 10001 users, and the limit is 10000"):
        deployment.render_with("ceph.keyring", (deployment.files["ceph.keyring"] + many).encode())


def test_a_value_that_goes_on_and_on_is_refused(deployment):
    with pytest.raises(OperatorError, match="line 32770: the value is longer than the limit of 65536"):
        deployment.render_with("nova/01-nova.conf", b"[a]\nb = c\n" + b" d\n" * 300000)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("edpm_nova_password", "a" * 16385, "holds a text of 16385 characters, and the limit is 16384"),
        ("edpm_nova_config", {"a": {"b": "a" * 16385}}, "holds a text of 16385 characters"),
        ("edpm_nova_cpu_models", ["a"] * 10001, "has 10001 items, and the limit is 10000"),
        ("edpm_nova_config", {"a": dict.fromkeys(range(10001))}, "has 10001 items"),
        ("edpm_nova_cells_list", [{"name": f"c{n}"} for n in range(1001)], "has 1001 cells, and the limit is 1000"),
    ],
    ids=["text", "nested-text", "list", "nested-map", "cells"],
)
def test_an_oversized_variable_is_refused(deployment, name, value, message):
    with pytest.raises(OperatorError, match=f"{name} {message}"):
        deployment.render({name: value})


def ceph_users(directory, count):
    files = {f"ceph.client.u{n}.keyring": ceph.keyring(f"u{n}") for n in range(count)}
    source = ceph.write(directory, {**files, "ceph.conf": ceph.conf()})
    return "edpm_ceph_client", {
        "edpm_ceph_client_files_source": str(source),
        "edpm_ceph_client_primary_user": "u0",
        "edpm_ceph_client_secret_uuids": {},
    }


def nova_files(directory, count):
    files = {f"{n}-nova.conf": f"[section{n}]\na = {n}\n[pci]\nalias = {n}\n" for n in range(count)}
    return "edpm_nova", {"edpm_nova_config_src": str(ceph.write(directory, files))}


def networks(directory, count):
    return "edpm_libvirt", {"edpm_libvirt_firewall_sources": [f"2001:db8:{n}::/64" for n in range(count)]}


def cells(directory, count):
    urls = {"transport_url": "rabbit://u:p@mq/{}", "database_connection": "mysql://u:p@db/{}"}
    listed = [{"name": f"c{n}", **{key: url.format(n) for key, url in urls.items()}} for n in range(count)]
    return "edpm_nova_cells", {"edpm_nova_cells_list": listed}


@pytest.mark.parametrize("make", [ceph_users, nova_files, networks, cells])
def test_work_and_memory_grow_in_proportion(deployment, clean, tmp_path, make):
    """Work is counted in calls, which unlike time does not vary with the machine's load."""

    def cost(count):
        role, variables = make(tmp_path / str(count), count)
        tracemalloc.start()
        try:
            with cProfile.Profile() as profile:
                rendered = deployment.render(variables, [role])[role]
                if role == "edpm_nova_cells":
                    resolver.registration({"a": rendered}, {})
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        return pstats.Stats(profile).total_calls, peak

    (calls, peak), (more_calls, higher_peak) = cost(30), cost(300)
    assert calls < more_calls < 10.5 * calls
    assert higher_peak < 12 * peak
