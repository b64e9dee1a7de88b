---
# Add the variables of examples/inventory. compute-0 has no node, so the controller deploys it.
compute:
  hosts:
    compute-0.example.com:
  children:
    site_a:
      hosts:
        compute-a[1:2].example.com:
      vars:
        edpm_execution_node: site-a
    site_b:
      hosts:
        compute-b[1:2].example.com:
      vars:
        edpm_execution_node: site-b
