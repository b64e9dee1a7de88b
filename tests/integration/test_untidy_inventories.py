"""Inventories, variable files and password files as people save them, read by the real Ansible. No host is reached."""

import json
import shutil

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from edpm_runner.execution.exchange import Exchange
from edpm_runner.execution.executor import read_plan
from tests.support import ceph, untidy
from tests.support.runner import ROLES, Site

PASSWORD = "sé cret#1"
FORMS = {**untidy.ENCODINGS, "comments": untidy.COMMENTS["comments"]}
COMMON = {
    "canonical_hostname": "node.example.com",
    "edpm_nova_transport_url": "rabbit://nova:guest@[2001:db8::5]/",
    "edpm_nova_auth_url": "https://[2001:db8::6]:5000/v3",
    "edpm_nova_config_src": "",
}
OWN = {
    "ctlplane_ip": "2001:db8::11",
    "edpm_nova_password": PASSWORD,
    "edpm_nova_debug": False,
    "edpm_nova_report_interval": 15,
    "edpm_nova_cpu_shared_set": "0-1",
    "edpm_ceph_client_files_source": "ceph files",
    "edpm_ceph_client_exclude_users": ["admin", "backup"],
}
INI = {**OWN, "edpm_nova_debug": "false", "edpm_ceph_client_exclude_users": "[admin, backup]"}
VAULT = VaultLib([("default", VaultSecret("sésame".encode()))])


def yaml_text(value):
    return yaml.safe_dump(value, allow_unicode=True)


def files_for(form):
    """For each way to give a host its variables: the file, and what the host's entry in the inventory then holds."""
    line = " ".join(f"{name}='{value}'" for name, value in INI.items())
    section = "".join(f"{name} = {value}\n" for name, value in INI.items())
    return {
        "line": (f"my hosts/{form}-line.ini", f"[compute]\n{form}-line {line}\n", None),
        "section": (f"my hosts/{form}-section", f"[{form}]\n{form}-section\n[{form}:vars]\n{section}", {}),
        "yaml": (f"my hosts/{form}.yml", yaml_text({"compute": {"hosts": {f"{form}-yaml": OWN}}}), None),
        "vars": (f"my hosts/host_vars/{form}-vars.yml", yaml_text(OWN), {}),
        "json": (f"my hosts/host_vars/{form}-json.json", json.dumps(OWN, indent=1, ensure_ascii=False), {}),
        "vault": (f"my hosts/host_vars/{form}-vault", VAULT.encrypt(yaml_text(OWN)).decode(), {}),
        "extra": (f"extra {form}.yml", yaml_text({form: OWN}), {name: f"{{{{ {form}.{name} }}}}" for name in OWN}),
        "lookup": (
            f"{form} password",
            f"{PASSWORD}\n",
            {**OWN, "edpm_nova_password": f"{{{{ lookup('file', inventory_dir + '/../{form} password') }}}}"},
        ),
    }


# Each of these is refused with its cause, as the tests below and those of input_files show.
NOT_READ = {(way, form) for way in ("line", "section", "vault") for form in ("bom", "notepad")}
NOT_READ |= {("vault", "trailing-spaces"), ("vault", "comments"), ("vault", "blank-lines")}
# Such a file holds another password.
NOT_READ |= {("lookup", "comments"), ("lookup", "blank-lines")}
CASES = [(way, form) for form in FORMS for way in files_for("a") if (way, form) not in NOT_READ]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.environment |= {"ANSIBLE_SSH_EXECUTABLE": "/bin/false", "ANSIBLE_INVENTORY": "my hosts"}
    keyring = ceph.keyring("admin", "backup", "openstack")
    ceph.write(site.directory / "ceph files", {"ceph.conf": ceph.conf(), "ceph.keyring": keyring})
    return site


def save(site, files, hosts):
    shutil.rmtree(site.directory / "my hosts", ignore_errors=True)
    groups = {"compute": {"vars": COMMON, "hosts": hosts}, "nova_control": {"hosts": {"control.example.com": {}}}}
    site.write("my hosts/0.yml", groups)
    for name, content in files.items():
        site.write(name, "").write_bytes(content)


@pytest.fixture(scope="module")
def planned(site):
    """One inventory, with a host for each case. Equal digests mean that the roles read equal values."""
    files = {"vault password": " sésame\r\n".encode()}
    hosts = {"clean": OWN, "other": {**OWN, "edpm_nova_password": "secret"}}
    for way, form in CASES:
        name, text, entry = files_for(label := form.replace("-", "_"))[way]
        files[name] = FORMS[form](text)
        hosts |= {} if entry is None else {f"{label}-{way}": entry}
    save(site, files, hosts)
    words = ["--vault-password-file", "vault password", *(f"-e@{name}" for name in files if name.startswith("extra"))]
    exchange = Exchange(site.directory / "exchange", site.write("key", "a key of twenty bytes"), ROLES)
    environment = {"EDPM_RUNNER_EXCHANGE": str(exchange.directory)}
    outcome = site.call("edpm.compute.internal_plan", *words, program="ansible-playbook", env=environment)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    digests = {
        host: {role: {**inputs.digests, "the host's address": None} for role, inputs in plan.roles.items()}
        for host, plan in read_plan(exchange).hosts.items()
    }
    return site.plan(*words), digests


