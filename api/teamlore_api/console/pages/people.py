"""A workspace's people, for its administrators."""

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import TeamloreError
from teamlore.contract.administration import NewInvitation, RoleChange
from teamlore.contract.views import Invitation
from teamlore.folding import fold_name
from teamlore_api.console.frame import WORKSPACE, Administering, Form, Place, attempt, fields
from teamlore_api.console.rendering import link, redirect
from teamlore_api.services import site_url

router = APIRouter(prefix=WORKSPACE + "/people")


@router.get("")
def people_page(place: Administering) -> Response:
    return _page(place)


@router.post("")
def invite_person(place: Administering, form: Form) -> Response:
    with attempt() as refused:
        new = NewInvitation.parse(fields(form, "email", "role"))
        return _page(place, made=place.access.management.invite(new.email, new.role, site_url(place.request)))
    return _page(place, refused.error)


@router.post("/{email}")
def set_person(place: Administering, email: str, form: Form) -> Response:
    with attempt() as refused:
        place.access.management.set_person(email, RoleChange.parse(fields(form, "role")).role)
        return place.go(done="saved") if _is_oneself(place, email) else place.go("people", done="saved")
    return _page(place, refused.error)


@router.post("/{email}/remove")
def remove_person(place: Administering, email: str) -> Response:
    with attempt() as refused:
        place.access.management.remove_person(email)
        return redirect("/workspaces") if _is_oneself(place, email) else place.go("people", done="removed")
    return _page(place, refused.error)


@router.post("/{email}/withdraw")
def withdraw_invitation(place: Administering, email: str) -> Response:
    with attempt() as refused:
        place.access.management.withdraw_invitation(email)
        return place.go("people", done="withdrawn")
    return _page(place, refused.error)


def _is_oneself(place: Place, email: str) -> bool:
    """If so, this page may now be closed to them."""
    return fold_name(email) == fold_name(place.browser.person.email)


def _page(place: Place, error: TeamloreError | None = None, made: Invitation | None = None) -> Response:
    people, invitations = place.access.management.people()
    address = link(place.base, "people")
    return place.page(
        "people.html", error, people=people, invitations=invitations, made=made, address=address
    )
