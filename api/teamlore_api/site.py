"""The names by which the server may be reached, and the pages that may send it requests."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import Settings

_PORTS = {"http": 80, "https": 443}
_NOWHERE = ("", "", 0)


class Site:
    """`listening` is the host that the server is bound to."""

    def __init__(self, settings: Settings, listening: str) -> None:
        self.public_url = _checked(settings.public_url) if settings.public_url else None
        self._public = _origin(self.public_url or "")
        named = [_origin(f"http://{name.strip()}")[1] for name in (settings.allowed_hosts or "").split(",")]
        self._names = {"localhost", listening.lower(), self._public[1], *named} - {""}

    @property
    def is_https(self) -> bool:
        """Whether people reach it over TLS, even though a proxy in front ends that."""
        return self._public[0] == "https"

    def check(self, scheme: str, host: str, origin: str | None) -> None:
        """Refuse a request for a name that is not ours, or from another site's page."""
        asked = _origin(f"{scheme}://{host}")
        # A page can point a name that it owns at this machine. It cannot do that with an address.
        if asked[1] not in self._names and not _is_address(asked[1]):
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                "The server does not answer to the name in this request's Host header. "
                "Its operator can add it to TEAMLORE_PUBLIC_URL or TEAMLORE_ALLOWED_HOSTS.",
            )
        # A proxy in front may have ended TLS. Where that is known, a page sent in the clear is not ours.
        in_the_clear = _NOWHERE if self.is_https and asked[1] == self._public[1] else asked
        ours = {in_the_clear, _origin(f"https://{host}"), self._public} - {_NOWHERE}
        if origin is not None and _origin(origin) not in ours:
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                "The request came from another site's page. If that Origin is this server's own address, "
                "its operator should set TEAMLORE_PUBLIC_URL to it.",
            )


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        bare = parts.username is None and not (parts.path or parts.query or parts.fragment)
        if bare and parts.scheme in _PORTS and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return _NOWHERE


def _checked(url: str) -> str:
    if _origin(url.rstrip("/")) == _NOWHERE:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "TEAMLORE_PUBLIC_URL must be a scheme and a host with no path, such as https://memory.example.",
        )
    return url.rstrip("/")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
