"""Agents and their keys. A key is in the one answer to the form that made it, and in no address."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import Agent, TeamloreError
from teamlore.contract.administration import AgentChange, NewAgent
from teamlore_api.console.connecting import recipes
from teamlore_api.console.frame import WORKSPACE, Administering, Form, Here, Place, attempt, fields
from teamlore_api.console.rendering import link
from teamlore_api.services import site_url

router = APIRouter(prefix=WORKSPACE + "/agents")

_DAYS = 30


@router.get("")
def agents_page(place: Here) -> Response:
    return _list(place)


@router.post("")
def create_agent(place: Administering, form: Form) -> Response:
    with attempt() as refused:
        new = NewAgent.parse(fields(form, "name", "role", "grants"))
        return _page(place, place.access.management.create_agent(new.name, new.role, new.grants))
    return _list(place, refused.error)


@router.get("/{agent}")
def agent_page(place: Here, agent: str) -> Response:
    return _page(place, place.access.management.agent(agent))


@router.post("/{agent}")
def set_agent(place: Administering, agent: str, form: Form) -> Response:
    # A box that is not ticked is not sent.
    given: dict[str, Any] = {"role": form.get("role"), "grants": form.get("grants") or []}
    change = AgentChange.parse(given)
    changed = place.access.management.set_agent(agent, change.role, change.grants)
    return place.go("agents", changed.name, done="saved")


@router.post("/{agent}/rotate")
def rotate_key(place: Administering, agent: str) -> Response:
    return _page(place, place.access.management.rotate_key(agent))


@router.post("/{agent}/revoke")
def revoke_agent(place: Administering, agent: str) -> Response:
    place.access.management.revoke_agent(agent)
    return place.go("agents", done="revoked")


def _list(place: Place, error: TeamloreError | None = None) -> Response:
    work = {author.id: author for author in place.insights.authors(_DAYS)}
    return place.page("agents.html", error, agents=place.access.management.agents(), work=work, days=_DAYS)


def _page(place: Place, agent: Agent) -> Response:
    return place.page(
        "agent.html",
        agent=agent,
        recipes=recipes(site_url(place.request), agent.key or "YOUR_KEY"),
        address=link(place.base, "agents", agent.name),
    )
