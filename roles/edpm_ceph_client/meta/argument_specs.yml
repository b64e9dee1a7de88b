---
argument_specs:
  main:
    short_description: Install Ceph's client files, and one libvirt secret for each cluster and user
    description:
      - Reads a directory of Ceph files on the controller, and prints the table of cluster, user and UUID that Cinder needs.
      - It may run before libvirt is set up, which then starts with the secrets.
    options:
      edpm_ceph_client_files_source:
        description:
          - The directory on the controller that holds C(<cluster>.conf) and C(<cluster>.client.<user>.keyring) files.
          - An empty string means that the host has no Ceph. So does the default, if it holds no cluster.
        type: path
        default: /etc/ceph
      edpm_ceph_client_exclude_users:
        description:
          - Users whose keys never reach a host, by name or by a pattern such as C(rgw.*).
          - Your list replaces the default, so keep C(admin) in it. The C(bootstrap-*) users are left out in any case.
        type: list
        elements: str
        default: [admin]
      edpm_ceph_client_primary_user:
        description:
          - The user whose secret has the FSID as its UUID. A name, or a map from cluster to name.
          - By default C(openstack), else C(cinder), else the cluster's only user.
        type: raw
      edpm_ceph_client_secret_uuids:
        description:
          - UUIDs set by hand, as a map from cluster to user to UUID.
          - If the FSID is given to a user that is not the primary, the primary gets a derived UUID.
        type: dict
        default: {}
      edpm_ceph_client_private_secrets:
        description:
          - Make the secrets private, so that libvirt never gives out their values. This cannot be undone in place.
          - Nova's file injection into RBD disks fails with private secrets.
        type: bool
        default: false
      edpm_ceph_client_force_purge:
        description: Remove the secret of a user that is gone from the directory, even though a guest refers to it.
        type: bool
        default: false
      edpm_ceph_client_retiring_users:
        description:
          - Users that are being replaced, as C(<user>) or C(<cluster>.client.<user>).
          - The playbook C(rotate_ceph_key) lists the guests that still use them.
        type: list
        elements: str
        default: []
      edpm_ceph_client_require_monitors:
        description:
          - Fail a host that cannot log in to a cluster that is new to it.
          - Set it to false to deploy hosts before their cluster is up.
        type: bool
        default: true
      edpm_ceph_client_probe_timeout:
        description: Seconds to wait for a cluster to accept a new key.
        type: int
        default: 30
