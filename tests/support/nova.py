"""Runs the resolver of edpm_nova without Ansible, and offers a value for each of its variables."""

from ansible_collections.edpm.compute.plugins.module_utils._nova.options import parse
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import Facts
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.module_utils._system.files import File
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.support import ceph, certificates

CONFIG = "/etc/nova/nova-edpm.conf"
HOST = "compute-1.example.com"
LEAST = {
    "edpm_nova_transport_url": "rabbit://nova:broker-secret@mq.example.com/",
    "edpm_nova_auth_url": "https://keystone.example.com:5000/v3",
    "edpm_nova_password": "keystone-secret",
}


def inputs(variables=None, base=LEAST):
    """A name with no edpm_ in front is one of edpm_nova's. No default directory on the controller is read."""
    given = {"inventory_hostname": HOST, "edpm_nova_config_src": "", "edpm_ceph_client_files_source": "", **base}
    for name, value in (variables or {}).items():
        whole = name.startswith("edpm_") or name in ("ctlplane_ip", "canonical_hostname")
        given[name if whole else f"edpm_nova_{name}"] = value
    return Inputs(HOST, given.get)


def task(variables=None, base=LEAST, family="Debian", packages=None, **facts):
    """The role as rendered for a host with these facts: what it should have, and the packages that it lacks."""
    role, system = catalog.roles()["edpm_nova"], System(family, family.lower(), "x86_64", True, packages or {})
    return role.render(role.resolver.resolve(inputs(variables, base)), Survey(system, {role.name: Facts(**facts)}))


def wanted(variables=None, base=LEAST, **facts):
    return task(variables, base, **facts).wanted


def files(wanted):
    return {item.path: item.content for item in (*wanted.files, *wanted.ssh) if isinstance(item, File)}


def options(variables=None, base=LEAST, **facts):
    """Each option as section.option, with its text, or a list of texts if it is repeated."""
    found = parse([(CONFIG, wanted(variables, base, **facts).config)])
    return {name: texts[0] if len(texts) == 1 else texts for name, texts in found.items()}


def ssh_key():
    """The texts of a new private key and of its public key."""
    key = ed25519.Ed25519PrivateKey.generate()
    encoding, nothing = serialization.Encoding, serialization.NoEncryption()
    return (
        key.private_bytes(encoding.PEM, serialization.PrivateFormat.OpenSSH, nothing).decode(),
        key.public_key().public_bytes(encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode(),
    )


def every_variable(directory):
    """All that can be set at once, but for the operator's own options. Some exclude others: see local_disks()."""
    private, public = ssh_key()
    texts = {"ca.crt": certificates.Authority().pem, "key": private, "ca.pub": public, "peers": f"peer {public}"}
    ceph.write(directory, {**texts, "ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack")})
    return {
        "ctlplane_ip": "192.0.2.11",
        "edpm_tls_certs_enabled": True,
        "edpm_ceph_client_files_source": str(directory),
        "transport_url": "",
        "rabbit_hosts": ["mq-1.example.com", "mq-2.example.com:5000", "2001:db8::1"],
        "rabbit_user": "cell1",
        "rabbit_password": "broker-secret",
        "rabbit_vhost": "cell1",
        "rabbit_tls": True,
        "rabbit_quorum_queues": True,
        "rabbit_transient_quorum_queues": True,
        "auth_url": "https://identity.example.com/v3",
        "username": "compute",
        "password": "keystone-secret",
        "project_name": "services",
        "user_domain_name": "users",
        "project_domain_name": "projects",
        "region_name": "north",
        "interfaces": ["public"],
        "send_service_token": True,
        "placement_url": "https://placement.example.com",
        "glance_url": "https://glance.example.com",
        "neutron_url": "https://neutron.example.com",
        "cinder_url": "https://cinder.example.com/v3/%(project_id)s",
        "cinder_service_type": "block-storage",
        "ca_bundle": str(directory / "ca.crt"),
        "memcached_servers": ["cache.example.com:11211", "[2001:db8::2]:11211"],
        "virt_type": "qemu",
        "cpu_mode": "custom",
        "cpu_models": ["Nehalem", "Haswell"],
        "cpu_model_extra_flags": ["+pcid", "-hle"],
        "cpu_dedicated_set": "4-15,^8",
        "cpu_shared_set": "0-3",
        "pci_device_specs": [{"vendor_id": "8086", "product_id": "1520"}, {"address": "0000:0a:00.*"}],
        "pci_aliases": [{"name": "nic", "vendor_id": "8086", "product_id": "1520"}],
        "reserved_host_memory_mb": 4096,
        "reserved_huge_pages": [{"node": 0, "size": 2048, "count": 64}, {"node": 1, "size": "1GB", "count": 1}],
        "providers": [{"identification": {"uuid": "$COMPUTE_NODE"}, "traits": {"additional": ["CUSTOM_FAST"]}}],
        "images_type": "rbd",
        "rbd_pool": "instances",
        "rbd_cluster": "ceph",
        "disk_cachemodes": ["network=writeback", "file=none"],
        "file_injection": False,
        "force_config_drive": True,
        "config_drive_format": "vfat",
        "image_cache_max_age": 3600,
        "state_path": "/srv/nova",
        "resize_to_same_host": True,
        "vnc_enabled": True,
        "vnc_listen": "::",
        "vnc_proxy_address": "192.0.2.12",
        "vnc_proxy_url": "https://vnc.example.com/vnc_lite.html",
        "availability_zone": "north-1",
        "notification_driver": "messagingv2",
        "notification_transport_url": "rabbit://events:events-secret@events.example.com/",
        "notification_format": "both",
        "notify_on_state_change": "vm_and_task_state",
        "usage_audit_period": "hour",
        "report_interval": 15,
        "debug": True,
        "use_syslog": True,
        "syslog_facility": "LOG_LOCAL0",
        "enabled": True,
        "schedulable": False,
        "compute_id": "0C7E5F0A3D524F0B9A576F1D2B8C4E91",
        "start_timeout": 60,
        "migration_wait": 60,
        "migration_address": "compute-1.migration.example.com",
        "ssh_private_key": str(directory / "key"),
        "ssh_host_ca": str(directory / "ca.pub"),
        "ssh_known_hosts": str(directory / "peers"),
        "ssh_port": 2022,
        "ssh_allowed_networks": ["192.0.2.0/24"],
    }


def local_disks():
    """What every_variable() cannot have."""
    return {"file_injection": True, "images_type": "raw", "edpm_tls_certs_enabled": True, "edpm_libvirt_tls_port": 1}
