"""The role's part in `verify` and `scale_in`."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import certificates, component
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.component import Hypervisor
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.login import DATABASE
from ansible_collections.edpm.compute.plugins.module_utils._virt import connection

from tests.support.certificates import Authority
from tests.support.libvirt_role import HOST, TLS, render, write


@pytest.mark.parametrize("answers", [True, False])
def test_a_tls_socket_that_does_not_answer_is_a_finding(tmp_path, monkeypatch, answers):
    def connect(uri="", secrets=False):
        if "+tls" in uri and not answers:
            raise OperatorError("Connection refused.")
        return contextlib.nullcontext(SimpleNamespace(numOfDomains=int))

    for module in (component, connection):
        monkeypatch.setattr(module, "connect", connect)
    found = [(each.kind, each.problem) for each in Hypervisor(Host(tmp_path), render(**TLS)).health(alone=True)]
    assert found == ([] if answers else [("daemon", "libvirt's TLS socket does not answer: Connection refused.")])


def test_the_installed_certificates_count_only_with_tls_and_a_damaged_one_is_passed_over(tmp_path):
    host, bundle = Host(tmp_path), certificates.checked(Authority().issue(HOST.fqdn), HOST.fqdn, "")
    write(host, {file.path: file.content for file in certificates.files(bundle, "qemu")})
    write(host, {"/etc/pki/qemu/client-cert.pem": "damaged"})
    found = [(each.pem, each.authorities) for each in Hypervisor(host, render(**TLS)).certificates()]
    assert found == [(bundle.certificate, (bundle.authorities,))] * 3
    assert list(Hypervisor(host, render()).certificates()) == []


@pytest.mark.parametrize("ours", [True, False])
def test_only_our_own_password_database_is_removed(tmp_path, ours):
    write(host := Host(tmp_path), {DATABASE: "x"})
    host.records.write("libvirt/login", {"sha256": "x"} if ours else {})
    carry_out(host, Hypervisor.retire(host))
    assert (host.path(DATABASE).exists(), host.records.read("libvirt/login")) == (not ours, {})


def test_the_list_in_crl_file_is_installed_where_libvirt_reads_it(tmp_path):
    write(host := Host(tmp_path), {"/srv/crl.pem": (revoked := Authority().revocation_list())})
    wanted = replace(render(config={"libvirtd": {"crl_file": "/srv/crl.pem"}}, **TLS), host_certificates=None)
    found = Hypervisor(host, wanted)._files_from_host()
    assert [(file.path, file.content) for file in found] == [("/etc/pki/CA/cacrl.pem", revoked)]
