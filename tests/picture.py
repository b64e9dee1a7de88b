"""Takes the README's picture from a real run on two lab hosts: `.venv/bin/python -m tests.picture`, as root."""

import io
import os
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tests.lab import commands, network
from tests.lab.settings import CHECKOUT
from tests.lab.shell import LabError, step
from tests.support.runner import Site, inventory_of

PICTURE = CHECKOUT / "docs/run.svg"
WIDTH = 100
ERASE_LINE = "\x1b[2K"
# Rich's own page fetches a font from the internet.
PAGE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
text {{ font-family: monospace; font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{matrix}</g>
</svg>
"""


class Terminal:
    def __init__(self, site):
        self._site = site
        self.console = Console(record=True, width=WIDTH, file=io.StringIO())

    def type(self, line, status=0):
        """Keeps what a terminal still shows at the end, when the live progress has been erased."""
        with step(line):
            done = self._site.call("-c", line, program="sh", env={"FORCE_COLOR": "1", "TERM": "xterm"})
        if done.status != status:
            raise LabError(f"{line} exited {done.status}:\n{done.stdout}{done.stderr[-2000:]}")
        self.console.print(Text(f"$ {line}", "bold"))
        if left := done.stdout.rpartition(ERASE_LINE)[2].strip():
            self.console.print(Text.from_ansi(left), end="\n\n")


def main():
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with commands.lease() as lab, network.entered():
        control, hosts = lab.control(), [lab.vm(), lab.vm()]
        site = Site(lab.directory / "site")
        site.write("hosts.yml", inventory_of(lab, hosts, control=control))
        (site.directory / "host_vars").mkdir()
        terminal = Terminal(site)
        terminal.type("edpm-runner run")
        terminal.type("edpm-runner run")
        terminal.type(f"echo 'edpm_nova_report_interval: 15' > host_vars/{hosts[1].name}.yml")
        terminal.type("edpm-runner plan", status=1)
        terminal.type("edpm-runner run")
    terminal.console.save_svg(str(PICTURE), title="", code_format=PAGE, unique_id="run")


if __name__ == "__main__":
    main()
