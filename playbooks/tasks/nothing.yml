---
# What internal_rollout.yml imports in place of the cells' tasks.
[]
