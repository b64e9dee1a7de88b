"""Built images, each in a directory named after a digest of all that went into it."""

import hashlib
import inspect
import shutil

from . import namespaces
from .settings import IMAGES
from .shell import locked, say, step


def cached(name, build, *inputs):
    """Return the directory that build(directory) fills, and build it if the recipe or an input is new."""
    recipe = repr((inspect.getsource(build), inputs))
    directory = IMAGES / f"{name}.{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    complete = directory / "complete"
    with locked(IMAGES / f"lock-{name}"):
        if not complete.exists():
            if any(IMAGES.glob(f"{name}.*")):
                say(f"the cached {name} is stale or unfinished")
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            with step(f"building {name}"), namespaces.entered(namespaces.HOME):
                build(directory)
        complete.touch()
    return directory


def prune():
    """Keep of each image the version that was used last. No host may be running, since it could stand on another."""
    for lock in IMAGES.glob("lock-*"):
        with locked(lock):
            versions = set(IMAGES.glob(f"{lock.name.removeprefix('lock-')}.*"))
            complete = [directory for directory in versions if (directory / "complete").exists()]
            latest = max(complete, key=lambda directory: (directory / "complete").stat().st_mtime_ns, default=None)
            for stale in versions - {latest}:
                shutil.rmtree(stale)
