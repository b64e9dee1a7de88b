---
# Every scenario runs on the hosts of ANSIBLE_INVENTORY, which `./dev lab exec` sets.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
verifier:
  name: testinfra
  options:
    ansible-inventory: ${ANSIBLE_INVENTORY}
    hosts: ansible://compute
    sudo: true
