---
argument_specs:
  main:
    short_description: Set a hypervisor's kernel modules, huge pages and CPU governor
    description:
      - Each setting takes effect now and after every boot. The role says when a reboot is needed, and never reboots.
    options:
      edpm_host_kvm:
        description: Load the KVM module of the host's CPU. A host with no hardware virtualisation gets a warning.
        type: bool
        default: true
      edpm_host_kernel_modules:
        description: The other kernel modules to load. One that leaves the list stays loaded until the next boot.
        type: list
        elements: str
        default: [nbd]
      edpm_host_hugepages:
        description:
          - A map from a page size, such as V(2M) or V(1G), to the number of pages to set aside.
          - In place of the number, a map from NUMA node to number places the pages. Other nodes then get none.
          - A size that leaves the map returns to the number of pages that the host had before.
        type: dict
        default: {}
      edpm_host_cpu_governor:
        description:
          - The frequency governor of every CPU, such as V(performance). By default the host's own stays.
          - A host with no frequency scaling gets a warning.
        type: str
