"""A workspace's people, for its administrators."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from teamlore.contract.administration import Done, NewInvitation, PeopleList, RoleChange
from teamlore.contract.views import Invitation, Member
from teamlore_api.guard import Managing
from teamlore_api.routes.shapes import SmallBody, parsed, reply, shaped
from teamlore_api.services import site_url

router = APIRouter(prefix="/api/workspaces/{workspace}/people", tags=["people"])


@router.get("", **shaped(PeopleList))
def list_people(access: Managing) -> Response:
    """Who is in the workspace, and who is invited."""
    people, invitations = access.management.people()
    return reply(PeopleList(people=people, invitations=invitations))


@router.post("", **shaped(Invitation, NewInvitation))
def invite_person(request: Request, access: Managing, body: SmallBody) -> Response:
    """Make a one-time link that lets a person join. Teamlore sends no mail, so pass it on yourself."""
    new = parsed(NewInvitation, body)
    return reply(access.management.invite(new.email, new.role, site_url(request)))


@router.patch("/{email}", **shaped(Member, RoleChange))
def set_person(access: Managing, email: str, body: SmallBody) -> Response:
    """Change a person's role, from their next request on."""
    return reply(access.management.set_person(email, parsed(RoleChange, body).role))


@router.delete("/{email}", **shaped(Done))
def remove_person(access: Managing, email: str) -> Response:
    """Take a person out of the workspace. What they wrote and decided stays."""
    access.management.remove_person(email)
    return reply(Done())


@router.delete("/{email}/invitation", **shaped(Done))
def withdraw_invitation(access: Managing, email: str) -> Response:
    """Void a link that has not been used."""
    access.management.withdraw_invitation(email)
    return reply(Done())
