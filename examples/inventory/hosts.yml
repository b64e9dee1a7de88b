---
compute:
  hosts:
    compute-1.example.com:
      ctlplane_ip: 192.0.2.11
    compute-2.example.com:
      ctlplane_ip: 192.0.2.12

# nova-manage runs on the first host of this group. Leave it out if something else manages your cells.
nova_control:
  hosts:
    control.example.com:
