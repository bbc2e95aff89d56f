"""What all of a server's requests share."""

import logging
from dataclasses import dataclass
from functools import cached_property

from starlette.requests import Request

from teamlore import ErrorCode, TeamloreError
from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.treasury import Treasury
from teamlore_api.metrics import Metrics
from teamlore_api.rates import Rates
from teamlore_api.site import Site

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Services:
    """None of it is state that another replica would need."""

    installation: Installation
    accounts: Accounts
    site: Site
    rates: Rates
    metrics: Metrics

    @cached_property
    def treasury(self) -> Treasury:
        """One for the process, because it keeps the claimable root's tree."""
        return Treasury(self.installation)

    def told(self, error: TeamloreError) -> TeamloreError:
        """An error as a caller hears it. Where the store is, and what ails it, is for the operator's log."""
        if self.installation.where not in error.message or error.code != ErrorCode.UNAVAILABLE:
            return error
        _log.error("%s", error)
        return TeamloreError(
            error.code, "The server's store is unavailable or busy; its log says why. Try again shortly."
        )


def services_of(request: Request) -> Services:
    """The services of the server that took the request."""
    services: Services = request.app.state.services
    return services


def site_url(request: Request) -> str:
    """The server's address, for links and instructions. The request's Host has been checked."""
    return services_of(request).site.public_url or f"{request.url.scheme}://{request.url.netloc}"
