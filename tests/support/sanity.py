"""Runs ansible-test's sanity tests, whose tools are kept beside the lab's images."""

import ast
import configparser
import re
import subprocess
import sys

from tests.lab.settings import CACHE
from tests.lab.shell import locked, run
from tests.support import interpreters

HOME = CACHE / "ansible-test"

# Unless it finds a script in its cache, ansible-test downloads one from Ansible's own site to install pip.
# With this one it needs only the package index.
_GET_PIP = """\
import subprocess, sys
words = [word for word in sys.argv[1:] if word not in ("--no-setuptools", "--no-wheel")]
sys.exit(subprocess.call([{python!r}, "-m", "pip", "--python", sys.executable, "install", *words]))
"""


def _prepare_home(environment):
    source = next(environment.glob("lib/python*/site-packages/ansible_test/_internal/python_requirements.py"))
    versions = re.findall(r"\bpip='([\d.]+)'", source.read_text())
    assert versions, f"{source} no longer names its version of pip"
    scripts = HOME / ".ansible/test/cache"
    scripts.mkdir(parents=True, exist_ok=True)
    for version in versions:
        (scripts / f"get_pip_{version.replace('.', '_')}.py").write_text(_GET_PIP.format(python=sys.executable))

    # ansible-test hides the environment from pip, and with it any mirror or certificate that is set there.
    pip = configparser.RawConfigParser()
    for line in sorted(run(sys.executable, "-m", "pip", "config", "list").splitlines(), key=lambda x: x[0] == ":"):
        section, key, value = re.fullmatch(r"([^.]+)\.([^=]+)=(.*)", line).groups()
        pip.read_dict({section.replace(":env:", "global"): {key: ast.literal_eval(value)}})
    (HOME / ".pip").mkdir(mode=0o700, exist_ok=True)
    with (HOME / ".pip/pip.conf").open("w") as file:
        pip.write(file)


def check(environment, collection, *flags):
    """Host code is compiled and imported on its oldest Python too. environment is one that holds ansible-core."""
    oldest = interpreters.python(interpreters.OLDEST_ON_HOSTS)
    with locked(HOME / "lock"):
        _prepare_home(environment)
        return subprocess.run(
            ["ansible-test", "sanity", "--color", "no", *flags],
            cwd=collection,
            env={"HOME": str(HOME), "PATH": f"{environment / 'bin'}:/usr/bin:/bin:{oldest.parent}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
