"""What other roles may know of edpm_libvirt's variables."""

from ..._inputs.reader import Inputs


def tls_enabled(inputs: Inputs) -> bool:
    own = inputs.get("edpm_libvirt_tls_certs_enabled")
    return bool(inputs.get("edpm_tls_certs_enabled") if own is None else own)
