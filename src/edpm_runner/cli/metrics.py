"""The hosts' status in Prometheus's text format. Every metric is a gauge with the label host."""

from collections.abc import Callable, Mapping

from ..core.model import PROGRAMS, HostStatus, Result

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
# A host for which the function gives None has no sample.
_GAUGES: dict[str, tuple[str, Callable[[HostStatus], float | None]]] = {
    "info": ("Always 1. The labels have the versions.", lambda _host: 1),
    "drained": ("Whether the host is drained.", lambda host: host.drained),
    "drifted_roles": ("Roles from whose inputs the host differs.", lambda host: len(host.drift)),
    "finding_kinds": ("Kinds of findings in its last verify.", lambda host: len(host.findings)),
    "reboot_required": ("Whether the host needs a reboot.", lambda host: bool(host.reboot)),
    "old_qemu_guests": ("Guests whose QEMU has been replaced since they started.", lambda host: len(host.old_qemu)),
    "last_run_failed": (
        "Whether its last run failed on it, or could not reach it.",
        lambda host: host.last.result in (Result.FAILED, Result.UNREACHABLE) if host.last else None,
    ),
    "last_verify_timestamp_seconds": ("When verify last checked it, or 0.", lambda host: host.verified or 0),
    "certificate_expiry_timestamp_seconds": (
        "When its first certificate or authority expires.",
        lambda host: host.certificate_expires,
    ),
}


def text(hosts: Mapping[str, HostStatus]) -> str:
    lines = []
    for metric, (meaning, value_of) in _GAUGES.items():
        lines += [f"# HELP edpm_runner_host_{metric} {meaning}", f"# TYPE edpm_runner_host_{metric} gauge"]
        for name, host in hosts.items():
            labels = {"host": name} | {what: host.versions.get(what, "") for what in PROGRAMS if metric == "info"}
            pairs = ",".join(f'{label}="{value.translate(_ESCAPES)}"' for label, value in labels.items())
            if (value := value_of(host)) is not None:
                lines.append(f"edpm_runner_host_{metric}{{{pairs}}} {int(value)}")
    return "\n".join([*lines, ""])
