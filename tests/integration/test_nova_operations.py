"""What a restart waits for, as the real control plane shows it."""

from ansible_collections.edpm.compute.plugins.module_utils._nova.operations import under_way
from ansible_collections.edpm.compute.plugins.module_utils._openstack.api import Api
from ansible_collections.edpm.compute.plugins.module_utils._openstack.client import Client

from tests.lab.control import request_instance
from tests.lab.shell import wait_for
from tests.lab.variables import for_control
from tests.support import fake_computes, nova


def test_a_build_and_a_snapshot_count_until_they_have_ended(lab, fresh_box):
    box, control = fresh_box, lab.control()
    fake_computes.start(control, box)
    login = nova.wanted({name: value for name, value in for_control(control).items() if name in nova.LEAST}).login
    api, compute_id = Api(Client(login)), box.sh("cat /var/lib/nova/compute_id; touch /tmp/hold-builds")
    service = api.service(box.fqdn.upper())

    def busy():
        return " ".join(under_way(api, service, compute_id))

    def is_being_created():
        return list(api.running_actions(server, ("create",), 600)) == ["create"]

    assert not busy()
    server = request_instance(control.cloud(), f"slow-{box.name}", box)
    try:
        wait_for("the build", lambda: f"the task spawning of 'slow-{box.name}' ({server})" in busy(), 300, 1)
        assert is_being_created()
        box.sh("rm /tmp/hold-builds")
        wait_for("its end", lambda: not (busy() or is_being_created()), 300, 1)
        assert api.instance(server).state == "active"

        fake_computes.stop(box)
        api.act(server, "createImage", {"name": server})
        assert "the task image_snapshot_pending" in busy()
    finally:
        control.forget(box)
        control.cloud().image.delete_image(control.cloud().image.find_image(server) or server)
