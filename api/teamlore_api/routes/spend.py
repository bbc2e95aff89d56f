"""A workspace's usage reports, and the provider keys that confirm them. No route gives a key back."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from teamlore.contract.administration import Done
from teamlore.contract.rewards import NewProviderKey, SpendStatus
from teamlore.contract.spend import STATUSES, ProviderKey, SpendReports
from teamlore_api.guard import Managing
from teamlore_api.routes.shapes import Cursor, SmallBody, parsed, reply, shaped

router = APIRouter(prefix="/api/workspaces/{workspace}/rewards", tags=["rewards"])

Provider = Annotated[str, Path(description="openrouter.")]


@router.get("/spend", **shaped(SpendStatus))
def get_spend(access: Managing) -> Response:
    """How many reports are pending, confirmed and rejected, and which provider keys are set."""
    return reply(SpendStatus(reports=access.spend.counts(), provider_keys=access.spend.keys()))


@router.get("/reports", **shaped(SpendReports))
def list_reports(
    access: Managing,
    status: Annotated[str | None, Query(description=f"One of: {', '.join(STATUSES)}.")] = None,
    cursor: Cursor = None,
) -> Response:
    """Usage reports, latest first, with why each has not earned. It takes `?status=` and `?cursor=`."""
    return reply(access.spend.reports(status, cursor=cursor))


@router.post("/provider-keys/{provider}", **shaped(ProviderKey, NewProviderKey))
def set_provider_key(access: Managing, provider: Provider, body: SmallBody) -> Response:
    """Store the key that confirms reports, in place of any earlier one. For administrators."""
    return reply(access.spend.set_key(provider, parsed(NewProviderKey, body).key))


@router.delete("/provider-keys/{provider}", **shaped(Done))
def remove_provider_key(access: Managing, provider: Provider) -> Response:
    """Erase it, if there is one. Pending reports wait for another."""
    access.spend.remove_key(provider)
    return reply(Done())
