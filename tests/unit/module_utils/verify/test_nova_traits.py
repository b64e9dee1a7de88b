"""What verify learns of a host's Nova: the CPU that its guests get, and the ways by which they move."""

from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._nova import traits

from tests.support import nova

TLS = {"edpm_tls_certs_enabled": True, "edpm_libvirt_password": "pass"}


def cpu(model, *features, **options):
    listed = "".join(f"<feature policy='require' name='{name}'/>" for name in features)
    host = f"<capabilities><host><cpu><arch>x86_64</arch><model>{model}</model>{listed}</cpu></host></capabilities>"
    domain = f"<caps><cpu><mode name='host-model'><model>{model}</model>{listed}</mode></cpu></caps>"
    options = {f"libvirt.{name}": [value] for name, value in options.items()}
    return traits.guest_cpu(options, ElementTree.fromstring(host), ElementTree.fromstring(domain))


@pytest.mark.parametrize("options", [{}, {"cpu_mode": "host-model"}, {"cpu_mode": "host-passthrough"}])
def test_the_hosts_cpu_counts_where_guests_get_it(options):
    assert cpu("EPYC", "a", "b", **options) == cpu("EPYC", "b", "a", **options)
    assert cpu("EPYC", "a", **options) != cpu("Skylake", "a", **options) != cpu("Skylake", **options)


def test_the_hosts_cpu_does_not_count_under_a_custom_model():
    custom = {"cpu_mode": "custom", "cpu_models": "Nehalem", "virt_type": "kvm"}
    assert cpu("EPYC", "a", **custom) == cpu("Skylake", **custom)
    assert cpu("EPYC", **custom, cpu_model_extra_flags="+PCID") == cpu("EPYC", **custom, cpu_model_extra_flags="pcid")
    assert cpu("EPYC", **custom) != cpu("EPYC", **{**custom, "virt_type": "qemu"})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ("qemu+tcp://%s/system", nova.HOST, "192.0.2.9")),
        ({**TLS, "ctlplane_ip": "192.0.2.2"}, ("qemu+tls://%s/system", nova.HOST, "192.0.2.2")),
        ({**TLS, "edpm_libvirt_tls_port": 99}, ("qemu+tls://%s:99/system", nova.HOST, "192.0.2.9")),
        ({**TLS, "migration_address": "m.example.com"}, ("qemu+tls://%s/system", "m.example.com", "m.example.com")),
    ],
)
def test_the_ways_are_those_that_nova_would_take(variables, expected):
    found = traits.migration(nova.wanted(variables), "192.0.2.9")
    assert (found.uri, found.live_address, found.cold_address) == expected


@pytest.mark.parametrize("reference", ["$my_ip", "${my_ip}"])
def test_a_reference_in_an_address_is_followed(tmp_path, reference):
    (tmp_path / "01-nova.conf").write_text(f"[libvirt]\nlive_migration_inbound_addr = {reference}\n")
    assert traits.migration(nova.wanted({**TLS, "config_src": str(tmp_path)}), "192.0.2.9").live_address == "192.0.2.9"


def test_an_image_is_fetched_by_the_hosts_name_unless_disks_are_in_ceph():
    for images, name in (("qcow2", nova.HOST), ("rbd", "")):
        wanted = SimpleNamespace(**vars(nova.wanted()), config=f"[libvirt]\nimages_type = {images}\n")
        assert traits.migration(wanted, None).name == name
