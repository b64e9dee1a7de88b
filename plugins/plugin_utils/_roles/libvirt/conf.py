"""libvirt's .conf format: the type of each setting, and how a value is written."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ....module_utils._core import OperatorError
from ..._inputs.normalize import items_in

Value = str | int | list[str]

_TLS_USERS = ("default", "vnc", "spice", "rdp", "chardev", "vxhs", "nbd", "migrate", "backup")
_KINDS = {
    "flag": """
        listen_tls listen_tcp tls_no_sanity_certificate tls_no_verify_certificate audit_logging keepalive_required
        admin_keepalive_required vnc_auto_unix_socket vnc_tls vnc_sasl vnc_allow_host_audio spice_tls
        spice_auto_unix_socket spice_sasl chardev_tls vxhs_tls nbd_tls migrate_tls_force nographics_allow_host_audio
        security_default_confined security_require_confined dynamic_ownership remember_owner auto_dump_bypass_cache
        auto_start_bypass_cache auto_save_bypass_cache auto_shutdown_restore set_process_name dump_guest_core
        mac_filter relaxed_acs_check log_timestamp virtiofsd_debug storage_use_nbdkit
    """
    + " ".join(f"{user}_tls_x509_verify" for user in _TLS_USERS),
    "number": """
        tcp_min_ssf max_clients max_queued_clients max_anonymous_clients min_workers max_workers prio_workers
        max_client_requests admin_min_workers admin_max_workers admin_max_clients admin_max_queued_clients
        admin_max_client_requests log_level audit_level keepalive_interval keepalive_count admin_keepalive_interval
        admin_keepalive_count ovs_timeout max_size max_backups max_age_days remote_display_port_min
        remote_display_port_max remote_websocket_port_min remote_websocket_port_max auto_start_delay
        auto_shutdown_wait max_processes max_files max_threads_per_process max_queued seccomp_sandbox
        migration_port_min migration_port_max gluster_debug_level
    """,
    "list": """
        access_drivers tls_allowed_dn_list sasl_allowed_username_list cgroup_controllers cgroup_device_acl
        hugetlbfs_mount nvram namespaces capability_filters shared_filesystems
    """,
    "text": """
        tls_port tcp_port listen_addr unix_sock_group unix_sock_ro_perms unix_sock_rw_perms unix_sock_admin_perms
        unix_sock_dir auth_unix_ro auth_unix_rw auth_tcp auth_tls key_file cert_file ca_file crl_file tls_priority
        log_filters log_outputs log_root host_uuid host_uuid_source vnc_listen vnc_password vnc_sasl_dir spice_listen
        spice_password spice_sasl_dir rdp_listen rdp_username rdp_password user group save_image_format
        dump_image_format snapshot_image_format auto_dump_path auto_shutdown_try_save auto_shutdown_try_shutdown
        auto_shutdown_poweroff bridge_helper lock_manager migration_address migration_host stdio_handler
        memory_backing_dir pr_helper slirp_helper qemu_rdp dbus_daemon swtpm_user swtpm_group deprecation_behavior
        sched_core
    """
    + " ".join(f"{user}_tls_x509_{what}" for user in _TLS_USERS for what in ("cert_dir", "secret_uuid")),
    "any": "max_core security_driver",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}


def typed(where: str, name: str, value: Any) -> Value:
    """The value as libvirt wants it. A setting that is newer than our table keeps the type that it has in YAML."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise OperatorError(f"{where}: {name!r} is not a setting's name, which has only a-z, digits and underscores.")
    # A distinguished name has commas of its own.
    if _KIND_OF.get(name) == "list" and isinstance(value, str) and (name != "tls_allowed_dn_list" or value[:1] == "["):
        value = items_in(f"{where}: {name}", value)
    try:
        return _convert(_KIND_OF.get(name, "any"), name, value)
    except ValueError as error:  # The value is never quoted, since it may be a password.
        raise OperatorError(f"{where}: {name} {error}.") from None


def doubt(where: str, name: str) -> str | None:
    """libvirt passes over a misspelt setting in silence."""
    if name in _KIND_OF:
        return None
    near = difflib.get_close_matches(name, _KIND_OF, 1, 0.8)
    return f"{where}: {name} is not a setting that we know. " + (f"Is it {near[0]}?" if near else "It is kept.")


def _convert(kind: str, name: str, value: Any) -> Value:
    if kind == "flag":
        try:
            return int(boolean(value))
        except TypeError:
            raise ValueError("must be true or false") from None
    if kind == "list" or (kind == "any" and isinstance(value, list)):
        return [_text(item) for item in (value if isinstance(value, list) else [value])]
    whole = isinstance(value, int) or (isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,20}\s*", value))
    if kind == "number" and (not whole or isinstance(value, bool)):
        raise ValueError("must be a whole number")
    if kind == "number" or (kind == "any" and (isinstance(value, int) or (whole and name == "max_core"))):
        return int(value)
    if name.endswith("_perms") and not (isinstance(value, str) and re.fullmatch(r"0?[0-7]{3}", value)):
        raise ValueError('must be octal digits in quotes, such as "0660"')
    if name.endswith("_password") and isinstance(value, int):  # YAML reads 0123 as 83.
        raise ValueError("must be text, but is a number. Put it in quotes")
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise ValueError(f"must be text, but is a {type(value).__name__}. Put it in quotes")
    text = str(value)
    if not text.isprintable():
        raise ValueError("holds a line break or a control character, which libvirt's files cannot express")
    if '"' in text and "'" in text:
        raise ValueError("holds both kinds of quote, which libvirt's files cannot express")
    return text


def render(settings: Mapping[str, Value]) -> str:
    lines = (f"{name} = {_literal(value)}\n" for name, value in sorted(settings.items()))
    return "# Written by edpm.compute. Change it through edpm_libvirt_config.\n" + "".join(lines)


def _literal(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, int):
        return str(value)
    return f"'{value}'" if '"' in value else f'"{value}"'  # The format has no escapes.
