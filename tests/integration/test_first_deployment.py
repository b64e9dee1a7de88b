"""docs/first-deployment.md, with its commands as printed. Only the last test connects to a host."""

import os
from pathlib import Path

import pytest
import yaml
from cryptography import x509

from tests.lab import network
from tests.lab.control import flavor, image
from tests.lab.inventory import CONNECTION
from tests.lab.settings import PASSWORD
from tests.support import ceph
from tests.support.tutorial import PRINTED, WITHOUT_CEPH, Reader

PASSWORDS = {"rabbit": "{{ p@ss }} #1", "nova": PASSWORD, "database": "{{ a/b@c }} #2", "migration": "0123 {% x"}


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path, ANSIBLE_SSH_EXECUTABLE="/bin/false")
    assert reader.type("mkdir ~/cloud").status == 0
    return reader


def test_the_bare_example_says_what_it_lacks(reader):
    typed = reader.type("edpm-runner plan")
    assert typed.status == 2
    assert "it uses vault_rabbit_password, which is undefined" in typed.output
    assert "edpm_ceph_client_files_source: cannot read the directory" in typed.output


@pytest.mark.parametrize("with_ceph", [True, False])
def test_with_awkward_passwords_the_plan_is_the_manuals(reader, with_ceph):
    assert reader.write_vault(**PASSWORDS).status == 0
    assert reader.type("./make-certificates").as_printed
    if with_ceph:
        files = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
        ceph.write(reader.cloud / "ceph", files)
    (reader.cloud / "local.yml").write_text(WITHOUT_CEPH)
    typed = reader.type("edpm-runner plan", "-e @local.yml" * (not with_ceph))
    assert (typed.status, typed.as_printed) == (1, True), typed.output


def test_a_later_host_gets_all_its_names_from_the_same_ca_and_the_others_keep_their_certificates(reader):
    reader.type("./make-certificates")
    before = {path: path.read_bytes() for path in reader.cloud.glob("certificates/**/*.*") if path.is_file()}
    assert reader.type("./make-certificates", "c.example.com,192.0.2.9,2001:db8::9,d").output.split() == [
        "c.example.com:",
        "made",
    ]
    assert {path: path.read_bytes() for path in before} == before
    made = x509.load_pem_x509_certificate((reader.cloud / "certificates/c.example.com/tls.crt").read_bytes())
    made.verify_directly_issued_by(x509.load_pem_x509_certificate(before[reader.cloud / "certificates/ca.crt"]))
    names = made.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == ["c.example.com", "192.0.2.9", "2001:db8::9", "d"]


@pytest.fixture
def control(lab):
    """With no cell yet, and with what the tutorial takes for granted."""
    control = lab.control(private=True)
    control.sh(
        f"""set -e
        rabbitmqctl add_user nova '{PASSWORDS["rabbit"]}'; rabbitmqctl set_permissions nova '.*' '.*' '.*'
        mariadb -e "grant all on nova_cell1.* to nova identified by '{PASSWORDS["database"]}'"
        cat > openrc""",
        input="".join(f"export {name}={value}\n" for name, value in control.environment().items()),
    )
    return control


@pytest.mark.full
def test_every_command_from_the_install_to_an_instance(lab, control, tmp_path):
    first, second = lab.vm(), lab.vm()
    own = {
        "compute-1.example.com": first.fqdn,
        "compute-2.example.com": second.fqdn,
        "control.example.com": control.fqdn,
        "192.0.2.11": first.address,
        "192.0.2.12": second.address,
        "rabbit.example.com": control.address,
        "db.example.com": control.address,
        "https://keystone.example.com:5000/v3": control.auth_url,
        "systemctl restart nova-api nova-scheduler nova-conductor": "/usr/local/bin/restart-nova",
        "--image debian": f"--image {image(control.cloud()).name}",
        "--flavor small": f"--flavor {flavor(control.cloud()).name}",
    }
    # Nothing of the checkout's own environment is in reach. pip keeps this machine's settings and cache.
    path = ":".join(entry for entry in os.environ["PATH"].split(":") if ".venv" not in entry)
    pips = {"XDG_CONFIG_HOME": str(Path.home() / ".config"), "XDG_CACHE_HOME": str(Path.home() / ".cache")}
    reader = Reader(tmp_path, own, PATH=path, **pips)

    def succeeds(start, status=0, **options):
        typed = reader.type(start, **options)
        assert (typed.status, typed.as_printed) == (status, True), typed.output[-6000:]

    with network.left():
        for start in ("python3 -m venv", "pip install", "mkdir ~/cloud"):
            succeeds(start)
    for file in (reader.cloud / "inventory").rglob("*.yml"):
        file.write_text(reader.with_own_names(file.read_text()))
    for host in (first, second, control):
        login = {**CONNECTION, "ansible_host": host.address, "edpm_nova_start_timeout": 1200}
        ceph.write(reader.cloud / "inventory/host_vars", {f"{host.fqdn}.yml": yaml.safe_dump(login)})
    assert reader.write_vault(**PASSWORDS).status == 0

    for start in ("mkdir -m 700 ceph", "ceph config", "ceph auth"):
        succeeds(start, on=control)
    ceph.write(reader.cloud / "ceph", {name: control.sh(f"cat ceph/{name}") for name in control.sh("ls ceph").split()})

    succeeds("./make-certificates")
    succeeds("edpm-runner plan", status=1)
    succeeds("edpm-runner run")
    succeeds("openstack", on=control)
    assert reader.typed == list(PRINTED)
    assert "rbd" in first.sh("virsh -c qemu:///system dumpxml $(virsh -c qemu:///system list --name)")
