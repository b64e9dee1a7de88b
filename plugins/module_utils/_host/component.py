"""The work of internal_host: the files for the next boot first, then the running kernel."""

from __future__ import annotations

import errno
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError, following
from .._system import files as _files
from .._system import systemd as _systemd
from . import kernel
from .hugepages import Pool, affordable, plan

REBOOT = "reboot"
SYSTEMD = "host-systemd"

_POOL = {
    "size_kib": {"type": "int", "required": True},
    "node": {"type": "int"},
    "count": {"type": "int", "required": True},
}
ARGUMENT_SPEC: dict[str, Any] = {
    "modules": {"type": "list", "elements": "str", "default": []},
    "pools": {"type": "list", "elements": "dict", "default": [], "options": _POOL},
    "governor": {"type": "str"},
    "notes": {"type": "list", "elements": "str", "default": []},
    "files": _files.ARGUMENT_SPEC["files"],
}


def tune(module: Any) -> dict[str, Any]:
    params, check_mode = module.params, module.check_mode
    if not _systemd.is_running():
        raise OperatorError("This host does not run systemd, so its kernel may be another's. Nothing was changed.")
    for note in params["notes"]:
        module.warn(note)
    unloaded = [name for name in params["modules"] if _needs_loading(module, name)]
    pages = _Pages({Pool(item["size_kib"], item["node"]): item["count"] for item in params["pools"]}, check_mode)
    governor = _Governor(params["governor"], check_mode)
    files = _files.sync("host", {"files": params["files"], "folders": []}, check_mode=check_mode)
    done = [files["diff"]["prepared"]] * files["changed"]
    with following(lambda: done):
        if SYSTEMD in files["owed"]:
            done.append("systemd reads its units again\n")
            if not check_mode:
                _run(module, ["systemctl", "daemon-reload"], "systemd did not reload")
                _state.settle(SYSTEMD)
        if unloaded and not check_mode:
            _run(module, ["modprobe", "--all", *unloaded], "A kernel module did not load")
        done += [f"+kernel module {name}\n" for name in unloaded]
        done += governor.apply()
        resized = pages.apply()
        done += resized
        short = pages.shortfall()
    if resized and any(kernel.at("/run/systemd/units").glob("invocation:*nova?compute.service")):
        module.warn("The huge pages changed. nova-compute counts them when it starts, so restart it.")
    if short:
        module.warn(f"A reboot is needed: the kernel cannot give {short} while the host runs.")
    return {
        "changed": bool(done),
        "loaded": unloaded,
        "reboot_required": bool(short),
        "diff": {"prepared": "".join(done)},
    }


def _needs_loading(module: Any, name: str) -> bool:
    """A module that is built into the kernel may not show as loaded, but modprobe has nothing to do for it."""
    if kernel.is_loaded(name) or (module.check_mode and not module.get_bin_path("modprobe")):
        return not kernel.is_loaded(name)
    status, output, _errors = module.run_command(["modprobe", "--dry-run", "--verbose", name])
    if status:
        raise OperatorError(
            f"The running kernel has no module {name}. Correct edpm_host_kernel_modules, install the kernel's "
            "modules, or reboot if the kernel was replaced. Nothing was changed."
        )
    return bool(output.strip())


def _run(module: Any, command: Sequence[str], failure: str) -> None:
    status, _output, errors = module.run_command(list(command))
    if status:
        raise OperatorError(f"{failure}: {errors.strip()}. The host's journal says more.")


def _write(path: str, value: object) -> None:
    try:
        kernel.at(path).write_text(f"{value}\n")
    except OSError as error:
        if error.errno != errno.ENOMEM:  # A pool that stays too small is reported as such.
            raise OperatorError(f"The kernel refused {value} for {path}: {error.strerror}.") from None


class _Governor:
    """Notes the host's own governors before it replaces them, and puts them back when none is asked for."""

    def __init__(self, wanted: str | None, check_mode: bool) -> None:
        self._wanted, self._check_mode = wanted, check_mode
        self._original = _state.read_record("host-governor")

    def apply(self) -> list[str]:
        found = kernel.governors()
        wanted = {path: self._wanted or self._original.get(path, now) for path, now in found.items()}
        changes = {path: governor for path, governor in wanted.items() if governor != found[path]}
        if not self._check_mode:
            if self._wanted:
                _state.write_record("host-governor", {**found, **self._original})
            for path, governor in changes.items():
                _write(path, governor)
            if not self._wanted:
                _state.write_record("host-governor", {})
        return sorted({f"-CPU governor {found[path]}\n+CPU governor {new}\n" for path, new in changes.items()})


class _Pages:
    """Notes each size's pool before it first resizes it, and puts it back when the size is no longer asked for."""

    def __init__(self, wanted: Mapping[Pool, int], check_mode: bool) -> None:
        self._wanted, self._check_mode = wanted, check_mode
        self._original = _state.read_record("host-pages")
        self._reached: dict[Pool, int] = {}

    def apply(self) -> list[str]:
        ours = {
            str(pool.size_kib): self._original.get(str(pool.size_kib), kernel.pages(pool.size_kib, None))
            for pool in self._wanted
        }
        given_up = {int(size): count for size, count in self._original.items() if size not in ours}
        released = {Pool(size, None): given_up[size] for size in kernel.page_sizes() if size in given_up}
        wanted = {**self._wanted, **released}
        found = {pool: kernel.pages(pool.size_kib, pool.node) for pool in wanted}
        steps = affordable(plan(found, wanted), kernel.memory_kib("MemAvailable"))
        self._reached = {**found, **{step.pool: step.after for step in steps}}
        if not self._check_mode:
            _state.write_record("host-pages", {**self._original, **ours})
            for step in steps:
                _write(kernel.pool_file(step.pool.size_kib, step.pool.node), step.after)
            _state.write_record("host-pages", ours)
            self._reached = {pool: kernel.pages(pool.size_kib, pool.node) for pool in wanted}
        changed = [pool for pool in wanted if self._reached[pool] != found[pool]]
        return [f"-{pool}: {found[pool]}\n+{pool}: {self._reached[pool]}\n" for pool in changed]

    def shortfall(self) -> str:
        """What only a boot can give, in words. Keeps the note of the owed reboot, and fails if one did not help."""
        short = ", ".join(
            f"{count} {pool} (it has {self._reached[pool]})"
            for pool, count in self._wanted.items()
            if self._reached[pool] < count
        )
        asked = sorted(f"{count} {pool}" for pool, count in self._wanted.items())
        noted = _state.read_record("host-reboot")
        rebooted = noted.get("asked") == asked and noted.get("boot") != kernel.boot_id()
        if not self._check_mode:
            if short and not rebooted:
                _state.write_record("host-reboot", {"asked": asked, "boot": kernel.boot_id()})
                _state.owe([REBOOT])
            else:
                _state.settle(REBOOT)
            if not short:
                _state.write_record("host-reboot", {})
        if short and rebooted:
            raise OperatorError(
                f"Even after a reboot the kernel cannot give {short}. Lower edpm_host_hugepages, or reserve the "
                "pages on the kernel's command line with hugepagesz= and hugepages=."
            )
        return short
