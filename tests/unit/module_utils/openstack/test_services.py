import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._openstack.api import Api

from tests.support import nova
from tests.support.nova_machine import ControlPlane


def test_a_service_is_found_in_any_letter_case():
    api = Api(ControlPlane())
    assert (api.service(nova.HOST.upper()).host, api.service("other")) == (nova.HOST, None)


def test_a_cell_that_is_down_concerns_only_its_own_hosts():
    cloud = ControlPlane()
    bare = {"binary": "nova-compute", "host": "far", "status": "UNKNOWN"}
    cloud.answers["/os-services"] = {"services": [bare, {**cloud.service, "updated_at": None}]}
    assert Api(cloud).service(nova.HOST).up
    with pytest.raises(OperatorError, match="The cell of far does not answer"):
        Api(cloud).service("far")
