"""Types the commands of docs/first-deployment.md as they are printed, and answers their prompts."""

import os
import re
from dataclasses import dataclass

import pexpect

from tests.support.runner import CHECKOUT

PAGE = (CHECKOUT / "docs/first-deployment.md").read_text()
PASSWORDS, WITHOUT_CEPH = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
# Each command, with the output that the page shows.
PRINTED = dict(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$`].*\n)*)", PAGE))
# The next command starts where this one ended, and with its environment.
_SHELL = '. ~/shell 2> /dev/null; {}; status=$?; (export -p; echo cd "$PWD") > ~/shell; exit $status'


@dataclass(frozen=True)
class Typed:
    status: int
    output: str
    printed: str

    @property
    def as_printed(self):
        """The output ends with what the page shows, or with its part below "...". Runs have their own ids."""
        expected, shown = (
            re.sub(r"Run \S+:", "Run", text).split() for text in (self.printed.rpartition("...\n")[2], self.output)
        )
        return shown[len(shown) - len(expected) :] == expected


class Reader:
    """It starts in the checkout. own maps the page's names to the reader's."""

    def __init__(self, home, own=None, **environment):
        self.cloud, self._home, self._own, self.typed = home / "cloud", home, own or {}, []
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "EDPM_", "XDG_"))}
        self._environment = kept | {"HOME": str(home), "EDITOR": f"cp {home}/vault", "TERM": "dumb", **environment}

    def with_own_names(self, text):
        for name, own in self._own.items():
            text = text.replace(name, own)
        return text

    def type(self, start, more="", on=None):
        """The one command that starts so. With on, it is typed on that lab host."""
        [line] = (line for line in PRINTED if line.startswith(start))
        command, printed = self.with_own_names(f"{line} {more}"), self.with_own_names(PRINTED[line])
        self.typed.append(line)
        if on:
            return Typed(0, on.sh(f". ./openrc; {command}"), printed)
        (self._home / "typed").write_text(_SHELL.format(command))
        output, status = pexpect.run(
            f"bash {self._home}/typed",
            events={"(?i)vault password: ": "open sesame\n"},
            cwd=CHECKOUT,
            env=self._environment,
            timeout=3000,
            withexitstatus=True,
        )
        return Typed(status, re.sub(r"\x1b\[[\d;?]*\w", "", output.decode()), printed)

    def write_vault(self, **passwords):
        text = re.sub(r"(vault_(\w+)_password: .*?)'.*'", lambda found: f"{found[1]}'{passwords[found[2]]}'", PASSWORDS)
        (self._home / "vault").write_text(text)
        return self.type("ansible-vault create")