def test_the_runner_takes_them_all_and_warns_only_of_what_the_hosts_share(planned):
    """They have one canonical_hostname and one ctlplane_ip, so that their digests can be equal."""
    outcome, _ = planned
    assert list(outcome.results.values()) == ["pending"] * (len(CASES) + 2)
    assert [warning.partition(": ")[2] for warning in outcome.json["warnings"] if "shadows" not in warning] == [
        f"{shared} on each of these hosts. Give each its own."
        for shared in ("canonical_hostname is node.example.com", "ctlplane_ip is 2001:db8::11")
    ]


def test_each_is_read_as_the_clean_one(planned):
    _, roles = planned
    assert [host for host in roles if roles[host] != roles["clean"]] == ["other"]


def test_all_that_would_be_misread_in_silence_is_refused_at_once(site):
    files = {
        "my hosts/bom.ini": "a ctlplane_ip=192.0.2.1\n".encode("utf-8-sig"),
        "my hosts/wide": "[compute]\nb\n".encode("utf-16"),
        "my hosts/cut": b"[compute]\nc edpm_nova_password=hush#hush\n[compute:vars]\nedpm_nova_rbd_pool=vms # fast\n",
        "sudo": "hush".encode("utf-8-sig"),
        "ssh": b"hush\nhush\n",
        "my hosts/stray": b"[compute]\nedpm_nova_password=hush\n",
        "limit": "a\nb\n".encode("utf-8-sig"),
    }
    save(site, files, {"a": OWN})
    outcome = site.call("plan", "--become-pass-file", "sudo", "--conn-pass-file", "ssh", "-l", "@limit")
    assert outcome.status == 2
    causes = [
        "bom.ini starts with a byte",
        "wide is saved as UTF-16",
        "stray, line 2 has a variable",
        "cut, line 2 has a #",
        "cut, line 4 has a comment",
    ]
    causes += ["sudo starts with a byte", "ssh has several lines", "limit starts with a byte"]
    assert [cause for cause in causes if cause not in outcome.stderr] == []
    assert "hush" not in outcome.stderr


@pytest.mark.parametrize(
    ("files", "causes"),
    [
        ({"group_vars/all.yml": VAULT.encrypt("a: !hush")}, ["A value begins with !"]),
        (
            {"group_vars/all.yml": VAULT.encrypt("pw: a{{ hush }}\nedpm_nova_region_name: '{{ pw }}'")},
            ["all.yml, line 1) uses an undefined variable"],
        ),
        ({"a.ini": b"[compute]\nb pw='hush\n"}, ["No closing quotation"]),
        ({"a.ini": b"[compute]\nb pw=a hush\n"}, ["has a space in quotes"]),
        ({"a.yml": b"compute:\n  hosts:\n    b: pw=hush\n"}, ["expected dictionary", "a.yml"]),
    ],
    ids=["tag", "braces", "quote", "space", "no-map"],
)
def test_a_malformed_password_is_not_shown_and_the_cause_is(site, files, causes):
    save(site, {f"my hosts/{name}": content for name, content in files.items()}, {"a": OWN})
    outcome = site.plan("--vault-password-file", site.write("password", "sésame"))
    assert outcome.status == 2
    assert [cause for cause in causes if cause not in outcome.json["error"]] == []
    assert "hush" not in outcome.stdout + outcome.stderr


def test_what_yaml_and_ini_take_for_numbers_is_named(site):
    lines = (
        "compute:\n  hosts:\n    zone: {edpm_nova_availability_zone: 01}\n    six: {ctlplane_ip: 2001:0:0:0:0:0:0:1}\n"
    )
    files = {"my hosts/a.yml": lines.encode(), "my hosts/b.ini": b'[compute]\npool edpm_nova_region_name="1.10"\n'}
    save(site, {**files, "my hosts/group_vars/all.yml": yaml_text(OWN).encode()}, {"slip": {"CTLPLANE_IP": "::1"}})
    outcome = site.call("plan", "-e", "edpm_nova_rabbit_vhost=a hush")
    assert outcome.status == 2
    for host, name in (
        ("zone", "edpm_nova_availability_zone"),
        ("six", "ctlplane_ip"),
        ("pool", "edpm_nova_region_name"),
    ):
        assert f"{host}: {name} must be text, but was read as a number" in outcome.stderr
    assert "Did you mean ctlplane_ip?" in outcome.stderr
    assert "Part of an -e has no effect" in outcome.stderr
