---
# Where nothing was pending, the module that planned has checked the host too, and this runs none.
- name: Check the canary
  edpm.compute.internal_verify: {step: canary}
  become: true
