"""`./dev bench`: measures each case against its target. The exit status is 1 if a row falls short."""

import contextlib
import importlib.metadata
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

from tests.lab.shell import LabError, step

from . import fleet, profile
from .cases import CASES, OF_PLANNING
from .scene import Scene

FORMAT = 1


def run(cases, *, rounds, json_file, profiled_hosts):
    if unknown := [case for case in cases if case not in CASES]:
        raise LabError(f"the bench has no case {unknown[0]}; its cases are {', '.join(CASES)}")
    if json_file and not os.access(json_file.absolute().parent, os.W_OK):
        raise LabError(f"cannot write {json_file}: its directory is missing or read-only")
    rows, machine = [], _machine()
    with tempfile.TemporaryDirectory(prefix="edpm-bench-") as directory, contextlib.ExitStack() as resources:
        scene = Scene(Path(directory), resources, rounds)
        if profiled_hosts:
            fleet.write(site := scene.site("profile"), profiled_hosts)
            profile.show(site)
            return 0
        try:
            for name in (name for name in CASES if name in cases or not cases):
                with step(f"measuring {name}"):
                    rows += (new := CASES[name](scene))
                    print(table(new), file=sys.stderr)
                    if CASES[name] in OF_PLANNING and not all(row.holds for row in new):
                        profile.show(scene.last_fleet)
        finally:
            # A case that breaks must not take the figures of the earlier ones with it.
            print(table(rows))
            print("\n" + ", ".join(f"{name} {value}" for name, value in machine.items()))
            if json_file:
                report = {"format": FORMAT, "machine": machine, "rows": [row.figures() for row in rows]}
                json_file.write_text(json.dumps(report, indent=2) + "\n")
    return 0 if all(row.holds for row in rows) else 1


def table(rows):
    """Markdown, as docs/performance.md has it."""
    lines = [("Case", "At most", "Measured", "Holds", "From")]
    for row in rows:
        measured = f"{row.measured:.2f}" if isinstance(row.measured, float) else str(row.measured)
        measured += f" ({row.cpu_ratio:.2f} by CPU)" if row.cpu_ratio else ""
        basis = "; ".join(f"{name}: {timing}" for name, timing in row.timings.items())
        basis = basis or ("" if row.holds else ", ".join(row.counted))
        limit = "" if row.limit is None else f"{row.limit:.3g} {row.unit}"
        lines.append((row.case, limit, measured, limit and ("yes" if row.holds else "NO"), basis))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _machine():
    return {
        "cores": os.cpu_count(),
        "load": round(os.getloadavg()[0], 1),
        "architecture": platform.machine(),
        "Python": platform.python_version(),
        "ansible-core": importlib.metadata.version("ansible-core"),
    }
