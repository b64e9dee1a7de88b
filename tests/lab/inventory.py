"""Ansible inventories of lab hosts."""

import yaml

from .settings import KEY, KNOWN_HOSTS, RUN, USER
from .variables import for_control

CONNECTION = {
    "ansible_user": USER,
    "ansible_ssh_private_key_file": str(KEY),
    "ansible_ssh_common_args": f"-o UserKnownHostsFile={KNOWN_HOSTS} -o KexAlgorithms=curve25519-sha256",
    # In a known place, so that a host's shared connections end with it.
    "ansible_control_path": f"{RUN}/ssh/%%h-%%r",
    "ansible_ssh_timeout": 180,
    "ansible_pipelining": True,
    "ansible_python_interpreter": "/usr/bin/python3",
}


def write(path, computes, control=None, variables=None, host_variables=None):
    def entry(host):
        own = {"ansible_host": host.address, "ctlplane_ip": host.address, "canonical_hostname": host.fqdn}
        return {**own, **(host_variables or {}).get(host.name, {})}

    # Without a control host, a test's Ceph files are made up.
    shared = {
        **(for_control(control) if control else {"edpm_ceph_client_require_monitors": False}),
        **(variables or {}),
    }
    groups = {
        "all": {"vars": CONNECTION},
        "compute": {"hosts": {host.name: entry(host) for host in computes}, "vars": shared},
    }
    if control:
        groups["nova_control"] = {"hosts": {control.name: {"ansible_host": control.address}}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(groups, sort_keys=False))
    return path
