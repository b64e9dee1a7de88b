"""What others may know of edpm_ceph_client's inputs."""

from __future__ import annotations

from ....module_utils._ceph_client.wanted import SOURCE
from .users import CephUser, users

__all__ = ["SOURCE", "CephUser", "users"]
