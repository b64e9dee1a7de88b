"""Runs Ansible on this machine, and reads its events and the journal."""
