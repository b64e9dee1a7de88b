"""What other roles may know of edpm_ovn on a host."""

from .wanted import TLS_FILES

__all__ = ["TLS_FILES"]
