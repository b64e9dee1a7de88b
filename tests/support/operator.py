"""What openstack-operator and nova-operator give an AnsibleEE job."""

import configparser
import io
import json
import subprocess

import yaml

from tests.lab.settings import PASSWORD
from tests.support.runner import CHECKOUT

EXAMPLES = CHECKOUT / "examples/operator"
PASSWORD_LOGIN = {"auth_type": "password", "username": "nova", "password": PASSWORD, "project_name": "service"}
PASSWORD_LOGIN |= {"project_domain_name": "Default", "user_domain_name": "Default"}
SSH_URI = "qemu+ssh://nova@%s/system?keyfile=/var/lib/nova/.ssh/ssh-privatekey"
# Those that need no more than a value, as nova-operator b377536 gives them to a compute host.
_OPTIONS = {
    "DEFAULT": """
        max_concurrent_live_migrations=1 state_path=/var/lib/nova max_logfile_count=1 max_logfile_size_mb=20 debug=true
        log_rotation_type=size compute_driver=libvirt.LibvirtDriver initial_cpu_allocation_ratio=4.0
        initial_ram_allocation_ratio=1.0 initial_disk_allocation_ratio=0.9 force_config_drive=True
        mkisofs_cmd=/usr/bin/mkisofs
    """,
    "oslo_concurrency": "lock_path=/var/lib/nova/tmp",
    "oslo_messaging_rabbit": "amqp_durable_queues=false amqp_auto_delete=false heartbeat_in_pthread=false",
    "api": "dhcp_domain=''",
    "oslo_messaging_notifications": "driver=noop",
    "vnc": """
        enabled=True novncproxy_base_url=https://vnc.example.com/vnc_lite.html server_listen="::0"
        server_proxyclient_address="$my_ip"
    """,
    "cache": "enabled=True backend=oslo_cache.dict",
    "workarounds": """
        enable_qemu_monitor_announce_self=true reserve_disk_resource_for_image_cache=true skip_cpu_compare_on_dest=true
    """,
    "libvirt": f"""
        live_migration_permit_post_copy=true live_migration_permit_auto_converge=true cpu_mode=host-model
        live_migration_timeout_action=force_complete hw_machine_type=x86_64=q35 sysinfo_serial=unique num_pcie_ports=24
        images_type=qcow2 rx_queue_size=512 tx_queue_size=512 swtpm_enabled=True volume_use_multipath=true
        live_migration_uri={SSH_URI} cpu_power_management=false
    """,
    "upgrade_levels": "compute=auto",
    "oslo_reports": "file_event_handler=/var/lib/nova",
}
# These have the login too.
_CLIENTS = {
    "keystone_authtoken": "region_name=lab service_type=compute service_token_roles_required=true",
    "placement": "region_name=lab valid_interfaces=internal",
    "glance": "region_name=lab valid_interfaces=internal",
    "neutron": "region_name=lab valid_interfaces=internal service_metadata_proxy=true",
    "cinder": "os_region_name=lab catalog_info=volumev3:cinderv3:internalURL",
    "barbican": "barbican_region_name=lab barbican_endpoint_type=internal",
    "service_user": "send_service_user_token=true",
    "oslo_limit": "endpoint_interface=internal endpoint_service_type=compute endpoint_region_name=lab",
}


def application_login(key, secret):
    credential = {"application_credential_id": key, "application_credential_secret": secret}
    return {"auth_type": "v3applicationcredential", **credential}


def nova_conf(login, auth_url="https://identity.example.com:5000", broker="rabbit://a:b@mq.example.com:5671/?ssl=1"):
    parser, text = configparser.RawConfigParser(default_section="none"), io.StringIO()
    for section, options in (_OPTIONS | _CLIENTS).items():
        parser[section] = dict(option.split("=", 1) for option in options.split())
        parser[section].update({"auth_url": auth_url, **login} if section in _CLIENTS else {})
    parser["DEFAULT"]["transport_url"] = broker
    parser.write(text)
    return text.getvalue()


def services():
    """Our OpenStackDataPlaneService definitions, by their types."""
    specs = (service["spec"] for service in yaml.safe_load_all((EXAMPLES / "services.yml").read_text()))
    return {spec["edpmServiceType"]: spec for spec in specs}


def node_set():
    return yaml.safe_load((EXAMPLES / "node-set.yml").read_text())["spec"]


def run_job(site, kind, node_set_name):
    """site has the pod's files under pod/. A mount namespace of the job's own puts them where the pod has them."""
    pod, given = site.directory / "pod", {"edpm_override_hosts": node_set_name, "edpm_service_type": kind}
    mounts = "".join(f"mount -t overlay -o lowerdir=$0{path}:{path} overlay {path}; " for path in ("/etc", "/var/lib"))
    playbook = services()[kind]["playbook"]
    job = ("edpm-runner", "job", "ansible-runner", "run", pod / "runner", "-p", playbook, "-i", f"{kind}-deployment")
    values = {"RUNNER_PLAYBOOK": playbook, "RUNNER_EXTRA_VARS": json.dumps(given), "RUNNER_CMDLINE": ""}
    environment = {name: f"\n{value}\n\n" for name, value in values.items()}
    environment |= {each["name"]: each["value"] for each in node_set()["env"] if each["name"].endswith("_TIMEOUT")}
    words = ("--mount", "sh", "-ec", f'{mounts}exec "$@"', pod, *job, "--termination-log", pod / "termination-log")
    return site.call(*words, program="unshare", env=environment, stderr=subprocess.STDOUT)
