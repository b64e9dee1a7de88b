---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_nova}

- name: Configure and start nova-compute
  edpm.compute.internal_nova:
    service: "{{ edpm_common_resolved.wanted.service }}"
  become: true
  register: edpm_nova_deployed

# A host that has just started has asked for itself. The others share one login.
- name: Ask the control plane about the batch's running services # noqa: run-once[task]
  edpm.compute.internal_nova_batch:
    login: "{{ edpm_common_resolved.wanted.service.login }}"
    claims: "{{ edpm_nova_claims }}"
  vars:
    edpm_nova_claims: >-
      {{ ansible_play_batch | map('extract', hostvars) | selectattr('edpm_nova_deployed.claim', 'defined')
         | map(attribute='edpm_nova_deployed.claim') }}
  when: edpm_nova_claims | length > 0
  become: true
  run_once: true
  ignore_unreachable: true
  register: edpm_nova_batch

- name: Look into a service that the batch's answer did not confirm
  edpm.compute.internal_nova:
    service: "{{ edpm_common_resolved.wanted.service }}"
    confirm: true
  become: true
  when:
    - edpm_nova_deployed.claim is defined
    - edpm_nova_deployed.claim.compute_id not in edpm_nova_batch.confirmed | default({})
