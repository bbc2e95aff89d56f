"""The names by which the server may be reached, and the pages and proxies that it believes."""

from ipaddress import ip_address, ip_network

from teamlore import ErrorCode, TeamloreError
from teamlore.origins import origin_of
from teamlore.settings import Settings


class Site:
    """`listening` is the host that the server is bound to."""

    def __init__(self, settings: Settings, listening: str) -> None:
        self.public_url = settings.site if settings.public_url else None
        self.proxies = [_proxy(entry) for entry in _listed(settings.trusted_proxies or "127.0.0.1,::1")]
        self._public = origin_of(self.public_url or "")
        self._names = {"localhost", listening.lower(), *map(_host, _listed(settings.allowed_hosts or ""))}
        if self._public:
            self._names.add(self._public.host)

    @property
    def is_https(self) -> bool:
        """Whether people reach it over TLS, even though a proxy in front ends that."""
        return self._public is not None and self._public.scheme == "https"

    def check(self, scheme: str, host: str, origin: str | None) -> None:
        """Refuse a request for a name that is not ours, or from another site's page."""
        asked = origin_of(f"{scheme}://{host}")
        # A page can point a name that it owns at this machine. It cannot do that with an address.
        if asked is None or not (asked.host in self._names or _is_address(asked.host)):
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                "The server does not answer to the name in this request's Host header. "
                "Its operator can add it to TEAMLORE_PUBLIC_URL or TEAMLORE_ALLOWED_HOSTS.",
            )
        # A proxy in front may have ended TLS. Where that is known, a page sent in the clear is not ours.
        over_tls = self.is_https and self._public is not None and asked.host == self._public.host
        ours = {None if over_tls else asked, origin_of(f"https://{host}"), self._public} - {None}
        if origin is not None and origin_of(origin) not in ours:
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                "The request came from another site's page. If that Origin is this server's own address, "
                "its operator should set TEAMLORE_PUBLIC_URL to it.",
            )


def _listed(setting: str) -> list[str]:
    return [entry for entry in map(str.strip, setting.split(",")) if entry]


def _host(entry: str) -> str:
    origin = origin_of(f"http://{entry}")
    if origin is None or "*" in entry or " " in entry:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"TEAMLORE_ALLOWED_HOSTS takes whole host names, such as api,lore.internal, and not {entry!r}.",
        )
    return origin.host


def _proxy(entry: str) -> str:
    try:
        return entry if entry == "*" else str(ip_network(entry, strict=False))
    except ValueError:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"TEAMLORE_TRUSTED_PROXIES takes addresses, networks such as 10.0.0.0/8, or *, not {entry!r}.",
        ) from None


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
