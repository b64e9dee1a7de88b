"""The options of an adopted nova-compute that its instances depend on, and whether ours keep them."""

import contextlib
import json
import posixpath
import re
import socket
from collections.abc import Collection, Iterator

from .._core import Host
from .._core.secrecy import holds_secret
from .._openstack import ini
from .._system import routes
from .existing import PROGRAM, ExistingNova
from .options import OLD_NAMES, Options, parse, value
from .schema import Schema
from .wanted import CONFIG, PROVIDERS_DIR, NovaWanted

ACCEPT = "edpm_nova_adoption_accept"
_HOST, _STATE, _SCHEME = "DEFAULT.host", "DEFAULT.state_path", "libvirt.live_migration_scheme"
# Any change of these does harm. Each has the value that Nova takes where it is not set.
_FIXED = {
    _STATE: "/var/lib/nova",
    "DEFAULT.instances_path": "$state_path/instances",
    "DEFAULT.instance_name_template": "instance-%08x",
    "DEFAULT.force_raw_images": "true",
    "DEFAULT.vcpu_pin_set": "",
    "compute.cpu_dedicated_set": "",
    "compute.cpu_shared_set": "",
    "image_cache.subdirectory_name": "_base",
    "libvirt.virt_type": "kvm",
    "libvirt.cpu_mode": "host-model",
    "libvirt.cpu_models": "",
    "libvirt.cpu_model_extra_flags": "",
    "libvirt.file_backed_memory": "0",
    "libvirt.hw_machine_type": "",
    "libvirt.images_type": "default",
    "libvirt.images_rbd_pool": "rbd",
    "libvirt.images_rbd_ceph_conf": "/etc/ceph/ceph.conf",
    _SCHEME: "tcp",
    "vnc.enabled": "true",
}
# These matter only on a host that sets them, to something other than the value here.
_KEPT = {
    **dict.fromkeys(("DEFAULT.resume_guests_state_on_host_boot", "DEFAULT.force_config_drive"), "false"),
    **dict.fromkeys(("libvirt.volume_use_multipath", "libvirt.swtpm_enabled", "pci.report_in_placement"), "false"),
    **dict.fromkeys(("spice.enabled", "serial_console.enabled", "ephemeral_storage_encryption.enabled"), "false"),
    "DEFAULT.compute_driver": "libvirt.LibvirtDriver",
    "DEFAULT.reserved_host_memory_mb": "512",
    "DEFAULT.reserved_host_disk_mb": "0",
    "DEFAULT.reserved_host_cpus": "0",
    "DEFAULT.running_deleted_instance_action": "reap",
    "key_manager.backend": "barbican",
    "libvirt.connection_uri": "qemu:///system",
    "libvirt.nfs_mount_point_base": "$state_path/mnt",
    "libvirt.sysinfo_serial": "unique",
    "libvirt.num_pcie_ports": "0",
    "neutron.ovs_bridge": "br-int",
    "os_vif_ovs.ovsdb_connection": "tcp:127.0.0.1:6640",
}
_KEPT_IF_SET = re.compile(
    r"DEFAULT\.(my_ip|my_block_storage_ip|reserved_huge_pages|(cpu|ram|disk)_allocation_ratio)"
    r"|libvirt\.(rbd_user|rbd_secret_uuid|images_volume_group|nfs_mount_options|pmem_namespaces|swtpm_(user|group)"
    r"|[rt]x_queue_size|live_migration_inbound_addr|migration_inbound_addr)"
    r"|pci\.(device_spec|alias)|devices\.enabled_mdev_types|(mdev|vgpu)_.+|neutron\.physnets|neutron_(physnet_|tunnel).+"
    r"|ephemeral_storage_encryption\.(cipher|key_size)|os_brick\.lock_path|upgrade_levels\.compute|"
    r"vnc\.(novncproxy_base_url|server_proxyclient_address)"
)
_ADDING_UP = ("pci.alias", "pci.device_spec", "DEFAULT.reserved_huge_pages")
_INPUTS = (_HOST, "DEFAULT.use_cow_images", "libvirt.live_migration_uri")
# How to keep a value, where edpm_nova_config is not the way or not all of it.
_WAYS = {
    _HOST: "set canonical_hostname: {old}",
    "DEFAULT.my_ip": "set ctlplane_ip: {old}",
    _STATE: "set edpm_nova_state_path: {old}",
    "libvirt.images_rbd_pool": "set edpm_nova_rbd_pool: {old}",
    "libvirt.images_rbd_ceph_conf": "set edpm_nova_rbd_cluster to that file's cluster, or {config}",
    "libvirt.rbd_user": "set edpm_ceph_client_primary_user: {old}",
    "libvirt.rbd_secret_uuid": "give that UUID to the user in edpm_ceph_client_secret_uuids",
    _SCHEME: "set edpm_tls_certs_enabled to true for tls or false for tcp, or else give [libvirt] live_migration_uri",
}
_TRUTH = {**dict.fromkeys(("true", "yes", "on"), "1"), **dict.fromkeys(("false", "no", "off"), "0")}


