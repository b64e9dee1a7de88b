"""Why the collection has disabled a compute service. One with any other reason is an operator's, and stays disabled."""

UNSCHEDULABLE = "edpm_nova_schedulable is false"
RESTART = "edpm.compute restarts nova-compute"
REBOOT = "edpm.compute is rebooting the host"
SCALE_IN = "edpm.compute is removing the host"
# The operator's own words may follow this one.
DRAIN = "edpm.compute drained the host"
