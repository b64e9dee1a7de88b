"""edpm_host on a host: the files for the next boot first, then the running kernel."""

from collections.abc import Iterator

from .._core import Change, Component, Finding, OperatorError, bookkeeping
from .._system import files, packages, service
from . import kernel
from .hugepages import HugePages
from .wanted import UNITS_REFRESH, Tuning

# The host's own governors, which return when none is asked for.
_ORIGINAL = "host-governor"


class Kernel(Component[Tuning]):
    survey = staticmethod(kernel.gather)

    def plan(self) -> Iterator[Change]:
        for warning in self.wanted.warnings:
            self.host.warn(warning)
        unloaded = list(filter(self._needs_loading, self.wanted.modules))
        yield from packages.remove_leftover_policy(self.host)
        yield from files.plan(self.host, "host", self.wanted.files)
        yield from service.reload_units(self.host, UNITS_REFRESH)
        if unloaded:
            yield Change(
                f"load the kernel module {', '.join(unloaded)}",
                lambda: self.host.output("modprobe", "--all", *unloaded),
                diff="".join(f"+kernel module {name}\n" for name in unloaded),
            )
        yield from self._governor()
        pages = HugePages(self.host, self.wanted.pools)
        yield from pages.plan()
        self.result["reboot_required"] = bool(pages.shortfall())

    def health(self, *, alone: bool) -> Iterator[Finding]:
        if HugePages(self.host, self.wanted.pools).shortfall():
            problem = "A reboot is pending: the kernel cannot give all the huge pages while the host runs."
            yield Finding("owed", "", problem, "Run the playbook reboot on this host.", tolerated=True)

    def _needs_loading(self, name: str) -> bool:
        """A module that is built into the kernel may not show as loaded, but modprobe has nothing to do for it."""
        if self.host.path(f"/sys/module/{name}").is_dir():
            return False
        if self.host.check_mode and not self.host.which("modprobe"):
            return True
        if (done := self.host.run("modprobe", "--dry-run", "--verbose", name)).returncode:
            raise OperatorError(
                f"The running kernel has no module {name}. Correct edpm_host_kernel_modules, install the kernel's "
                "modules, or reboot if the kernel was replaced. Nothing was changed."
            )
        return bool(done.stdout.strip())

    def _governor(self) -> Iterator[Change]:
        records, found = self.host.records, kernel.governors(self.host)
        original = records.read(_ORIGINAL)
        wanted = {path: self.wanted.governor or original.get(path, now) for path, now in found.items()}
        if self.wanted.governor and found.keys() - original.keys():
            yield bookkeeping("note the CPU governors", lambda: records.write(_ORIGINAL, {**found, **original}))
        if paths := [path for path in found if found[path] != wanted[path]]:

            def apply() -> None:
                for path in paths:
                    kernel.write(self.host, path, wanted[path])

            pairs = sorted({(found[path], wanted[path]) for path in paths})
            yield Change(
                "; ".join(f"it has the CPU governor {was}, and should have {new}" for was, new in pairs),
                apply,
                diff="".join(f"-CPU governor {was}\n+CPU governor {new}\n" for was, new in pairs),
            )
        if original and not self.wanted.governor:
            yield bookkeeping("forget the CPU governors", lambda: records.remove(_ORIGINAL))