def _concerns(name: str) -> bool:
    """Whether the comparison needs an option. None of them is meant for a secret."""
    name = OLD_NAMES.get(name, name)
    return name in _FIXED or name in _KEPT or name in _INPUTS or bool(_KEPT_IF_SET.fullmatch(name))


def obstacles(host: Host, existing: ExistingNova, wanted: NovaWanted) -> Iterator[str]:
    accepted = wanted.adoption_accept
    for process in existing.strays[:1]:
        place = "a container" if process.contained else " in ".join(process.units[::-1]) or "no service"
        yield (
            f"nova-compute (process {process.pid}) runs in {place}, and would run on beside ours. Stop it, and see "
            "that it stays off after a boot. Its guests run on meanwhile."
        )
    if "DEFAULT.transport_url" in existing.options:
        unset = {"DEFAULT.my_ip": [address]} if (address := routes.default_address(host)) else {}
        old = {_HOST: [socket.gethostname()], **unset, **existing.options}
        yield from differences(old, {**unset, **parse([(CONFIG, wanted.config)])}, accepted)
    elif "configuration" not in accepted:
        yield (
            f"Nova has run here, but not from {', '.join(existing.sources) or 'any usual file'}, which name no broker. "
            "So its settings cannot be compared. Start it, so that its command line shows its files. Or compare them "
            f"yourself, and list configuration in {ACCEPT}."
        )
    if not (existing.has_compute_id or wanted.service.compute_id):
        yield (
            "Neither Nova's state directory nor /etc/nova has a compute_id. Set edpm_nova_compute_id to this host's ID "
            "in `openstack hypervisor list`. A Nova older than 2023.1 keeps none, and must be upgraded first."
        )
    if existing.program != PROGRAM and not wanted.container and "deployment" not in accepted:
        yield (
            f"nova-compute comes from {existing.program or 'a container'}, and would come from the distribution's "
            "packages, which may be another release of Nova. Set edpm_nova_deployment: container and "
            f"edpm_nova_compute_image. {_or_accept('deployment')}"
        )
    has_providers = any(file.path.startswith(f"{PROVIDERS_DIR}/") for file in wanted.files)
    if existing.providers and not has_providers and "providers" not in accepted:
        yield (
            f"The inventories and traits of {', '.join(existing.providers)} would no longer be read. Put them in "
            f"edpm_nova_providers, or in edpm_nova_config_src as provider*.yaml. {_or_accept('providers')}"
        )


def differences(old: Options, new: Options, accepted: Collection[str]) -> list[str]:
    was, now = _in_force(old), _in_force(new)
    names = {_HOST, *_FIXED, *(name for name in was if name not in _INPUTS and was[name] != [""])}
    if was["libvirt.images_type"] != ["rbd"]:
        names -= {"libvirt.images_rbd_pool", "libvirt.images_rbd_ceph_conf"}
    found = []
    for name in sorted(names - ({*accepted} - {_HOST})):
        if name in old and old[name] == new.get(name) and "$" in old[name][-1]:
            continue  # It only follows another option.
        default = [value({**new, name: [_KEPT.get(name, "")]}, name)]
        before, after = was[name], now.get(name, default)
        if _is_respelt(name, before[0], after[0]):
            continue
        # A directory that only moves along with the state directory needs no word of its own.
        moved = [text.replace(f"{was[_STATE][0]}/", f"{now[_STATE][0]}/", 1) for text in before]
        if _meaning(after) not in (_meaning(before), _meaning(moved)) and not (
            name in _KEPT and _meaning(moved) == _meaning(default)
        ):
            found.append(_advice(name, before, after, rbd=now["libvirt.images_type"] == ["rbd"]))
    return found


