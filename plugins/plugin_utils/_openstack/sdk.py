"""The controller's way to the control plane: openstacksdk, with clouds.yaml and OS_* as usual."""

from __future__ import annotations

from typing import TYPE_CHECKING

import yaml

from ...module_utils._core import OperatorError
from ...module_utils._core.secrecy import masked
from ...module_utils._openstack.api import Api
from ...module_utils._openstack.transport import ApiError, Response
from .._inputs.reader import FILES_ROOT

if TYPE_CHECKING:
    from openstack.connection import Connection

_TIMEOUT_SECONDS = 120
_ADVICE = (
    "Give the execution node an administrator's credentials: an entry in its own clouds.yaml, named in edpm_cloud."
    if FILES_ROOT
    else "Give the controller an administrator's credentials: name an entry of clouds.yaml in edpm_cloud or OS_CLOUD, "
    "or set OS_AUTH_URL and the other OS_* variables."
)


def connect(cloud: str) -> Api:
    """To an entry of clouds.yaml, or with "" to the cloud that the environment names. The first request logs in."""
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
        return Api(_Transport(openstack.connection.Connection(config=region)))
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold the password.
        mark = getattr(error, "problem_mark", None)
        place = f"{mark.name}, line {mark.line + 1}," if mark else "clouds.yaml or secure.yaml"
        raise OperatorError(f"{place} is not valid YAML. Correct it.") from None
    except (ClientException, SDKException, OSError, ValueError) as error:
        raise OperatorError(f"Cannot log in to the control plane: {_cause(error)}. {_ADVICE}") from None
    except (AttributeError, KeyError, TypeError):
        raise OperatorError(
            "clouds.yaml is not laid out as openstacksdk expects: clouds, then a name, then auth. Correct it."
        ) from None


class _Transport:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def request(self, service: str, method: str, path: str, body: object, microversion: str) -> Response:
        from keystoneauth1 import exceptions
        from openstack.exceptions import SDKException

        failure = "Cannot log in to the control plane: {}. " + _ADVICE
        try:
            self._connection.session.get_token()
            failure = f"Cannot reach the {service} service: {{}}."
            answer = getattr(self._connection, service).request(
                path, method, json=body, microversion=microversion, raise_exc=False, connect_retries=0
            )
        except (exceptions.ClientException, SDKException, OSError, ValueError) as error:
            status = getattr(error, "http_status", 0)
            lost = isinstance(error, (exceptions.RetriableConnectionFailure, exceptions.DiscoveryFailure))
            raise ApiError(failure.format(_cause(error)), status if status >= 500 else 0, transient=lost) from None
        return Response(answer.status_code, answer.content)


def _cause(error: Exception) -> str:
    return masked(" ".join(str(error).split())).rstrip(".")[:600]
