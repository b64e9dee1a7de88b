---
minor_changes:
  - edpm_verify - by default a host is checked against all the roles that ``deploy`` runs on it, optional ones included.
  - edpm_verify - a canary on which nothing is pending is checked by the module that plans, which saves a round trip.
  - scale_in - a backup is removed if it holds anything that the collection treats as a secret, which is more than before.
bugfixes:
  - >-
    reboot, scale_in - an instance with a vTPM or an encrypted volume is no longer shut down or migrated cold, which left
    it stopped or in ERROR, as only its owner can read its key. One that is known to be in the way is named before the
    host is touched.
  - >-
    reboot, scale_in - a live migration that outlasts the drain timeout is aborted, and the message offers auto-converge
    and post-copy. Unless the timeout is set, a large instance gets Nova's 800 seconds for each GiB.
  - reboot, scale_in, edpm_verify - a 500, 502, 503 or 504 from Keystone, Nova or Placement no longer ends the run.
  - reboot, edpm_verify - a cell that is down no longer holds up the hosts of other cells.
  - reboot, scale_in - a host is found in Nova whatever the letter case of its name.
  - >-
    edpm_verify - unless disks are in Ceph, a peer's SSH is tried by its name too, as Nova fetches an image that has left
    Glance that way.
