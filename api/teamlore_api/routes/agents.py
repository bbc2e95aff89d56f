"""A workspace's agents and their keys. Viewers may list them; the rest is for administrators."""

from typing import Annotated

from fastapi import APIRouter, Path
from starlette.responses import Response

from teamlore import Agent
from teamlore.contract.administration import AgentChange, AgentList, NewAgent
from teamlore_api.guard import Managing
from teamlore_api.routes.shapes import SmallBody, parsed, reply, shaped

router = APIRouter(prefix="/api/workspaces/{workspace}/agents", tags=["agents"])

Name = Annotated[str, Path(description="Its name or id.")]


@router.get("", **shaped(AgentList))
def list_agents(access: Managing) -> Response:
    """Every agent, without keys. For people."""
    return reply(AgentList(agents=access.management.agents()))


@router.post("", **shaped(Agent, NewAgent))
def create_agent(access: Managing, body: SmallBody) -> Response:
    """Make an agent. The reply has its key, which is never shown again."""
    new = parsed(NewAgent, body)
    return reply(access.management.create_agent(new.name, new.role, new.grants))


@router.patch("/{agent}", **shaped(Agent, AgentChange))
def set_agent(access: Managing, agent: Name, body: SmallBody) -> Response:
    """Change its role or grants, from its next call on."""
    change = parsed(AgentChange, body)
    return reply(access.management.set_agent(agent, change.role, change.grants))


@router.post("/{agent}/rotate", **shaped(Agent))
def rotate_key(access: Managing, agent: Name) -> Response:
    """Replace its key. The reply has the new one."""
    return reply(access.management.rotate_key(agent))


@router.post("/{agent}/revoke", **shaped(Agent))
def revoke_agent(access: Managing, agent: Name) -> Response:
    """End its access for good. Its records stay."""
    return reply(access.management.revoke_agent(agent))
