"""The ways in which people save a file, and a host whose every role is resolved and rendered without Ansible."""

import dataclasses
import os
import re
from dataclasses import replace
from types import SimpleNamespace

from ansible_collections.edpm.compute.plugins.module_utils._ceph_client import wanted
from ansible_collections.edpm.compute.plugins.module_utils._host import kernel
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import facts
from ansible_collections.edpm.compute.plugins.module_utils._nova import container
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import Container, Facts
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells.plan import WantedCell
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._sockets.request import Request
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.module_utils._system.files import File
from ansible_collections.edpm.compute.plugins.module_utils._virt import secret_model
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog
from hypothesis import HealthCheck, settings

from tests.support import ceph, certificates, nova

# Each turns a clean text into the bytes of a file that means the same.
ENCODINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "notepad": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "trailing-spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "blank-lines": lambda text: f"\n{text}\n".replace("\n", "\n\n").encode(),
}
COMMENTS = {
    "comments": lambda text: f"# Zürich, généré: 'a' = \"b\" [c]\n{text}\n# end".encode(),
    "pasted-indented": lambda text: re.sub(r"(?m)^(?=.)", "  ", f"{text}").encode(),
}
NOT_UTF8 = {
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: f"# généré\n{text}".encode("latin-1"),
}

ROLES = tuple(catalog.roles())
_DAEMONS = ("libvirtd", "virtlogd", "virtqemud", "virtproxyd", "virtsecretd")
_UNITS = (".service", ".socket", "-ro.socket", "-admin.socket", "-tls.socket", "-tcp.socket")
_SURVEY = Survey(
    System("Debian", "debian", "x86_64", True, {}),
    {
        "edpm_host": kernel.Facts(["vmx"], 64 << 20, {0: 64 << 20}, [2048], ["performance"]),
        "edpm_libvirt": facts.Facts([f"{daemon}{unit}" for daemon in _DAEMONS for unit in _UNITS], machine_id="1"),
        "edpm_ceph_client": wanted.Facts(),
        "edpm_nova": Facts(),
    },
)
# A host that has the source of every mount.
_HOST = SimpleNamespace(which=lambda _: None, path=lambda _: SimpleNamespace(exists=lambda: True))
_HOST.records = SimpleNamespace(names=lambda _: ())


def fuzzing(examples):
    """The same examples on every run. FUZZ_FACTOR=50 in the environment searches that much longer."""
    total = examples * int(os.environ.get("FUZZ_FACTOR", "1"))
    return settings(
        derandomize=True, database=None, deadline=None, max_examples=total, suppress_health_check=list(HealthCheck)
    )


