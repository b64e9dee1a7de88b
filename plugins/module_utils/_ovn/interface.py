"""What other roles may know of edpm_ovn on a host."""

from .switch import LISTENER
from .wanted import TLS_FILES

__all__ = ["LISTENER", "TLS_FILES"]
