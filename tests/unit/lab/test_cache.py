import os

import pytest

from tests.lab import cache


def test_an_image_is_built_once_and_anew_when_stale_or_unfinished(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "IMAGES", tmp_path)
    outcomes = [None, KeyboardInterrupt, None]

    def build(directory):
        if death := outcomes.pop(0):
            raise death

    first = cache.cached("image", build, "package-1")
    assert cache.cached("image", build, "package-1") == first
    with pytest.raises(KeyboardInterrupt):
        cache.cached("image", build, "package-2")
    second = cache.cached("image", build, "package-2")
    assert not outcomes
    assert first.exists(), "a running host may stand on the old image"
    os.utime(first / "complete", (0, 0))
    cache.prune()
    assert list(tmp_path.glob("image.*")) == [second] != [first]
