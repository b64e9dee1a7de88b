---
major_changes:
  - edpm_libvirt - runs the modular daemons or libvirtd, and changes between them, their settings and their
    certificates while guests run.
  - systemd_socket_unit - starts, stops, masks and moves sockets while their service runs, and brings the old socket
    back if the new address cannot be bound.
  - libvirt_domain_destroy - shuts guests down under one deadline, and powers off the rest.
