"""docs/first-deployment.md, with its commands as printed, as far as `plan`. Nothing here connects to a host."""

import re
from types import SimpleNamespace

import pytest
from cryptography import x509

from tests.support import ceph
from tests.support.runner import CHECKOUT, Site

PAGE = (CHECKOUT / "docs/first-deployment.md").read_text()
PASSWORDS, WITHOUT_CEPH = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
# Each command, with the output that the page shows.
PRINTED = dict(re.findall(r"(?m)^\$ (.*)\n((?:[^$`].*\n)*)", PAGE))


class Operator:
    def __init__(self, home):
        self.site = Site(home)
        vault = self.site.write(
            "vault", PASSWORDS.replace("the password", "{{ p@ss }} #1").replace("the database", "a/b")
        )
        self.password = self.site.write("password", "open sesame\n")
        self.site.environment |= {"ANSIBLE_SSH_EXECUTABLE": "/bin/false", "HOME": str(home), "EDITOR": f"cp {vault}"}
        self.cloud = home / "cloud"
        assert self.type("mkdir ~/cloud", where=CHECKOUT).status == 0

    def type(self, start, more="", where=None):
        """Nobody is there to type the vault's password, so it comes from a file."""
        [line] = (line for line in PRINTED if line.startswith(start))
        command = line.replace("--ask-vault-pass", "").replace("vault create", "vault create --skip-tty-check")
        environment = {"ANSIBLE_VAULT_PASSWORD_FILE": str(self.password)}
        outcome = self.site.call("-c", f"cd {where or self.cloud}; {command} {more}", program="sh", env=environment)
        return SimpleNamespace(**vars(outcome), as_printed=outcome.stdout.split() == PRINTED[line].split())


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path)


def test_the_bare_example_says_what_it_lacks(operator):
    outcome = operator.type("edpm-runner plan")
    assert outcome.status == 2
    assert "it uses vault_rabbit_password, which is undefined" in outcome.stderr
    assert "edpm_ceph_client_files_source: cannot read the directory" in outcome.stderr


@pytest.mark.parametrize("with_ceph", [True, False])
def test_with_awkward_passwords_the_plan_is_the_manuals(operator, with_ceph):
    assert operator.type("ansible-vault create").status == 0
    assert operator.type("./make-certificates").as_printed
    if with_ceph:
        files = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
        ceph.write(operator.cloud / "ceph", files)
    outcome = operator.type(
        "edpm-runner plan", f"-e @{operator.site.write('local.yml', WITHOUT_CEPH)}" * (not with_ceph)
    )
    assert (outcome.status, outcome.as_printed) == (1, True), outcome.stdout + outcome.stderr


def test_a_later_host_gets_all_its_names_from_the_same_ca_and_the_others_keep_their_certificates(operator):
    operator.type("./make-certificates")
    before = {path: path.read_bytes() for path in operator.cloud.glob("certificates/**/*.*") if path.is_file()}
    assert (
        operator.type("./make-certificates", "c.example.com,192.0.2.9,2001:db8::9,d").stdout == "c.example.com: made\n"
    )
    assert {path: path.read_bytes() for path in before} == before
    made = x509.load_pem_x509_certificate((operator.cloud / "certificates/c.example.com/tls.crt").read_bytes())
    made.verify_directly_issued_by(x509.load_pem_x509_certificate(before[operator.cloud / "certificates/ca.crt"]))
    names = made.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == ["c.example.com", "192.0.2.9", "2001:db8::9", "d"]
