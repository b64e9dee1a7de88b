"""Built images, each in a folder named after a digest of all that went into it."""

import hashlib
import inspect
import shutil

from .settings import IMAGES
from .shell import locked, say, step


def cached(name, build, *inputs):
    """Return the folder that build(folder) fills, and build it if the recipe or an input is new."""
    recipe = repr((inspect.getsource(build), inputs))
    folder = IMAGES / f"{name}.{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    complete = folder / "complete"
    with locked(IMAGES / f"lock-{name}"):
        if complete.exists():
            return folder
        for stale in IMAGES.glob(f"{name}.*"):
            say(f"{stale.name} is stale or unfinished; removing it")
            shutil.rmtree(stale)
        folder.mkdir()
        with step(f"building {name}"):
            build(folder)
        complete.touch()
    return folder
