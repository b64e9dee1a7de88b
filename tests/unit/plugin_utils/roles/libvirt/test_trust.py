"""Which hosts' certificates keep them from their peers."""

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.catalog import strangers

from tests.support import ceph
from tests.support.certificates import Authority
from tests.support.libvirt_role import HOST, ROLE, TLS, inputs

OLD, NAMESAKE, NEW = Authority(), Authority(), Authority("New CA")
RENEWED, BELOW = Authority(key=OLD.key), Authority("Intermediate CA", OLD)


@pytest.mark.parametrize(
    ("usual", "odd", "refused"),
    [
        ([OLD], [OLD], False),
        ([OLD], [RENEWED], False),
        ([OLD, NEW], [NEW, OLD], False),
        ([OLD], [NEW], True),
        ([OLD], [NAMESAKE], True),
        ([OLD], [NEW, OLD], True),
        ([OLD, NEW], [NEW], True),
        ([OLD], [BELOW, OLD], True),
    ],
)
def test_hosts_must_accept_each_others_ca(tmp_path, usual, odd, refused):
    def trust(name, authorities):
        """The first one signs."""
        texts = authorities[0].issue(HOST.fqdn, key=NEW.key) | {"ca.crt": "".join(each.pem for each in authorities)}
        ceph.write(tmp_path / name / HOST.name, texts)
        return ROLE.trust(ROLE.resolver.resolve(inputs(tls_cert_source=str(tmp_path / name), **TLS)))

    assert strangers({"a": trust("a", odd), "b": trust("b", usual), "c": trust("c", usual)}) == ["a"] * refused


@pytest.mark.parametrize("variables", [{}, TLS])
def test_nothing_is_known_of_certificates_that_the_controller_lacks(variables):
    assert ROLE.trust(ROLE.resolver.resolve(inputs(**variables))) is None