def _in_force(options: Options) -> Options:
    """The options that concern us, under their present names, with Nova's defaults and with no references."""
    given: Options = {}
    for name in sorted(filter(_concerns, options), key=lambda name: name not in OLD_NAMES):
        given.setdefault(OLD_NAMES.get(name, name), []).extend(options[name])
    merged = {**options, **given, **{name: [text] for name, text in _FIXED.items() if not given.get(name, [""])[-1]}}
    found = {
        name: sorted(map(ini.unescape, merged[name])) if name in _ADDING_UP else [value(merged, name)]
        for name in {*given, *_FIXED}
    }
    local = "flat" if _meaning(found.get("DEFAULT.use_cow_images", ["true"])) == ["0"] else "qcow2"
    (kind,) = found["libvirt.images_type"]
    found["libvirt.images_type"] = [{"default": local, "raw": "flat"}.get(kind, kind)]
    if uri := re.match(r"qemu\+(\w+):", value(options, "libvirt.live_migration_uri")):
        found[_SCHEME] = [uri[1]]
    return found


def _is_respelt(name: str, before: str, after: str) -> bool:
    if name.endswith(("cpu_models", "cpu_model_extra_flags")):
        return _meaning([before.lower()]) == _meaning([after.lower()])
    return name.endswith("_set") and _cpus(before) == _cpus(after)


def _cpus(text: str) -> set[int]:
    chosen: dict[str, set[int]] = {"": set(), "^": set()}
    for mark, first, last in re.findall(r"(\^?)\s*(\d{1,5})(?:\s*-\s*(\d{1,5}))?", text):
        chosen[mark].update(range(int(first), int(last or first) + 1))
    return chosen[""] - chosen["^"]


def _meaning(values: list[str]) -> list[str]:
    """Equal for two spellings of one value."""

    def plain(text: str) -> str:
        with contextlib.suppress(ValueError):
            parsed = json.loads(_TRUTH.get(text.lower(), text))
            return f"{parsed:.12g}" if isinstance(parsed, (int, float)) else json.dumps(parsed, sort_keys=True)
        if text.startswith("/"):
            return posixpath.normpath(text)
        if re.fullmatch(r"[0-9A-Fa-f-]{36}", text):
            return text.lower()
        items = [item.strip() for item in text.split(",") if item.strip()]
        return ",".join(sorted(items) if all(":" in item or "=" in item for item in items) else items)

    return sorted(map(plain, values))


def _advice(name: str, before: list[str], after: list[str], *, rbd: bool) -> str:
    section, _dot, option = name.rpartition(".")
    before, after = (["(hidden)" if holds_secret(text) else text for text in each] for each in (before, after))
    given = json.dumps(before if name in _ADDING_UP else before[0] or None)
    config = f"edpm_nova_config: {{{section}: {{{option}: {given}}}}}"
    way = _WAYS.get(name, "set {config}").format(old=before[0], config=config)
    if name in ("libvirt.rbd_user", "libvirt.rbd_secret_uuid") and not rbd:  # The role then writes neither.
        way = f"set {config}"
    was, now = (" and ".join(filter(None, values)) or "unset" for values in (before, after))
    advice = f"{ini.label(section, option)} is {was}, and would be {now}. To keep it, {way}."
    return advice if name == _HOST else f"{advice} {_or_accept(name)}"


def _or_accept(name: str) -> str:
    return f"To let it change, list {name} in {ACCEPT}."


def describe(existing: ExistingNova, config: str, schema: Schema) -> str:
    """What Nova reads now against what it will read. An option that Nova does not know may hold anything."""
    new, old = parse([(CONFIG, config)]), []
    for name, values in existing.options.items():
        section, _dot, option = name.rpartition(".")
        is_public = not schema.get(section, {}).get(option, {"secret": True}).get("secret")
        for written in values if name in _ADDING_UP or values == new.get(name) else values[-1:]:
            old.append((section, option, written if is_public or written in new.get(name, ()) else "(hidden)"))
    sources = ", ".join(existing.sources)
    return f"no longer read, and left as they are: {sources}\n{ini.describe(ini.render(old), config)}"
