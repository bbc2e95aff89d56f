"""Workspaces."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from teamlore import Workspace
from teamlore.contract.administration import WorkspaceList, WorkspaceName
from teamlore_api.guard import Access, InWorkspace, Managing, SignedInPerson, Visitor
from teamlore_api.routes.shapes import SmallBody, parsed, reply, shaped
from teamlore_api.services import services_of

router = APIRouter(prefix="/api/workspaces", tags=["workspaces"])


@router.get("", **shaped(WorkspaceList))
def list_workspaces(request: Request, visitor: Visitor) -> Response:
    """The caller's workspaces. An agent has one."""
    if isinstance(visitor, Access):
        return reply(WorkspaceList(workspaces=[visitor.management.workspace()]))
    return reply(WorkspaceList(workspaces=services_of(request).accounts.workspaces(visitor.token)))


@router.post("", **shaped(Workspace, WorkspaceName))
def create_workspace(request: Request, browser: SignedInPerson, body: SmallBody) -> Response:
    """Make an empty workspace. For operators."""
    name = parsed(WorkspaceName, body).name
    return reply(services_of(request).accounts.create_workspace(browser.token, name))


@router.get("/{workspace}", **shaped(Workspace))
def get_workspace(access: InWorkspace) -> Response:
    """One of the caller's workspaces."""
    return reply(access.management.workspace())


@router.patch("/{workspace}", **shaped(Workspace, WorkspaceName))
def rename_workspace(access: Managing, body: SmallBody) -> Response:
    """Give it another name. Keys keep working. For administrators."""
    return reply(access.management.rename_workspace(parsed(WorkspaceName, body).name))


@router.delete("/{workspace}", **shaped(Workspace))
def delete_workspace(access: Managing) -> Response:
    """Erase it with its records, agents and log. It cannot be undone. For administrators."""
    return reply(access.management.delete_workspace())
