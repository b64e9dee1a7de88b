#!/bin/bash
# Runs inside the control host: a Ceph cluster of one node, in memory. ceph-cluster.sh ADDRESS FSID
set -euo pipefail
address=$1 fsid=$2
cd /etc/ceph

printf '[global]\nfsid = %s\nmon_host = %s\n' "$fsid" "$address" > /tmp/client.conf
cat /tmp/client.conf - > ceph.conf << END
osd_objectstore = memstore
memstore_device_bytes = $((4 << 30))
osd_class_dir = $(ls -d /usr/lib/*/rados-classes)
osd_pool_default_size = 1
osd_pool_default_pg_autoscale_mode = off
mon_allow_pool_size_one = true
mon_data_avail_crit = 0
END

ceph() { timeout 300 ceph "$@"; }
mkdir -p /run/ceph /var/lib/ceph/{mon/ceph-a,mgr/ceph-a,osd/ceph-0}

ceph-authtool --create-keyring ceph.client.admin.keyring --gen-key --name client.admin \
    --cap mon 'allow *' --cap mgr 'allow *' --cap osd 'allow *'
ceph-authtool --create-keyring /tmp/first.keyring --gen-key --name mon. --cap mon 'allow *'
cat ceph.client.admin.keyring >> /tmp/first.keyring
monmaptool --create --fsid "$fsid" --addv a "[v2:$address:3300,v1:$address:6789]" /tmp/first.map
ceph-mon --id a --mkfs --monmap /tmp/first.map --keyring /tmp/first.keyring
ceph-mon --id a

disk=$(< /proc/sys/kernel/random/uuid)
ceph osd new "$disk"
ceph auth get-or-create osd.0 mon 'allow profile osd' mgr 'allow profile osd' osd 'allow *' \
    > /var/lib/ceph/osd/ceph-0/keyring
ceph-osd --id 0 --mkfs --osd-uuid "$disk"
ceph-osd --id 0
# Nova asks for the pool's free space, which only a manager knows.
ceph auth get-or-create mgr.a mon 'allow profile mgr' osd 'allow *' > /var/lib/ceph/mgr/ceph-a/keyring
ceph-mgr --id a

ceph osd pool create vms 8
timeout 300 rbd pool init vms
for user in openstack cinder; do
    ceph auth get-or-create "client.$user" mon 'profile rbd' osd 'profile rbd' > "ceph.client.$user.keyring"
done
