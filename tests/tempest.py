"""`./dev tempest`: OpenStack's own tests, run from the control host against two hosts that we deployed."""

import configparser
import io
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.lab import commands, network
from tests.lab.settings import PASSWORD
from tests.lab.shell import LabError, step
from tests.support import workload
from tests.support.cloud import Cloud

# Patterns for Tempest's names.
SELECTION = (
    r"^tempest\.api\.compute\..*\bsmoke\b",
    r"\.AttachVolumeTestJSON\.",
    r"\.ServerActionsTestJSON\.test_resize_",
    r"\.MigrationsAdminTest\.",
    r"\.LiveAutoBlockMigrationV225Test\.",
    r"\.TestServerBasicOps\.",
    r"\.TestNetworkBasicOps\.",
    r"\.TestVolumeBootPattern\.",
)
# docs/tested.md gives the reasons.
_LEFT_OUT = "test_live_migration_with_trunk|test_router_rescheduling|test_subnet_details"
# This needs a network of its own project's. The other API tests share one, since each new one costs a host minutes.
_ISOLATED = "test_add_remove_fixed_ip"
_SECONDS = 900


def run(patterns):
    with commands.lease() as lab, network.entered():
        with ThreadPoolExecutor() as pool:
            starting = pool.submit(lambda: [lab.vm(), lab.vm()])
            control, hosts = lab.control(cloud=True), starting.result()
        with step("deploying two hosts"):
            for host in hosts:
                workload.cache_ceph_answers(host)
            Cloud(lab, control, hosts, lab.directory).run()
        return _run_on(control, patterns or SELECTION)


def _run_on(control, patterns):
    control.sh("test -d tempest || tempest init tempest; cat > tempest/etc/tempest.conf", input=_config(control))
    listing = "cd tempest && cat > selection && tempest run --list-tests --include-list selection"
    names = [name for name in control.sh(listing, input="\n".join(patterns)).split() if not re.search(_LEFT_OUT, name)]
    if not names:
        raise LabError(f"no test of Tempest's matches {' or '.join(patterns)}")
    groups = {isolated: [name for name in names if (_ISOLATED in name) == isolated] for isolated in (False, True)}
    return max(_run_tests(control, group, isolated) for isolated, group in groups.items() if group)


def _run_tests(control, names, isolated):
    """Two builds at once take an emulated host longer than one after the other."""
    script = f"export OS_AUTH__CREATE_ISOLATED_NETWORKS={isolated}; cd tempest && cat > names && "
    script += "tempest run --serial --load-list names"
    return subprocess.run([*control.ssh_command(), script], input="\n".join(names), text=True, check=False).returncode


def _config(control):
    cloud = control.cloud()
    image, waits = cloud.image.find_image("guest").id, {"build_timeout": _SECONDS, "build_interval": 3}
    flavors = {
        "flavor_ref": cloud.compute.find_flavor("tiny").id,
        "flavor_ref_alt": cloud.compute.find_flavor("small").id,
    }
    public = cloud.network.find_network("public").id
    sections = {
        "DEFAULT": {"log_file": "tempest.log"},
        "oslo_concurrency": {"lock_path": "/tmp"},
        "auth": {
            "admin_username": "admin", "admin_password": PASSWORD, "admin_project_name": "admin",
            "admin_domain_name": "Default",
        },
        "identity": {"uri_v3": control.auth_url, "region": "lab", "v3_endpoint_type": "public"},
        "service-clients": {"http_timeout": _SECONDS},
        "service_available": {"neutron": True, "cinder": True, "swift": False, "horizon": False},
        "compute": {
            **waits, **flavors, "image_ref": image, "image_ref_alt": image, "fixed_network_name": "private",
            "min_compute_nodes": 2, "max_microversion": "latest",
        },
        # The guest's kernel has no driver for a config drive's CD-ROM.
        "compute-feature-enabled": {
            "resize": True, "live_migration": True, "volume_backed_live_migration": True, "config_drive": False,
            "block_migration_for_live_migration": True,
        },
        "volume": {**waits, "catalog_type": "volumev3"},
        # Its default is an address on the internet.
        "image": {**waits, "http_image": f"http://{control.address}/none"},
        "network": {**waits, "public_network_id": public, "floating_network_name": "public"},
        "validation": {
            "run_validation": True, "image_ssh_user": "root", "ssh_timeout": _SECONDS, "ping_timeout": _SECONDS,
            "connect_timeout": 120, "network_for_ssh": "private",
        },
    }  # fmt: skip
    parser, text = configparser.ConfigParser(interpolation=None), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()
