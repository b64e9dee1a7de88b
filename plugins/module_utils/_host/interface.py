"""What others may know of edpm_host on a host."""

from .._core import Host

# The name under which a reboot is pending, and the record of the boot in which it was asked for.
REBOOT = "reboot"
REBOOT_RECORD = "host-reboot"


def reboot_requested(host: Host) -> bool:
    """Whether huge pages wait for a reboot that has not happened yet."""
    return REBOOT in host.records.pending() and host.records.read(REBOOT_RECORD).get("boot") in (None, host.boot_id())
