"""Runs hosts from the execution nodes of a Receptor mesh."""

# Of a job, and of what a node sends back.
FORMAT = 1
# The last event of a job. It says that none of the job's processes is left, and that the journal is whole.
END = "edpm_end"
