---
edpm_host_platform:
  packages: [kmod]
