"""The one answer to "is this a secret", and how one is masked."""

import functools
import re
from collections.abc import Iterable

_NAME = re.compile(
    r"passw|passphrase|secret|(^|_)(pass|sshpass|pwd|keys?)$|token|role_id$|credentials?$"
    r"|transport_url|database_connection|connection_string|backend_argument"
)
# These say where a secret is or how it is used, and hold none.
_ABOUT_ONE = re.compile(
    r".*_(uuid|path|file|dir|engine|length)|send_service_user_token|inject_(key|password)"
    r"|.*token_(ttl|cache_time|roles|roles_required|bind|endpoint|type)"
)
_SETTING = re.compile(r"""([\w-]+)["']?[ \t]*[=:][ \t]*(?=\S)""")
_SPACED_SETTING = re.compile(r"^[-+]?[ \t]*([\w-]+)[ \t]+\S", re.MULTILINE)
_LOGIN = re.compile(r"://\S*@")
# Long base64, as in Ceph's keys and in PEM, which a comment may hold with no name before it.
_ENCODED = re.compile(r"(?=[\w+/]*[A-Z])[A-Za-z0-9+/]{32,}")


@functools.lru_cache(maxsize=1024)
def is_secret(name: str) -> bool:
    """Whether the value of an option or a variable with this name is one."""
    name = re.sub(r"[\s-]+", "_", name.strip().lower())
    return bool(_NAME.search(name)) and not _ABOUT_ONE.fullmatch(name)


def holds_secret(text: str) -> bool:
    """Whether a value, a line or a file has a secret's setting, a URL with a login, or what looks like a key."""
    names = *_SETTING.findall(text), *_SPACED_SETTING.findall(text)
    return bool(_LOGIN.search(text) or _ENCODED.search(text)) or any(map(is_secret, names))


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """Without these secrets, and without the login of any URL."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "********")
    return _LOGIN.sub("://***@", text)
