#!/bin/bash
# Runs in a compute host's tree, with /guest-init. Leaves /guest.raw: Debian's kernel, BusyBox and Dropbear on one partition.
set -euo pipefail
cd "$(mktemp -d)"
chmod 755 .
mkdir -p bin dev etc/{acpi/PWRF,dropbear} modules proc root/.ssh sys tmp usr/bin var/run
install /guest-init init
cp /usr/bin/busybox bin/
for program in /usr/sbin/dropbear /usr/bin/dd /usr/bin/lsblk; do
    cp "$program" usr/bin/
    ldd "$program" | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory .
done
dropbearkey -t ed25519 -f etc/dropbear/dropbear_ed25519_host_key
echo 'root:x:0:0::/root:/bin/sh' > etc/passwd

script() { printf '#!/bin/sh\n%s\n' "$2" > "$1"; chmod +x "$1"; }
script etc/acpi/PWRF/00000080 'sync; poweroff -f'
# Tempest calls these two.
script usr/bin/sudo 'exec "$@"'
script usr/bin/curl 'if [ "$3" = -d ]; then exec wget -q -O - --post-data "$4" "$5"; fi; exec wget -q -O - "$1"'
script etc/lease '[ "$1" = bound ] || exit 0
ip link set eth0 mtu "${mtu:-1500}"
ip address add "$ip/$mask" dev eth0
set -- ${staticroutes:-0.0.0.0/0 $router}
while [ "$2" ]; do ip route add "$1" via "$2"; shift 2; done'

kernel=$(ls /usr/lib/modules)
modprobe --all --show-depends --set-version "$kernel" virtio_net virtio_blk button evdev vfat nls_ascii nls_cp437 |
    awk '$1 == "insmod" && !seen[$2]++ { print NR + 10, $2 }' |
    while read -r number module; do busybox xzcat "$module" > "modules/$number.ko"; done
find . | busybox cpio -o -H newc > /initramfs

# Nova refuses an image with no partition table.
truncate -s 40M /guest.raw
echo '2048,,e,*' | sfdisk /guest.raw
dd if=/usr/lib/syslinux/mbr/mbr.bin of=/guest.raw conv=notrunc
mkfs.vfat -F 16 --offset 2048 -h 2048 /guest.raw
flags='console=ttyS0 quiet mitigations=off nokaslr no_timer_check init_on_alloc=0 cryptomgr.notests clearcpuid=cx16'
echo "DEFAULT /vmlinuz initrd=/initrd $flags" | mcopy -i /guest.raw@@1M - ::syslinux.cfg
mcopy -i /guest.raw@@1M "/boot/vmlinuz-$kernel" ::vmlinuz
mcopy -i /guest.raw@@1M /initramfs ::initrd
syslinux --offset $((1 << 20)) /guest.raw
