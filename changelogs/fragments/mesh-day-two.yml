---
major_changes:
  - edpm-runner - The day-two playbooks run on execution nodes, one node after the other. A node logs in to the control plane
    with its own ``clouds.yaml``. ``drain``, ``scale_in``, ``reboot``, and ``update`` with ``edpm_update_reboot`` take the hosts
    of one node at a time.
