"""The product as a stranger installs it: from a copy of the checkout, into a home and a Python of their own."""

import os
import shutil
import subprocess
import sys
import tomllib

from packaging.requirements import Requirement

from tests.lab import network
from tests.lab.settings import CHECKOUT
from tests.lab.shell import run
from tests.support import interpreters
from tests.support.runner import Outcome

COLLECTION = "ansible_collections/edpm/compute"
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = {requirement.name: requirement for requirement in map(Requirement, PROJECT["dependencies"])}
NEWEST_PYTHON = "3.14"

# What work leaves in a checkout.
_CLUTTER = (
    ".ansible/collections/left",
    ".hypothesis/left",
    ".mypy_cache/left",
    ".venv/left",
    "build/left",
    "context/left",
    "dist/left.whl",
    "edpm-compute-0.0.1.tar.gz",
    "plugins/module_utils/__pycache__/left.cpython-311.pyc",
    "src/edpm_runner/__pycache__/left.cpython-311.pyc",
    "tests/output/left",
    "venv/left",
)


def bound(name, operator):
    return next(limit.version for limit in REQUIREMENTS[name].specifier if limit.operator == operator)


def series():
    """Each minor release of ansible-core that the project admits, oldest first."""
    first, beyond = (int(bound("ansible-core", operator).split(".")[1]) for operator in (">=", "<"))
    return [f"2.{minor}" for minor in range(first, beyond)]


def oldest_python():
    version = PROJECT["requires-python"].removeprefix(">=")
    return sys.executable if sys.version.startswith(f"{version}.") else interpreters.python(version)


class Source:
    """A repository of the checkout's files, committed or not, and what is built from it."""

    def __init__(self, directory):
        self.directory, self.clone = directory, directory / "clone"
        self.url = f"git+file://{self.clone}"
        listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
        self.files = [name for name in listing.split("\0") if (CHECKOUT / name).is_file()]
        for name in (*self.files, *_CLUTTER):
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
        for name in self.files:
            shutil.copy(CHECKOUT / name, self.clone / name)
        commit = "git -c user.name=test -c user.email=test@example.com commit --quiet --message Copy"
        unconfigured = {"PATH": os.environ["PATH"]}
        run("sh", "-ec", f"git init --quiet; git add --all; {commit}", cwd=self.clone, env=unconfigured)
        for name in _CLUTTER:
            (self.clone / name).touch()

    def wheel(self):
        return self._built("*.whl", sys.executable, "-m", "pip", "wheel", "--no-deps", ".", "--wheel-dir")

    def tarball(self):
        return self._built("*.tar.gz", "ansible-galaxy", "collection", "build", "--output-path")

    def _built(self, pattern, *command):
        if not any(self.directory.glob(pattern)):
            with network.left():
                run(*command, self.directory, cwd=self.clone)
        return next(self.directory.glob(pattern))


class Installation:
    """Nothing of the checkout or its environment is in reach, and so no other copy of the collection."""

    def __init__(self, home, python):
        self.home, self.venv = home, home / "venv"
        run(python, "-m", "venv", self.venv)
        self.site = next(self.venv.glob("lib/python*/site-packages"))
        self.by_pip, self.by_galaxy = self.site / COLLECTION, home / ".ansible/collections" / COLLECTION
        ours = ("ANSIBLE_", "EDPM_", "OS_", "PYTHON", "VIRTUAL_ENV", "XDG_")
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self._environment |= {"HOME": str(home), "PATH": f"{self.venv / 'bin'}:/usr/bin:/bin", "ANSIBLE_NOCOLOR": "1"}
        # Under this home, a socket's path would be too long.
        self._environment["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(home.parent / "cp")

    def pip(self, *words):
        """Under the real home, which has pip's configuration and cache."""
        with network.left():
            run(self.venv / "bin/pip", "install", "--no-compile", *words, cwd=self.home)

    def call(self, program, *words, status=0):
        done = subprocess.run(
            [self.venv / "bin" / program, *words],
            cwd=self.home,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3000,
            check=False,
        )
        assert done.returncode == status, done.stdout[-6000:] + done.stderr[-6000:]
        return Outcome(done.returncode, done.stdout, done.stderr)


class Installer:
    """Installs each way once, on demand."""

    def __init__(self, directory):
        self._directory, self._made = directory, {}
        self.source = Source(directory)

    def __getitem__(self, way):
        if way not in self._made:
            self._made[way] = self._install(way)
        return self._made[way]

    def _install(self, way):
        """way is such as "pip wheel oldest", "galaxy git newest" or "pip wheel 2.20"."""
        tool, origin, age = way.split()
        if age == "oldest":
            python, pins = oldest_python(), [f"{name}=={bound(name, '>=')}" for name in REQUIREMENTS]
        else:
            release = series()[-1] if age == "newest" else age
            python, pins = interpreters.python(NEWEST_PYTHON), [f"ansible-core=={release}.*"]
        source = self.source.url if origin == "git" else getattr(self.source, origin)()

        made = Installation(self._directory / way.replace(" ", "-"), python)
        constraints = made.home / "constraints.txt"
        constraints.write_text("\n".join(pins))
        if tool == "pip":
            made.pip("--constraint", constraints, source)
        else:
            made.pip("--constraint", constraints, str(REQUIREMENTS["ansible-core"]))
            made.call("ansible-galaxy", "collection", "install", source)
            made.pip("--constraint", constraints, "--requirement", made.by_galaxy / "meta/ee-requirements.txt")
        return made
