---
argument_specs:
  main:
    short_description: Register Nova's cells, and map the compute hosts to them
    description:
      - Apply it to the compute hosts. Its steps run on the first host of the group C(nova_control).
      - Without that group they are left out, with a warning.
    options:
      edpm_nova_cells_list:
        description:
          - The cells, as M(edpm.compute.nova_cell_register) takes them.
          - Hosts may list different cells, but those that list the same cell must agree on it.
        type: list
        elements: dict
        default: []
        options:
          name:
            description: The cell's name.
            type: str
          uuid:
            description: Picks an existing cell whatever its name, so that it can be renamed.
            type: str
          transport_url:
            description: The cell's message queue. A new cell needs it, except cell0.
            type: str
            no_log: true
          database_connection:
            description: The cell's database. A new cell needs it.
            type: str
            no_log: true
          disabled:
            description: Whether the scheduler passes the cell over. If it is left out, the cell stays as it is.
            type: bool
          state:
            description: Whether the cell should exist. If it is left out, it should.
            type: str
            choices: [present, absent]
      edpm_nova_cells_purge:
        description: Delete the cells that no host lists, except cell0. It is an error if one has hosts or instances.
        type: bool
        default: false
      edpm_nova_cells_sync_database:
        description: Before a cell is created, make or upgrade the tables in its database.
        type: bool
        default: true
      edpm_nova_cells_restart_command:
        description:
          - A shell command that restarts Nova's API, scheduler and conductor, which cache the cells.
          - It runs as root on the control host after a cell changed, and stays pending until it has succeeded.
        type: str
      edpm_nova_cells_nova_manage:
        description: The command that runs C(nova-manage) on the control host, such as C(podman exec -i api nova-manage).
        type: str
        default: nova-manage
      edpm_nova_cells_config_file:
        description: Nova's configuration file, as C(nova-manage) sees it. By default Nova finds its own files.
        type: str
      edpm_nova_cells_wait_timeout:
        description: Seconds to wait for the hosts of a batch to appear in a cell. The batch's longest value counts.
        type: int
        default: 300
