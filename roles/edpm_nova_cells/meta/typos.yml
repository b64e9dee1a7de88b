---
# edpm-ansible has no role of this name.
own_prefix: true
