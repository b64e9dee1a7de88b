---
argument_specs:
  main:
    short_description: Report what is wrong on compute hosts, and between them
    description:
      - Changes nothing. Fails each host that has a finding, once all hosts are reported.
      - With C(tasks_from=host) it checks one host alone, and needs no credentials on the controller.
    options:
      edpm_verify_roles:
        description:
          - The roles that the host is checked against, such as V(edpm_libvirt). Leave out those that you do not deploy.
          - By default they are all the roles that C(deploy) runs on the host.
        type: list
        elements: str
      edpm_verify_migration_group:
        description: Hosts with the same name here are meant to migrate to each other, and only they are compared.
        type: str
        default: default
      edpm_verify_peers:
        description: How many other hosts of its migration group the host logs in to.
        type: int
        default: 2
      edpm_verify_certificate_days:
        description: A certificate that expires within this many days is a finding.
        type: int
        default: 30
      edpm_verify_ignore:
        description: The kinds of finding that are left out for the host.
        type: list
        elements: str
        choices: [drift, owed, daemon, ceph_key, certificate, service, unmapped, cloud, secret, cpu, uuid, duplicate, peer_libvirt, peer_ssh]
        default: []
      edpm_verify_timeout:
        description: Seconds to wait for each check of the host, and for each peer.
        type: int
        default: 180
      edpm_verify_report:
        description:
          - A file on the controller that receives the report as JSON.
          - The first host's value counts for the whole run.
        type: path
      edpm_verify_canary:
        description:
          - Whether a deploying playbook verifies its first batch before it goes on to the next.
          - The first host's value counts for the whole run.
        type: bool
        default: true
