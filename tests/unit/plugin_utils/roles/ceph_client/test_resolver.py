import re

import pytest
import yaml
from ansible_collections.edpm.compute.plugins.module_utils._ceph_client import probe
from ansible_collections.edpm.compute.plugins.module_utils._ceph_client.component import CephClient
from ansible_collections.edpm.compute.plugins.module_utils._ceph_client.wanted import Facts
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.catalog import roles
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import interface, resolver

from tests.support import ceph

FSID, BY_HAND = ceph.FSID, "11111111-2222-4333-8444-555555555555"
TWO_CLUSTERS = {"az2.conf": ceph.conf(ceph.OTHER_FSID), "az2.keyring": ceph.keyring("cinder", "nova")}


@pytest.fixture
def inputs(tmp_path):
    def make(*users, files=None, **variables):
        if users:
            files = {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring(*users), **(files or {})}
            variables["files_source"] = str(ceph.write(tmp_path, files))
        return Inputs("host", {f"edpm_ceph_client_{name}": value for name, value in variables.items()}.get)

    return make


def uuids(inputs):
    return {user.name: user.uuid for user in interface.users(inputs)}


def rendered(inputs, family="Debian", **facts):
    survey = Survey(
        System(family, "any", "x86_64", True, {"python3-libvirt": "1"}), {"edpm_ceph_client": Facts(**facts)}
    )
    return roles()["edpm_ceph_client"].render(resolver.resolve(inputs), survey).wanted


@pytest.mark.parametrize(
    ("users", "asked", "primary"),
    [
        (["admin", "cinder", "openstack", "radosgw"], None, "openstack"),
        (["cinder", "backup"], None, "cinder"),
        (["admin", "nova"], None, "nova"),
        (["openstack", "a.b"], "a.b", "a.b"),
        (["openstack", "nova"], "client.nova", "nova"),
        (["openstack", "nova"], {"ceph": "nova"}, "nova"),
        (["openstack", "nova"], {}, "openstack"),
    ],
)
def test_the_primary_has_the_fsid(inputs, users, asked, primary):
    chosen = interface.users(inputs(*users, primary_user=asked))
    assert [user.name for user in chosen if user.primary] == [primary]
    assert [user.name for user in chosen if user.uuid == FSID] == [primary]


def test_a_derived_uuid_is_fixed_for_ever(inputs):
    assert uuids(inputs("openstack", "cinder"))["cinder"] == "fb82a666-35ad-5576-ad9f-0462e4b39b94"


def test_adding_users_moves_no_uuid(inputs):
    assert uuids(inputs("openstack", "nova")).items() < uuids(inputs("a", "cinder", "openstack", "nova", "z")).items()


def test_uuids_by_hand(inputs):
    usual = uuids(inputs("openstack", "cinder"))
    by_hand = uuids(inputs("openstack", "cinder", secret_uuids={"ceph": {"client.openstack": BY_HAND.upper()}}))
    assert by_hand == {**usual, "openstack": BY_HAND}
    assert (
        uuids(inputs("openstack", "cinder", primary_user="cinder", secret_uuids={"ceph": {"openstack": FSID}})) == usual
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"exclude_users": ["admin", "openstack"]}, "users a, b, and none .* Set edpm_ceph_client_primary_user"),
        ({"primary_user": "admin"}, "client.admin, which is in edpm_ceph_client_exclude_users"),
        ({"primary_user": "a", "files": TWO_CLUSTERS}, "client.a, which has no keyring for the cluster az2"),
        ({"primary_user": {"cehp": "a"}}, "names the cluster cehp"),
        ({"primary_user": ["a"]}, "must be a user's name"),
        ({"secret_uuids": {"ceph": BY_HAND}}, "must be a map from user to UUID"),
        ({"secret_uuids": {"ceph": {"a": "12"}}}, "ceph.a is not a UUID"),
        ({"secret_uuids": {"ceph": {"c": BY_HAND}}}, "client.c, which has no keyring"),
        ({"secret_uuids": {"ceph": {"a": BY_HAND, "b": BY_HAND}}}, "client.a .* and client.b .* would both get"),
        ({"files": {**TWO_CLUSTERS, "az2.conf": ceph.conf()}}, "cluster az2 and .* cluster ceph .* have one FSID"),
        ({"retiring_users": ["opnestack"]}, "names opnestack, which is none of"),
        ({"probe_timeout": 0}, "from 1 up"),
    ],
)
def test_bad_settings(inputs, variables, message):
    with pytest.raises(OperatorError, match=message):
        resolver.resolve(inputs("admin", "openstack", "a", "b", **variables))


