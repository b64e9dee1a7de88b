import json
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._system import routes

LINKS = [{"ifname": "eth0", "addr_info": [{"local": "2001:db8::5", "scope": "global"}]}]


@pytest.mark.parametrize(("address", "name"), [("2001:DB8:0::5", "eth0"), ("2001:db8::6", None), (None, None)])
def test_an_interface_is_found_however_its_address_is_written(address, name):
    assert routes.interface_with(SimpleNamespace(output=lambda *_: json.dumps(LINKS)), address) == name
