"""How nova-compute is started: from the distribution's packages, or in a container."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._core import OperatorError
from ....module_utils._nova.wanted import (
    ARGUMENTS,
    CONFIG,
    CONFIG_DIR,
    SERVICE,
    UNIT_FILES,
    USER,
    Container,
    NovaWanted,
)
from ....module_utils._system.files import File
from ..._inputs.reader import Inputs
from .layers import Layer, text_of

# The packages that bring Nova's code or its options.
_NOVA_PACKAGE = re.compile(r"python3-(nova|oslo[.-].*|os-brick|os-vif|keystoneauth1|castellan)")
_IMAGE = re.compile(r"[a-z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?", re.ASCII)
_MOUNT_PATH = re.compile(r"/[^:\0-\x1f]*")

_DROP_IN = """\
# Written by edpm.compute. The next run undoes any edit.
[Service]
# The packaged Type=notify would hold up a boot, or time out, while the control plane is away.
Type=exec
User=nova
SupplementaryGroups={groups}
Environment=PATH={scp}:/usr/sbin:/usr/bin:/sbin:/bin
UMask=0022
ExecStart=
ExecStart=/usr/bin/nova-compute {arguments}
# Nova exits with 0 when its start fails.
Restart=always
RestartSec=10
# Nova finishes what it was doing, and so must the programs that it has started.
KillMode=mixed
TimeoutStopSec={stop}
"""


def container(inputs: Inputs) -> Container | None:
    if inputs.get("edpm_nova_deployment") != "container":
        if inputs.aside().get("edpm_nova_compute_image") and not inputs.aside().given("edpm_nova_deployment"):
            inputs.warn(
                "edpm_nova_compute_image has no effect, since Nova comes from packages. "
                "Set edpm_nova_deployment to container, or to package."
            )
        return None
    image = inputs.require("edpm_nova_compute_image", "edpm_nova_deployment: container needs an image.")
    if not _IMAGE.fullmatch(image):
        raise OperatorError(f'edpm_nova_compute_image: "{image}" is not a name like registry.example.com/nova:2025.1.')
    if "@" not in image:
        inputs.cannot_know("edpm_nova_compute_image is a tag, which can move")
    return Container(image, extra_mounts=tuple(map(_mount, inputs.get("edpm_nova_extra_bind_mounts"))))


def _mount(mount: Mapping[str, str]) -> str:
    for path in (mount["src"], mount["dest"]):
        if not _MOUNT_PATH.fullmatch(path):
            raise OperatorError(f"edpm_nova_extra_bind_mounts: {path!r} must be an absolute path with no colon.")
    if not re.fullmatch(r"[\w,=-]*", options := mount["options"] or ""):
        raise OperatorError(f"edpm_nova_extra_bind_mounts: {options!r} must be mount options, such as ro,z.")
    return f"{mount['src']}:{mount['dest']}:{options or 'rw'}"


def with_mounts(container: Container, wanted: NovaWanted, for_ssh: list[str]) -> Container:
    state_path, instances_path = wanted.state_path, wanted.instances_path
    shared = [state_path] + [instances_path] * (not instances_path.startswith(f"{state_path}/"))
    mounts = ["/dev:/dev", "/run:/run", f"{CONFIG}:{CONFIG}:ro", f"{CONFIG_DIR}:{CONFIG_DIR}:ro"]
    mounts += [f"{path}:{path}:shared" for path in shared]
    optional = [f"{path}:{path}:ro" for path in ("/etc/ceph", "/etc/iscsi", "/etc/multipath.conf", "/lib/modules")]
    optional += [f"{path}:{path}" for path in ("/etc/multipath", "/etc/nvme", "/var/lib/iscsi", "/var/lib/libvirt")]
    optional += ["/etc/nova/compute_id:/etc/nova/compute_id:ro"]
    return replace(container, mounts=(*mounts, *for_ssh), optional_mounts=tuple(optional))


def stop_timeout(options: Layer) -> int:
    """From 2026.1 Nova's graceful shutdown takes up to 180 s by default."""
    given = text_of(options, ("DEFAULT", "graceful_shutdown_timeout")) or ""
    return max(180, int(given) if re.fullmatch(r"[0-9]{1,9}", given) else 0) + 20


def file(path: str, text: str) -> File:
    """One that nova-compute reads as it starts."""
    return File(path, text, group=USER, mode="0640", secret=path == CONFIG, notify=(SERVICE,))


def drop_in(unit: str, groups: tuple[str, ...], stop_timeout: int, scp: str) -> File:
    text = _DROP_IN.format(groups=" ".join(groups), scp=scp, arguments=" ".join(ARGUMENTS), stop=stop_timeout)
    # Drop-ins apply in order of name, and this one must win over an adopted host's override.conf.
    return File(f"/etc/systemd/system/{unit}.d/zz-edpm-nova.conf", text, notify=(UNIT_FILES,))


def package_version(installed: Mapping[str, str]) -> str:
    """Changes when Nova or one of its OpenStack libraries does. Empty if Nova is not installed."""
    if "python3-nova" not in installed:
        return ""
    versions = sorted(item for item in installed.items() if _NOVA_PACKAGE.fullmatch(item[0]))
    return hashlib.sha256(repr(versions).encode()).hexdigest()
