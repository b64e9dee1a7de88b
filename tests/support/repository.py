"""A source of packages on a lab host, with newer versions of those that it has."""

_INDEX = """
for deb in *.deb; do
    dpkg-deb --field $deb; echo Filename: ./$deb; stat -c 'Size: %s' $deb
    printf 'SHA256: %s\\n\\n' $(sha256sum < $deb | cut -c1-64)
done > Packages
echo 'deb [trusted=yes] file:/srv/repository ./' > /etc/apt/sources.list.d/repository.list
"""
_BEGIN = "set -e; mkdir -p /srv/repository; cd /srv/repository"
_BUILD = "dpkg-deb --nocheck -Znone --build tree $name.deb > /dev/null; rm -r tree"


def publish(host, name, version="1", *, script="postinst", text="", **fields):
    """A package with no files. text is its script, and fields go into its control file."""
    fields = {"Package": name, "Version": version, "Architecture": "all", "Maintainer": "Lab", **fields}
    control = "".join(f"{key}: {value}\n" for key, value in {**fields, "Description": "A test"}.items())
    host.sh(
        f"""{_BEGIN}; name={name}; mkdir -p tree/DEBIAN; printf %s '{control}' > tree/DEBIAN/control
        cat > tree/DEBIAN/{script}; chmod 755 tree/DEBIAN/{script}
        {_BUILD}
        {_INDEX}""",
        input=f"#!/bin/sh\n{text}\n",
    )


def repack(host, *sources):
    """The installed packages of these source packages, with their files and scripts, and "+1" after their version."""
    host.sh(
        rf"""{_BEGIN}
        dpkg-query -W -f '${{source:Package}} ${{Package}} ${{Version}}\n' | grep -E '^({"|".join(sources)}) ' |
        while read _ name version; do
            mkdir -p tree/DEBIAN
            dpkg --listfiles $name | grep ^/. |
                tar -c --no-recursion --ignore-failed-read -T - 2> /dev/null | tar -xC tree
            for part in $(dpkg-query --control-list $name); do
                dpkg-query --control-show $name $part > tree/DEBIAN/$part; chmod 755 tree/DEBIAN/$part
            done
            dpkg-query -W -f '${{Conffiles}}\n' $name | awk 'NF == 2 {{print $1}}' > tree/DEBIAN/conffiles
            dpkg --status $name | grep -Ev '^(Status|Conffiles|Config-Version):|^ /' |
                sed "s/^Version: .*/&+1/; s/(= $version)/(= $version+1)/g" > tree/DEBIAN/control
            {_BUILD}
        done
        {_INDEX}""",
        timeout=1800,
    )


def share(source, hosts):
    """Let the hosts install from the source's repository. A box repacks far sooner than a machine."""
    source.sh("cd /srv/repository; setsid --fork python3 -m http.server 8080 <&- > /dev/null 2>&1")
    for host in hosts:
        host.sh(f"echo 'deb [trusted=yes] http://{source.address}:8080/ ./' > /etc/apt/sources.list.d/repository.list")
