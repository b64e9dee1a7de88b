"""The mounts that roles offer to nova-compute's container, each as source:target:options."""

from collections.abc import Iterator

from .._core import Change, Host, bookkeeping


def offer(host: Host, name: str, mounts: list[str]) -> Iterator[Change]:
    def apply() -> None:
        host.records.write(f"mounts/{name}", {"mounts": mounts})

    if host.records.read(f"mounts/{name}").get("mounts", []) != mounts:
        if host.check_mode:  # Nova's dry run can then foretell its restart.
            apply()
        yield bookkeeping(f"offer the mounts of {name}", apply)


def offered(host: Host) -> list[str]:
    records = (host.records.read(f"mounts/{name}") for name in sorted(host.records.names("mounts")))
    return [mount for record in records for mount in record["mounts"]]
