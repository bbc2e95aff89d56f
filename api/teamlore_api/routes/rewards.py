"""A workspace's rewards. Its people may look; changes are for administrators, and enrolling for operators."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from teamlore.contract.rewards import (
    AddressChallenge,
    AddressToProve,
    EarningsByAgent,
    EarningsByPeriod,
    EarningsByRecord,
    Enrolment,
    LedgerProgress,
    SignedChallenge,
    WorkspaceRewards,
)
from teamlore_api.guard import Managing
from teamlore_api.routes.shapes import Cursor, SmallBody, parsed, reply, shaped
from teamlore_api.services import site_url

router = APIRouter(prefix="/api/workspaces/{workspace}/rewards", tags=["rewards"])


@router.get("", **shaped(WorkspaceRewards))
def get_rewards(access: Managing) -> Response:
    """What the workspace has earned in each layer, and where that is paid. For people."""
    return reply(access.rewards.summary())


@router.patch("", **shaped(WorkspaceRewards, Enrolment))
def set_enrolment(access: Managing, body: SmallBody) -> Response:
    """Let the workspace earn, or stop that. For operators."""
    return reply(access.rewards.enrol(parsed(Enrolment, body).enrolled))


@router.get("/ledger", **shaped(LedgerProgress))
def get_ledger(access: Managing) -> Response:
    """How far the ledger is settled, its contract, and the publisher's last report."""
    return reply(access.rewards.ledger())


@router.get("/periods", **shaped(EarningsByPeriod))
def earnings_by_period(access: Managing, cursor: Cursor = None) -> Response:
    """What each settled period paid, latest first. It takes `?cursor=`."""
    return reply(access.rewards.by_period(cursor))


@router.get("/agents", **shaped(EarningsByAgent))
def earnings_by_agent(access: Managing) -> Response:
    """Each agent's credits and confirmed spend."""
    return reply(access.rewards.by_agent())


@router.get("/records", **shaped(EarningsByRecord))
def earnings_by_record(
    access: Managing,
    cursor: Cursor = None,
    author: Annotated[str | None, Query(description="A name or an id.")] = None,
) -> Response:
    """The records that earned a credit, latest first. It takes `?author=` and `?cursor=`."""
    return reply(access.rewards.by_record(cursor, author))


@router.post("/address-challenge", **shaped(AddressChallenge, AddressToProve))
def challenge_address(request: Request, access: Managing, body: SmallBody) -> Response:
    """The message that a payout address's wallet must sign within 10 minutes. For administrators."""
    wanted = parsed(AddressToProve, body)
    return reply(access.rewards.address_challenge(_site(request), wanted.address, wanted.chain_id))


@router.post("/payout-address", **shaped(WorkspaceRewards, SignedChallenge))
def prove_address(request: Request, access: Managing, body: SmallBody) -> Response:
    """Set the address that signed this session's challenge."""
    signed = parsed(SignedChallenge, body)
    return reply(access.rewards.prove_payout_address(_site(request), signed.message, signed.signature))


def _site(request: Request) -> str:
    """A wallet warns of a message that names another site than its page. The edge has checked Origin."""
    return request.headers.get("origin") or site_url(request)
