"""The overview, the timeline and the topics."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.responses import Response

from teamlore.insights.topics import Order
from teamlore_api.console.charts import plot
from teamlore_api.console.frame import WORKSPACE, Here
from teamlore_api.routes.shapes import PageNumber

router = APIRouter(prefix=WORKSPACE)


@router.get("")
def overview_page(place: Here, days: Annotated[int, Query(ge=2, le=366)] = 30) -> Response:
    activity = place.insights.activity(days)
    return place.page(
        "overview.html",
        activity=activity,
        growth=plot([day.records for day in activity.days]),
        recalls=plot([day.recalls for day in activity.days]),
    )


@router.get("/timeline")
def timeline_page(
    place: Here,
    page: PageNumber = 1,
    until: Annotated[int | None, Query(ge=0, lt=2**62)] = None,
    about: Literal["record", "conflict", "member"] | None = None,
) -> Response:
    timeline = place.insights.timeline(page, until if page > 1 else None, about)
    return place.page("timeline.html", timeline=timeline, about=about)


@router.get("/topics")
def topics_page(place: Here, page: PageNumber = 1, order: Order = "records") -> Response:
    return place.page("topics.html", topics=place.insights.topics(page, order), order=order)
