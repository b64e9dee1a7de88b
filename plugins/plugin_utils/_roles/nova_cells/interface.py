"""What `scale_in` may know of edpm_nova_cells."""

from ..._inputs.reader import Inputs
from .resolver import resolve


def nova_manage(inputs: Inputs) -> dict[str, object]:
    """Where it runs, if the inventory has such a host, with the arguments that nova_cell_register needs to run it."""
    arguments = {name: inputs.get(f"edpm_nova_cells_{name}") for name in ("nova_manage", "config_file")}
    return {"control_host": resolve(inputs).control, **arguments}
