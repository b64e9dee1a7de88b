#!/bin/bash
# Runs in a host's tree, with /lab-files beside it: adds the login and cuts the ties to the building machine.
set -euo pipefail
user=$1

useradd --create-home --shell /bin/bash --password '*' "$user"
echo "$user ALL=(ALL) NOPASSWD: ALL" > /etc/sudoers.d/lab
for account in root "$user"; do
    home=$(getent passwd "$account" | cut -d: -f6)
    install -d -m 700 -o "$account" "$home/.ssh"
    install -m 600 -o "$account" /lab-files/key.pub "$home/.ssh/authorized_keys"
done
rm -f /etc/ssh/ssh_host_* /etc/hostname /var/lib/dbus/machine-id
install -m 600 /lab-files/key /etc/ssh/ssh_host_ed25519_key
install -m 644 /lab-files/key.pub /etc/ssh/ssh_host_ed25519_key.pub
printf '%s\n' 'HostKey /etc/ssh/ssh_host_ed25519_key' 'LoginGraceTime 600' > /etc/ssh/sshd_config.d/lab.conf
grep -q bookworm /etc/os-release || echo 'PerSourcePenalties no' >> /etc/ssh/sshd_config.d/lab.conf
truncate -s 0 /etc/resolv.conf /etc/machine-id
cp /lab-files/hosts /etc/hosts
cp /lab-files/sources.list /etc/apt/sources.list

if [ -x /usr/lib/systemd/systemd ] && [ -d /etc/libvirt ]; then
    install /lab-files/lab-identity /usr/local/sbin/
    cp /lab-files/lab-identity.service /etc/systemd/system/
    systemctl enable lab-identity.service
    systemctl disable nova-compute.service
    # Periodic jobs would only eat emulated time.
    systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
        e2scrub_reap.service fstrim.timer logrotate.timer serial-getty@ttyS0.service getty@tty1.service
    # So would probing two dozen emulators, starting a user manager at each login, and idle generators.
    find /usr/bin -name 'qemu-system-*' ! -name qemu-system-x86_64 -delete
    mkdir -p /var/lib/systemd/linger /etc/systemd/system-generators /etc/systemd/system.conf.d
    touch /var/lib/systemd/linger/{root,"$user"}
    for name in ssh gpt-auto hibernate-resume system-update tpm2 getty debug run rc-local; do
        ln -s /dev/null "/etc/systemd/system-generators/systemd-$name-generator"
    done
    printf '[Manager]\nDefaultTimeoutStartSec=600\nDefaultDeviceTimeoutSec=600\n' > /etc/systemd/system.conf.d/lab.conf
fi
rm -r /lab-files
