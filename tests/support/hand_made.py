"""A compute host as an administrator sets it up from OpenStack's and Ceph's install guides."""

import re

from tests.lab.settings import PASSWORD
from tests.lab.shell import wait_for

SECRET_UUID = "457eb676-33da-42ec-9a8c-9293d545c337"
STATE = "/srv/nova"
DATABASE_PASSWORD = "forgotten-db-password"
KEYRING = "/etc/ceph/ceph.client.cinder.keyring"
QUADLET = "/etc/containers/systemd/edpm_nova_compute.container"

# What the operator must add to the lab's inventory to keep this host as it is.
KEEPING = {
    "edpm_nova_state_path": STATE,
    "edpm_nova_virt_type": "qemu",
    "edpm_nova_cpu_mode": "none",
    "edpm_ceph_client_primary_user": "cinder",
    "edpm_ceph_client_secret_uuids": {"ceph": {"cinder": SECRET_UUID}},
    "edpm_libvirt_config": {"qemu": {"max_files": 32768}},
}


def ceph_key(control):
    return re.search(r"key = (\S+)", (control.ceph_files / "ceph.client.cinder.keyring").read_text())[1]


def set_up(host, control):
    """Leaves nova-compute running, with its disks in Ceph, from a unit that names one more file than the package's."""
    login = (
        f"auth_type = password\nauth_url = {control.auth_url}\nusername = nova\npassword = {PASSWORD}\n"
        "project_name = service\nuser_domain_name = Default\nproject_domain_name = Default\nregion_name = lab\n"
    )
    files = {
        "/etc/nova/nova.conf": (
            f"[DEFAULT]\nhost = {host.fqdn}\nmy_ip = {host.address}\nstate_path = {STATE}\nlog_dir = /var/log/nova\n"
            f"transport_url = {control.transport_url()}\nheal_instance_info_cache_interval = 600\n"
            f"[api_database]\nconnection = mysql+pymysql://nova:{DATABASE_PASSWORD}@db.example.com/nova_api\n"
            f"[oslo_concurrency]\nlock_path = {STATE}/tmp\n[glance]\nregion_name = lab\n"
            f"[placement]\n{login}[neutron]\n{login}"
        ),
        "/etc/nova/site.conf": (
            "[libvirt]\r\ncpu_mode = none\r\nimages_type = rbd\r\nimages_rbd_pool = vms\r\n"
            f"images_rbd_ceph_conf = /etc/ceph/ceph.conf\r\nrbd_user = cinder\r\nrbd_secret_uuid = {SECRET_UUID}"
        ),
        "/etc/systemd/system/nova-compute.service.d/override.conf": (
            "[Service]\nTimeoutStartSec=1800\nExecStart=\nExecStart=/usr/bin/nova-compute --config-file "
            "/etc/nova/nova.conf --config-file /etc/nova/nova-compute.conf --config-file /etc/nova/site.conf\n"
        ),
        "/etc/ceph/ceph.conf": (control.ceph_files / "ceph.conf").read_text(),
        KEYRING: (control.ceph_files / "ceph.client.cinder.keyring").read_text(),
        "/root/secret.xml": (
            f"<secret ephemeral='no' private='no'><uuid>{SECRET_UUID}</uuid>"
            "<usage type='ceph'><name>client.cinder secret</name></usage></secret>"
        ),
        # Left from a trial of edpm-ansible. It would start a second nova-compute at the next boot.
        QUADLET: "[Container]\nImage=localhost/nova-compute\n[Install]\nWantedBy=multi-user.target\n",
    }
    for path, text in files.items():
        host.sh(f"mkdir -p $(dirname {path}) && cat > {path}", input=text)
    host.sh(
        f"""set -e
        chown nova: {KEYRING}
        chmod 600 {KEYRING}
        install -d -o nova -g nova {STATE} {STATE}/instances
        echo 'max_files = 32768' >> /etc/libvirt/qemu.conf
        echo 'auth_unix_rw = "none"' >> /etc/libvirt/libvirtd.conf
        systemctl try-restart libvirtd
        virsh -q -c qemu:///system 'secret-define /root/secret.xml; secret-set-value {SECRET_UUID} --file /dev/stdin'
        systemctl daemon-reload
        systemctl enable --now nova-compute""",
        input=ceph_key(control),
        timeout=1800,
    )

    def has_inventory():
        host.check_alive()
        providers = control.cloud().placement.resource_providers()
        return any(each.generation for each in providers if each.name in (host.name, host.fqdn))

    wait_for("the resource provider", has_inventory, 1200, 10)
