"""A cell's URLs: what makes one valid, and how to show one without its passwords. Does no I/O."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from .._core import OperatorError
from .._core.secrecy import masked

NO_TRANSPORT = "none:///"
HIDDEN = "****"

# Nova fills these in from its own configuration whenever it reads a cell.
_FIELD = re.compile(r"\{(?:scheme|query|fragment|path|(?:username|password|hostname|port)\d*)\}")
_SCHEME = r"(?:[A-Za-z][\w+.-]*|\{scheme\})://"
_HOST = r"(?:\[[\w:.%]+\]|[\w.{}-]*)(?::(?:\d+|\{port\d*\}))?"
_LOGIN = rf"[^:@/?#,]*:[^@/?#,]*@{_HOST}"
_TAIL = r"(?:[/?][^@]*)?"
# A URL in which there is no doubt where each password ends.
_PLAIN = re.compile(rf"{_SCHEME}(?:{_LOGIN}(?:,{_LOGIN})*|(?:[\w.{{}}-]+@)?{_HOST}(?:,{_HOST})*){_TAIL}")
_BROKER = rf"(?:[^/?#,\[\]]*@)?{_HOST}"
_SHAPES = {
    "transport_url": re.compile(rf"{_SCHEME}{_BROKER}(?:,{_BROKER})*{_TAIL}"),
    "database_connection": re.compile(rf"{_SCHEME}(?:[^:/@]*(?::[^@]*)?@)?{_HOST}{_TAIL}"),
}
_EXAMPLES = {
    "transport_url": "rabbit://user:password@host:5672/vhost",
    "database_connection": "mysql+pymysql://user:password@host/database",
}
_PASSWORD = re.compile(r"((?:://|,)[^:@/?#,]*:)([^@/?#,]*)(?=@)")
_QUERY_SECRET = re.compile(r"([?&][^=&]*(?:pass|pwd|secret|token)[^=&]*=)([^&]*)", re.IGNORECASE)
_MAX_LENGTH = 8192


def check(option: str, url: str) -> None:
    """Refuse what Nova would misread. The message never quotes the URL."""
    if len(url) > _MAX_LENGTH:
        raise OperatorError(f"{option} has {len(url)} characters, and the limit is {_MAX_LENGTH}.")
    if not url.isprintable() or " | " in url or not _SHAPES[option].fullmatch(url):
        raise OperatorError(
            f"{option} is not a URL like {_EXAMPLES[option]}. "
            "Percent-encode the special characters of a password, for example @ as %40."
        )
    if set("{}") & set(_FIELD.sub("", url)):
        raise OperatorError(f"{option} has a brace that is none of Nova's template fields. Write %7B or %7D for it.")
    if is_template(url) and mask(url) != url:
        raise OperatorError(
            f"{option} is a template with a password of its own, which nova-manage takes only on its command line. "
            "Use {password}, or write the whole URL out."
        )


def is_template(url: str) -> bool:
    return bool(_FIELD.search(url))


def mask(url: str) -> str:
    if not _PLAIN.fullmatch(url):
        scheme = re.match(_SCHEME, url)
        return (scheme.group() if scheme else "") + HIDDEN

    def hide(found: re.Match[str]) -> str:
        return found.group() if _FIELD.fullmatch(found.group(2)) else found.group(1) + HIDDEN

    return _QUERY_SECRET.sub(hide, _PASSWORD.sub(hide, url))


def redact(text: str, urls: Iterable[str]) -> str:
    """Take every URL's credentials out of a program's output, and the passwords of these URLs wherever they stand."""
    passwords = set()
    for url in urls:
        text = text.replace(url, mask(url))
        passwords |= {found.group(2) for pattern in (_PASSWORD, _QUERY_SECRET) for found in pattern.finditer(url)}
        passwords |= set(re.findall(r"://[^:/@]*:(.*)@", url))
    text = masked(text, {*passwords, *map(unquote, passwords)})
    return _QUERY_SECRET.sub(rf"\1{HIDDEN}", re.sub(r"://.*@", f"://{HIDDEN}@", text))
