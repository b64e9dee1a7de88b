---
# What to merge into your node set.
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneNodeSet
metadata:
  name: rack-a
spec:
  services:
    - redhat
    - download-cache
    - bootstrap
    - configure-network
    - validate-network
    - install-os
    - configure-os
    - ssh-known-hosts
    - run-os
    - reboot-os
    - install-certs
    - compute-ceph-client  # Only with Ceph.
    - ovn
    - neutron-metadata
    - compute-libvirt
    - compute-volumes
    - compute-nova
    - telemetry
  env:
    - {name: EDPM_RUNNER_STATE_DIR, value: /state/edpm-runner}
    # The operator gives a job no known_hosts. Mount one, and take this line out.
    - {name: ANSIBLE_HOST_KEY_CHECKING, value: "false"}
    - {name: RUNNER_IDLE_TIMEOUT, value: "2400"}
    - {name: RUNNER_JOB_TIMEOUT, value: "14400"}
  nodeTemplate:
    extraMounts:
      - mounts: [{name: state, mountPath: /state}]
        volumes: [{name: state, persistentVolumeClaim: {claimName: edpm-runner-state}}]
    ansible:
      ansibleVars:
        edpm_nova_deployment: container
        edpm_libvirt_tls_cert_source: /var/lib/openstack/certs/libvirt/default
        edpm_libvirt_config:
          qemu: {max_files: 32768, max_processes: 131072}
        # The ports are edpm-ansible's to open.
        edpm_libvirt_firewall: false
        # Or the service update would delete nova-compute's unit, and start edpm-ansible's container.
        edpm_update_services_running_services: "{{ edpm_service_types | reject('==', 'nova') | list }}"
        # edpm-ansible's firewall drops what it was not told of.
        edpm_nftables_user_rules: |
          - rule_name: 100 Consoles, migration and TLS of libvirt
            rule: {proto: tcp, dport: ["5900-6923", "16514", "61152-61215"]}
