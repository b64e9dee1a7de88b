def test_the_modular_daemons_listen_on_their_sockets(host):
    for unit in ("virtqemud.socket", "virtsecretd.socket", "virtnodedevd.socket", "virtlogd.socket"):
        assert host.check_output("systemctl show --value -p ActiveState -p UnitFileState %s", unit).split() == [
            "active",
            "enabled",
        ]


def test_the_monolithic_daemon_cannot_come_back(host):
    assert host.run("systemctl is-enabled libvirtd.service libvirtd.socket").stdout.split() == ["masked", "masked"]


def test_libvirt_answers(host):
    assert "Running hypervisor: QEMU" in host.check_output("virsh -c qemu:///system version")
