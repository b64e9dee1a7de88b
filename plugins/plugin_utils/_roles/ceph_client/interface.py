"""What others may know of edpm_ceph_client's inputs."""

from ....module_utils._ceph_client.wanted import SOURCE
from .users import CephUser, is_unused_keyring, users

__all__ = ["SOURCE", "CephUser", "is_unused_keyring", "users"]
