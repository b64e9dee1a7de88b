---
# Variables of edpm-ansible's role of this name.
ignore: [edpm_nova_config_dest, edpm_nova_config_dir]