@pytest.mark.parametrize("family", ["Debian", "RedHat"])
def test_nothing_of_an_excluded_user_reaches_the_host(inputs, family):
    key = ceph.key("admin")
    conf = f"{ceph.conf()}# {key}\nkey = {key}\nkeyring = /x\n[client.admin]\na = 1\n[client]\nrgw admin password = x\n"
    given = inputs("admin", "bootstrap-osd", "nova", files={"ceph.conf": conf}, exclude_users="client.admin, boot*")
    wanted = rendered(given, family)
    assert not any(ceph.shows(wire.dumps(wanted), ceph.key(user)) for user in ("admin", "bootstrap-osd"))
    assert {file.path: file.content.splitlines()[1:] for file in wanted.files} == {
        "/etc/ceph/ceph.conf": ["[global]", f"\tfsid = {FSID}", "\tmon_host = mon.example.com", "[client]"],
        "/etc/ceph/ceph.client.nova.keyring": [f"\tkey = {ceph.key('nova')}"],
    }


def test_a_cluster_with_only_excluded_users_is_warned_of(inputs):
    given = inputs("admin")
    assert resolver.resolve(given).users == []
    assert "cluster ceph gets no secret" in given.warnings[0]


def test_retiring_users_by_id_or_full_name(inputs):
    given = inputs("cinder", "nova", files=TWO_CLUSTERS, retiring_users=["cinder", "az2.client.nova"])
    assert [user.full_name for user in rendered(given).users if not user.retiring] == ["ceph.client.nova"]


@pytest.mark.parametrize(
    ("option", "kept"),
    [
        *((name, False) for name in ("key", "keyfile", "KeyRing", "rgw_ldap_secret", "rgw_keystone_admin_token")),
        ("rgw_crypt_s3_kms_encryption_keys", False),
        *((name, True) for name in ("rgw_keystone_secret_cache_ttl", "rgw_crypt_kmip_client_key", "mon_host")),
    ],
)
def test_which_options_stay_in_the_configuration(inputs, option, kept):
    (cluster,) = rendered(inputs("nova", files={"ceph.conf": f"{ceph.conf()}[client]\n{option} = x\n"})).clusters
    assert cluster.conf.endswith(f"{option} = x\n") == kept


@pytest.mark.parametrize(
    ("section", "kept"),
    [
        *((name, True) for name in ("osd", "osd.3", "mon", "mgr.a", "mds.a", "client.rgw.a.b", "client.crash")),
        *((name, False) for name in ("global", "client", "client.nova", "client.nfs", "monitoring")),
    ],
)
def test_cephs_own_daemons_keep_the_place_of_their_key(inputs, section, kept):
    conf = f"{ceph.conf()}[{section}]\nkeyring = /srv/$id\nkeyfile = /srv/key\nkey = {ceph.key('daemon')}\n"
    (cluster,) = rendered(inputs("nova", "nfs", primary_user="nova", files={"ceph.conf": conf})).clusters
    assert cluster.conf.endswith(f"[{section}]\n" + "\tkeyring = /srv/$id\n\tkeyfile = /srv/key\n" * kept)


def test_a_bootstrap_key_reaches_no_host_and_is_warned_of_unless_it_is_excluded(inputs):
    given = inputs("bootstrap-osd", "bootstrap-rgw", "nova")
    assert not ceph.shows(wire.dumps(rendered(given)), ceph.key("bootstrap-osd"))
    assert [warning.count("client.bootstrap-") for warning in given.warnings] == [2]

    given = inputs("bootstrap-osd", "nova", exclude_users=["bootstrap-*"])
    assert ([user.name for user in resolver.resolve(given).users], given.warnings) == (["nova"], [])
    with pytest.raises(OperatorError, match="bootstrap-osd, which is never sent"):
        resolver.resolve(inputs("bootstrap-osd", "nova", primary_user="bootstrap-osd"))


