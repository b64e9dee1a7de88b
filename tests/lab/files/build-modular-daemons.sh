#!/bin/bash
# Runs in a throw-away Debian 13 tree. Leaves libvirt's modular daemons, their units and
# their configuration under /out, compiled with Debian's paths to suit the packaged libraries.
set -euo pipefail

grep '^deb ' /etc/apt/sources.list | sed 's/^deb/deb-src/' > /etc/apt/sources.list.d/sources.list
apt-get -qq update
apt-get -qq -y --build-profiles nocheck,nodoc build-dep libvirt

cd "$(mktemp -d)"
apt-get -qq source --tar-only libvirt
apt-get -qq source --diff-only libvirt
mkdir source
tar -xf libvirt_*.orig.tar.xz -C source --strip-components 1
tar -xf libvirt_*.debian.tar.xz -C source
cd source
QUILT_PATCHES=debian/patches quilt push -a -q

options=(
    --buildtype plain --prefix /usr --sysconfdir /etc --localstatedir /var
    --libdir lib/x86_64-linux-gnu --libexecdir lib/libvirt
    -D runstatedir=/run -D initconfdir=/etc/default -D init_script=systemd
    -D qemu_user=libvirt-qemu -D qemu_group=libvirt-qemu
    -D sasl=enabled -D polkit=enabled -D udev=enabled -D docs=disabled -D tests=disabled
)
meson setup build "${options[@]}"

daemons=(virt{qemu,secret,nodedev,proxy,storage,network,nwfilter,interface}d)
ninja -C build "${daemons[@]/#/src/}"

mkdir -p /out/usr/sbin /out/usr/lib/systemd/system /out/etc/libvirt
cd build/src
for daemon in "${daemons[@]}"; do
    cp "$daemon" /out/usr/sbin/
    cp "$daemon.service" "$daemon"*.socket /out/usr/lib/systemd/system/
    cp "$daemon.conf" /out/etc/libvirt/
done
