"""Searches a lab host for Ceph keys, in the places where none may be."""

import contextlib
import subprocess

_WATCH = """
import glob, select, sys
seen = set()
print(flush=True)
while not select.select([sys.stdin], [], [], 0.02)[0]:
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        try:
            seen.add(open(path, "rb").read())
        except OSError:
            pass
print(seen)
"""


@contextlib.contextmanager
def command_lines(host):
    """Yields a list that afterwards holds the command lines seen on the host meanwhile."""
    host.sh("cat > /root/watch.py", input=_WATCH)
    seen = []
    command = [*host.ssh_command(), "python3 /root/watch.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watcher:
        watcher.stdout.readline()
        try:
            yield seen
        finally:
            seen.append(watcher.communicate("", timeout=120)[0])


def files_with(host, keys, test="-perm -o=r"):
    """The files written since the host started that pass find's test and hold one of the keys."""
    host.sh("umask 077; cat > /dev/shm/wanted", input="".join(f"{key[16:36]}\n" for key in keys))
    places = "/etc /home /root /run /tmp /var/lib /var/log /var/tmp"
    search = f"find {places} -type f -newer /etc/machine-id {test} -exec grep -lsFf /dev/shm/wanted {{}} +"
    return sorted(host.run(search).stdout.split())
