"""A small Linux for instances, since Debian has no CirrOS. files/guest-init says what it does."""

import shlex

from . import images, layers

_TOOLS = "syslinux syslinux-common mtools dosfstools fdisk dropbear-bin"


def path():
    init, build = (shlex.quote((images.FILES / name).read_text()) for name in ("guest-init", "build-guest.sh"))
    script = f"printf %s {init} > /guest-init; bash -c {build}"
    return layers.with_packages("guest", [images.compute_tree() / "root"], _TOOLS, script)[0] / "guest.raw"
