"""What a workspace has earned, and where it is paid. All that needs a wallet is in `wallet.js`."""

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import ErrorCode
from teamlore.contract.rewards import Enrolment
from teamlore_api.console.frame import WORKSPACE, Administering, Form, Here, attempt, fields
from teamlore_api.services import services_of

router = APIRouter(prefix=WORKSPACE + "/rewards")


@router.get("")
def rewards_page(place: Here, account: str = "") -> Response:
    """`account` is another address to claim for, such as an earlier payout address."""
    rewards = place.access.rewards
    summary, proof = rewards.summary(), None
    with attempt(ErrorCode.NOT_FOUND) as unproven:
        if claimant := account.strip() or summary.payout_address:
            proof = services_of(place.request).treasury.proof(claimant)
    return place.page(
        "rewards.html",
        summary=summary,
        ledger=rewards.ledger(),
        proof=proof,
        unproven=unproven.error,
        for_another=bool(account.strip()),
    )


@router.post("/enrolment")
def set_enrolment(place: Administering, form: Form) -> Response:
    enrolled = Enrolment.parse(fields(form, "enrolled")).enrolled
    place.access.rewards.enrol(enrolled)
    return place.go("rewards", done="enrolled" if enrolled else "unenrolled")


@router.get("/periods")
def periods_page(place: Here, cursor: str = "") -> Response:
    rewards = place.access.rewards
    found = rewards.by_period(cursor)
    holding = any(period.address is None for period in found.periods) and rewards.summary().held != "0"
    return place.page("rewards_periods.html", found=found, cursor=cursor, holding=holding)


@router.get("/agents")
def earning_agents_page(place: Here) -> Response:
    return place.page("rewards_agents.html", found=place.access.rewards.by_agent())


@router.get("/records")
def earning_records_page(place: Here, cursor: str = "", author: str = "") -> Response:
    found = place.access.rewards.by_record(cursor, author)
    return place.page("rewards_records.html", found=found, cursor=cursor, author=author)
