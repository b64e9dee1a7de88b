#!/bin/sh
# The first process of a box, in its own namespaces and in its folder: enter-box.sh NAME LAYERS
# Its mounts end with it, and it gives up the capabilities that could reach the real machine.
set -eu
hostname "$1"
mkdir upper work root
mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
mkdir -p root/dev/pts root/dev/shm root/run/sshd
mount -t proc -o ro proc root/proc
mount -t sysfs -o ro sysfs root/sys
mount -t tmpfs tmpfs root/dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts root/dev/pts
ln -sf pts/ptmx root/dev/ptmx
tr -d - < /proc/sys/kernel/random/uuid > root/etc/machine-id
ip link set lo up
exec env -i /usr/sbin/chroot root /usr/bin/setpriv \
    --bounding-set -sys_admin,-sys_module,-sys_boot,-sys_rawio,-sys_time,-mknod /usr/sbin/sshd -De -oUsePAM=no
