VIRSH = "virsh --quiet -c secret:///system"


def test_each_user_but_admin_has_a_secret_with_a_key_that_ceph_accepts(host):
    rows = [line.split() for line in host.check_output(f"{VIRSH} secret-list").splitlines()]
    secrets = {usage: uuid for uuid, _, usage, *_ in rows}
    assert sorted(secrets) == ["ceph.client.cinder", "ceph.client.openstack"]
    for usage, uuid in secrets.items():
        login = f"--id {usage.rpartition('.')[2]} --keyring /dev/null --keyfile -"
        assert host.run(f"{VIRSH} secret-get-value {uuid} | timeout 300 rbd {login} ls vms").rc == 0


def test_only_the_wanted_keyrings_are_there_and_closed_to_others(host):
    assert host.check_output("stat -c '%n %a' /etc/ceph/*.keyring").splitlines() == [
        "/etc/ceph/ceph.client.cinder.keyring 640",
        "/etc/ceph/ceph.client.openstack.keyring 640",
    ]
