meta:
  schema_version: '1.0'
providers:
- identification:
    uuid: $COMPUTE_NODE
  traits:
    additional:
    - CUSTOM_FROZEN