def test_the_summary_is_the_table_that_cinder_needs(inputs):
    assert resolver.summary(resolver.resolve(inputs("cinder", "openstack"))) == [
        "For Cinder's back ends:",
        f"cluster  rbd_user   {'rbd_secret_uuid':36}  note",
        "ceph     cinder     fb82a666-35ad-5576-ad9f-0462e4b39b94",
        f"ceph     openstack  {FSID}  primary",
    ]
    assert resolver.summary(resolver.resolve(inputs(files_source=""))) == []


def test_a_keyring_of_excluded_users_is_not_used(inputs):
    given = inputs("nova", files={"ceph.client.admin.keyring": ceph.keyring("admin")})
    settings, found = resolver.resolve(given), given.directory(interface.SOURCE, "*")
    assert [name for name, file in found.items() if not resolver.uses(settings, file)] == ["ceph.client.admin.keyring"]


@pytest.mark.parametrize(("made", "fate"), [([], "To leave it alone"), ([FSID], "To have it removed")])
def test_the_advice_says_what_becomes_of_a_departed_users_secret(inputs, made, fate):
    with pytest.raises(OperatorError, match=fate):
        rendered(inputs("openstack"), secrets={FSID: "ceph.client.gone secret"}, made=made)


def test_no_ceph(inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(spec.options()[interface.SOURCE], "default", str(tmp_path))
    assert not rendered(inputs()).needed
    assert rendered(inputs(files_source=""), deployed=True).needed
    with pytest.raises(OperatorError, match="Ceph files from an earlier run"):
        rendered(inputs(), deployed=True)
    with pytest.raises(OperatorError, match="no Ceph cluster in it"):
        resolver.resolve(inputs(files_source=str(tmp_path)))


@pytest.mark.parametrize("usage", ["ceph.client.openstack secret", "client.openstack secret", "client.openstack"])
def test_the_users_own_secret_keeps_its_usage_name(inputs, usage):
    (secret,) = rendered(inputs("openstack"), secrets={FSID: usage}).secrets
    assert (secret.uuid, secret.usage_name) == (FSID, usage)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({FSID: "ceph.client.nova secret"}, "FSID .* belongs to client.nova, but it would go to client.openstack"),
        ({FSID: "ceph.client.admin secret"}, "FSID .* belongs to client.admin, but it would go to client.openstack"),
        ({FSID: "ceph-secret"}, 'usage "ceph-secret", which names no user'),
        ({BY_HAND: "ceph.client.nova secret"}, f"client.nova .* has the UUID {BY_HAND}, and it would move"),
    ],
)
def test_a_uuid_never_changes_hands_and_each_setting_offered_works(inputs, found, message):
    with pytest.raises(OperatorError, match=message) as caught:
        rendered(inputs("admin", "nova", "openstack"), secrets=found)
    offered = re.findall(r"edpm_ceph_client_(\w+: \{[^}]*\}+)", str(caught.value))
    assert offered
    for setting in offered:
        excluded = [] if "admin" in setting else ["admin"]
        given = inputs("admin", "nova", "openstack", exclude_users=excluded, **yaml.safe_load(setting))
        wanted = {secret.uuid: secret.usage_name for secret in rendered(given, secrets=found).secrets}
        assert all(wanted.get(uuid, usage) == usage for uuid, usage in found.items())


def test_monitors_that_do_not_answer_stop_a_first_deployment(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "_log_in", lambda *_: probe.Failure("no monitor answered", "", answered=False))
    host = Host(tmp_path / "root")
    carry_out(host, CephClient(host, rendered(inputs("nova", require_monitors=False))).try_new_keys())
    with pytest.raises(OperatorError, match=r"no monitor answered.*edpm_ceph_client_require_monitors"):
        carry_out(host, CephClient(host, rendered(inputs("nova"))).try_new_keys())
