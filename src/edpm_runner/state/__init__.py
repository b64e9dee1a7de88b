"""The state directory: records, claims, history and logs."""
