"""Usage reports and the provider key. No page holds a key, not even a form that is shown again."""

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import TeamloreError
from teamlore_api.console.frame import WORKSPACE, Administering, Form, Here, Place, attempt
from teamlore_api.console.rendering import link

router = APIRouter(prefix=WORKSPACE + "/rewards")


@router.get("/spend")
def spend_page(place: Here, status: str = "", cursor: str = "") -> Response:
    return _page(place, status, cursor)


@router.post("/provider-keys/{provider}")
def set_provider_key(place: Administering, provider: str, form: Form) -> Response:
    with attempt() as refused:
        place.access.spend.set_key(provider, form.get("key", ""))
        return place.go("rewards", "spend", done="keyed")
    return _page(place, error=refused.error)


@router.post("/provider-keys/{provider}/remove")
def remove_provider_key(place: Administering, provider: str) -> Response:
    place.access.spend.remove_key(provider)
    return place.go("rewards", "spend", done="unkeyed")


def _page(place: Place, status: str = "", cursor: str = "", error: TeamloreError | None = None) -> Response:
    spend = place.access.spend
    return place.page(
        "rewards_spend.html",
        error,
        found=spend.reports(status, cursor=cursor),
        counts=spend.counts(),
        keys=spend.keys(),
        status=status,
        cursor=cursor,
        address=link(place.base, "rewards", "spend", status=status, cursor=cursor),
    )