class Deployment:
    """files holds a clean sample of each kind of file, and variables a valid value for nearly each variable."""

    def __init__(self, directory):
        self.directory = directory
        named = nova.every_variable(directory)
        issued = certificates.Authority().issue(nova.HOST)
        self.files = {
            **{name: (directory / name).read_text() for name in ("ca.crt", "key", "ca.pub", "peers")},
            **{f"tls/{nova.HOST}/{name}": text for name, text in issued.items()},
            "ceph.conf": ceph.conf() + "[client]\nrbd_cache = true\n",
            "ceph.keyring": ceph.keyring("admin", "openstack", "backup"),
            "password": "migration sécret\n",
            "nova/01-nova.conf": "[DEFAULT]\ncpu_allocation_ratio = 2.0\n[libvirt]\nrx_queue_size = 512\n",
            "nova/provider.yaml": "meta:\n  schema_version: '1.0'\nproviders:\n- identification: {name: a}\n",
        }
        for name, text in self.files.items():
            self.save(name, text.encode())
        self.variables = {
            **{name if name in spec.options() else f"edpm_nova_{name}": value for name, value in named.items()},
            "inventory_hostname": nova.HOST,
            "groups": {"nova_control": ["control.example.com"]},
            "canonical_hostname": nova.HOST,
            "edpm_host_hugepages": {"2M": {"0": "16"}},
            "edpm_host_cpu_governor": "performance",
            "edpm_libvirt_config": {"qemu": {"user": "qemu", "nvram": ["a"]}, "libvirtd": {"unix_sock_group": "a"}},
            "edpm_libvirt_log_filters_override": {"virtqemud": "1:qemu"},
            "edpm_libvirt_default_log_filters": "3:object",
            "edpm_libvirt_hugetlbfs_mounts": ["/dev/hugepages"],
            "edpm_libvirt_tls_cert_source": str(directory / "tls"),
            "edpm_libvirt_password_path": str(directory / "password"),
            "edpm_libvirt_insecure_tcp": True,
            "edpm_libvirt_listen_address": "2001:db8::11",
            "edpm_libvirt_firewall_sources": ["2001:db8::/64", "192.0.2.0/24"],
            "edpm_ceph_client_secret_uuids": {"ceph": {"backup": ceph.OTHER_FSID}},
            "edpm_nova_ssh_allowed_networks": ["2001:db8::/64", "192.0.2.0/24"],
            "edpm_nova_config_src": str(directory / "nova"),
            "edpm_nova_config": {"libvirt": {"hw_machine_type": ["x86_64=q35"], "sysinfo_serial": "none"}},
            "edpm_nova_deployment": "container",
            "edpm_nova_compute_image": "registry.example.com/nova:1",
            "edpm_nova_extra_bind_mounts": [{"src": "/srv/a b", "dest": "/srv/c", "options": "ro"}],
            "edpm_volumes_initiator_name": "iqn.2026-01.com.example:a",
            "edpm_volumes_host_nqn": "nqn.2026-01.com.example:a",
            "edpm_ovn_dbs": ["ovn.example.com"],
            "edpm_ovn_tls_cert_source": str(directory / "tls"),
            "edpm_ovn_bridge_mappings": ["datacentre:br-ex"],
            "edpm_ovn_bridges": {"br-ex": ["eth1"]},
            "edpm_ovn_ovs_external_ids": {"rack": "7"},
            "edpm_neutron_metadata_nova_url": "https://metadata.example.com:8775",
            "edpm_neutron_metadata_shared_secret": "shared-secret",
            "edpm_neutron_metadata_ca_bundle": str(directory / "ca.crt"),
            "edpm_neutron_metadata_config": {"ovs": {"ovsdb_connection_timeout": "300"}},
            "edpm_nova_cells_list": [
                {
                    "name": "cell1",
                    "transport_url": "rabbit://nova:secret@mq.example.com/",
                    "database_connection": "mysql+pymysql://nova:secret@db.example.com/cell1",
                }
            ],
        }

    def save(self, name, content):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_bytes(content)

    def inputs(self, changes=None):
        return Inputs(nova.HOST, {**self.variables, **(changes or {})}.get)

    def render(self, changes=None, roles=ROLES):
        """What each role wants of the host."""
        return {role: _render(catalog.roles()[role], self.inputs(changes)) for role in roles}

    def render_with(self, name, content, roles=ROLES):
        self.save(name, content)
        try:
            return self.render(roles=roles)
        finally:
            self.save(name, self.files[name].encode())

    def readers(self, variable, changes=None):
        """The roles that look at a variable."""
        found = []
        for role in ROLES:
            asked, given = set(), {**self.variables, **(changes or {})}
            inputs = Inputs(nova.HOST, lambda name, a=asked, g=given: a.add(name) or g.get(name))
            catalog.roles()[role].resolver.resolve(inputs)
            found += [role] * (variable in asked)
        return found


def _render(role, inputs):
    settings = role.resolver.resolve(inputs)
    survey = replace(_SURVEY, roles={role.name: _SURVEY.roles.get(role.name)})
    return settings if role.name == catalog.CELLS else role.render(settings, survey).wanted


def texts(rendered):
    """Each file by its path, with those that the host makes of what it is sent."""
    found = {}
    for part in _parts_of(rendered):
        match part:
            case File():
                found[part.path] = part.content
            case Request() if part.drop_in:
                found[f"{part.name}.d/listen.conf"] = part.drop_in
            case secret_model.Item():
                secret = secret_model.Secret(part.uuid, secret_model.Usage("ceph", part.usage_name))
                found[f"{part.uuid}.xml"] = secret_model.to_xml(secret)
            case Container():
                found["edpm_nova_compute.service"] = container.unit_file(_HOST, part.image, part, 1).content
            case WantedCell():
                found["cell"] = "".join(f"{key} = {value}\n" for key, value in vars(part).items())
    return found


def _parts_of(value):
    if dataclasses.is_dataclass(value):
        yield value
        value = vars(value)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ():
        yield from _parts_of(item)
