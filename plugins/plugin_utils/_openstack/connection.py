"""The controller's way to the control plane: openstacksdk, with clouds.yaml and OS_* as usual."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import yaml

from ...module_utils._core.errors import OperatorError

if TYPE_CHECKING:
    from openstack.connection import Connection

_TIMEOUT_SECONDS = 120
_ADVICE = (
    "Give the controller an administrator's credentials: name an entry of clouds.yaml in edpm_cloud or OS_CLOUD, "
    "or set OS_AUTH_URL and the other OS_* variables."
)


def connect(cloud: str) -> Connection:
    """Log in to an entry of clouds.yaml, or with "" to the cloud that the environment names."""
    try:
        # It takes a second to import, and the deploying playbooks do without it.
        import openstack.config
        import openstack.connection
    except ImportError:
        raise OperatorError("The controller's Python lacks openstacksdk. Install it beside ansible-core.") from None
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException

    try:
        region = openstack.config.get_cloud_region(cloud=cloud or None)
        if not region.config.get("api_timeout"):  # By default a request may wait for ever.
            region.config["api_timeout"] = _TIMEOUT_SECONDS
        connection = openstack.connection.Connection(config=region)
        _log_in(connection)
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold the password.
        mark = getattr(error, "problem_mark", None)
        place = f"{mark.name}, line {mark.line + 1}," if mark else "clouds.yaml or secure.yaml"
        raise OperatorError(f"{place} is not valid YAML. Correct it.") from None
    except (ClientException, SDKException, OSError, ValueError) as error:
        raise OperatorError(f"Cannot log in to the control plane: {cause(error)}. {_ADVICE}") from None
    except (AttributeError, KeyError, TypeError):
        raise OperatorError(
            "clouds.yaml is not laid out as openstacksdk expects: clouds, then a name, then auth. Correct it."
        ) from None
    return connection


def _log_in(connection: Connection) -> None:
    """keystoneauth never repeats a login, and a busy Keystone drops a connection now and then."""
    from keystoneauth1.exceptions import ConnectFailure

    for pause in (1, 3):
        with contextlib.suppress(ConnectFailure):
            connection.session.get_token()
            return
        time.sleep(pause)
    connection.session.get_token()


@contextlib.contextmanager
def answering(doing: str) -> Iterator[None]:
    """Turn the trouble of the requests inside into an OperatorError. `doing` completes "Cannot ..."."""
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException

    try:
        yield
    except (ClientException, SDKException) as error:
        raise OperatorError(f"Cannot {doing}: {cause(error)}.") from None


def cause(error: Exception) -> str:
    """On one line, and without a password that a URL holds."""
    return re.sub(r"://\S*@", "://***@", " ".join(str(error).split())).rstrip(".")[:600]
