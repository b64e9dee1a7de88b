"""Resizes the pools of huge pages that fit now, and leaves the others to the next boot."""

from collections.abc import Iterator, Mapping

from .._core import Change, Host, OperatorError, bookkeeping
from . import kernel
from .interface import REBOOT, REBOOT_RECORD
from .kernel import Pool

# What stays available to the host and its guests after a pool grew.
HEADROOM_KIB = 512 << 10
# Each size's pool from before it was first resized. It returns when the size is no longer asked for.
_ORIGINAL = "host-pages"


def resizes(found: Mapping[Pool, int], wanted: Mapping[Pool, int], available_kib: int) -> dict[Pool, int]:
    """Pools shrink first, which frees memory. Then large pages come before small ones, which would fragment it."""
    steps = {}
    for pool in sorted(wanted, key=lambda pool: (wanted[pool] > found[pool], -pool.size_kib, pool.node or 0)):
        growth = (wanted[pool] - found[pool]) * pool.size_kib
        # The kernel would swap running guests out to grow a pool.
        if growth < 0 or 0 < growth <= available_kib - HEADROOM_KIB:
            steps[pool] = wanted[pool]
            available_kib -= max(growth, 0)
    return steps


class HugePages:
    def __init__(self, host: Host, wanted: Mapping[Pool, int]) -> None:
        self._host, self._wanted = host, wanted
        self._original = host.records.read(_ORIGINAL)
        sizes = {str(pool.size_kib): Pool(pool.size_kib, None) for pool in wanted}
        self._kept = {size: self._original.get(size, pool.count(host)) for size, pool in sizes.items()}
        released = [size for size in kernel.page_sizes(host) if str(size) in self._original.keys() - sizes.keys()]
        targets = {**wanted, **{Pool(size, None): self._original[str(size)] for size in released}}
        self._found = {pool: pool.count(host) for pool in targets}
        self._steps = resizes(self._found, targets, kernel.memory_kib(host, "MemAvailable"))
        self._reached = {**self._found, **self._steps}

    def shortfall(self) -> str:
        """What only a boot can give, in words."""
        short = {pool: count for pool, count in self._wanted.items() if self._reached[pool] < count}
        return ", ".join(f"{count} {pool} (it has {self._reached[pool]})" for pool, count in short.items())

    def plan(self) -> Iterator[Change]:
        """The kernel may give fewer pages than it is asked for, or none. Only what it gave counts as a change."""
        if self._steps or self._kept != self._original:
            yield bookkeeping("ask the kernel for huge pages", self._resize)
        changed = {pool: (was, now) for pool, was in self._found.items() if (now := self._reached[pool]) != was}
        for pool, (was, now) in changed.items():
            yield Change(f"it has {was} {pool}, and should have {now}", diff=f"-{pool}: {was}\n+{pool}: {now}\n")
        if changed and self._host.glob("/run/systemd/units/invocation:*nova?compute.service"):
            self._host.warn("The huge pages changed. nova-compute counts them when it starts, so restart it.")
        yield from self._reboot()

    def _resize(self) -> None:
        self._host.records.write(_ORIGINAL, {**self._original, **self._kept})
        for pool, count in self._steps.items():
            kernel.write(self._host, pool.file, count)
        self._host.records.write(_ORIGINAL, self._kept)
        self._reached = {pool: pool.count(self._host) for pool in self._found}

    def _reboot(self) -> Iterator[Change]:
        records, short = self._host.records, self.shortfall()
        noted, asked = records.read(REBOOT_RECORD), sorted(f"{count} {pool}" for pool, count in self._wanted.items())
        in_vain = bool(short) and noted.get("asked") == asked and noted.get("boot") != self._host.boot_id()
        record = noted if in_vain else {"asked": asked, "boot": self._host.boot_id()} if short else {}
        needed = bool(short) and not in_vain

        def note() -> None:
            records.write(REBOOT_RECORD, record)
            (records.mark_pending if needed else records.clear_pending)(REBOOT)

        if short or noted or REBOOT in records.pending():
            yield bookkeeping("note whether a reboot is needed", note)
        if in_vain:
            raise OperatorError(
                f"Even after a reboot the kernel cannot give {short}. Lower edpm_host_hugepages, or reserve the "
                "pages on the kernel's command line with hugepagesz= and hugepages=."
            )
        if short:
            self._host.warn(f"A reboot is needed: the kernel cannot give {short} while the host runs.")
