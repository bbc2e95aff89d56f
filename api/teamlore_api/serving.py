"""Running the application on a port until a signal ends it."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from starlette.types import ASGIApp

from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.settings import Settings
from teamlore.snapshots.background import Keeper
from teamlore_api.app import create_app
from teamlore_api.listening import bound, server_of
from teamlore_api.metrics import Metrics
from teamlore_api.rates import Rates
from teamlore_api.services import Services
from teamlore_api.site import Site

_PATIENCE = 12.0
"""A write gives up before its client does, so that retries do not pile up and a stop can wait for it."""
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    """`url` is the bound address. `setup_link` is set while nobody has an account."""

    url: str
    public_url: str | None
    setup_link: str | None


def serve(
    settings: Settings,
    host: str,
    port: int,
    on_listening: Callable[[Listening], None],
    application: Callable[[Services], ASGIApp] = create_app,
) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in flight. Port 0 takes a free one."""
    site, rates = Site(settings, host), Rates(settings)
    with (
        bound(host, port, advice="Change --host or --port.") as listener,
        closing(Installation(settings, background=True, patience=_PATIENCE)) as installation,
        closing(Keeper(installation)),
    ):
        services = Services(installation, Accounts(installation), site, rates, Metrics())
        server = server_of(application(services), forwarded_allow_ips=site.proxies)
        url = _url(_EVERY_ADDRESS.get(host, host), listener.getsockname()[1])
        on_listening(Listening(url, site.public_url, services.accounts.setup_link(site.public_url or url)))
        _log.info("Listening", extra={"fields": {"url": url, "store": installation.where}})
        server.run([listener])
    _log.info("Stopped")


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
