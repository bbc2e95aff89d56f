"""Choosing, making, renaming and deleting workspaces."""

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.administration import WorkspaceName
from teamlore.folding import fold_name
from teamlore_api.console.frame import WORKSPACE, Administering, Anywhere, Form, Place, attempt, fields
from teamlore_api.console.rendering import link, redirect
from teamlore_api.services import services_of

router = APIRouter()


@router.get("/")
def first_page(frame: Anywhere) -> Response:
    if frame.workspace is None:
        return redirect("/workspaces")
    return frame.go("inbox") if frame.insights.waiting() else frame.go()


@router.get("/workspaces")
def workspaces_page(frame: Anywhere) -> Response:
    return frame.page("workspaces.html")


@router.post("/workspaces")
def create_workspace(frame: Anywhere, form: Form) -> Response:
    with attempt() as refused:
        name = WorkspaceName.parse(fields(form, "name")).name
        made = services_of(frame.request).accounts.create_workspace(frame.browser.token, name)
        return redirect(link("/w", made.workspace_id))
    return frame.page("workspaces.html", refused.error)


@router.get(WORKSPACE + "/settings")
def settings_page(place: Administering) -> Response:
    return _settings(place)


@router.post(WORKSPACE + "/rename")
def rename_workspace(place: Administering, form: Form) -> Response:
    with attempt() as refused:
        place.access.management.rename_workspace(WorkspaceName.parse(fields(form, "name")).name)
        return place.go("settings", done="renamed")
    return _settings(place, refused.error)


@router.post(WORKSPACE + "/delete")
def delete_workspace(place: Administering, form: Form) -> Response:
    name = place.access.caller.workspace_name
    if fold_name(form.get("confirmation", "")) != fold_name(name):
        error = TeamloreError(ErrorCode.VALIDATION, f"Nothing was deleted. Type {name} to confirm.")
        return _settings(place, error)
    place.access.management.delete_workspace()
    return redirect("/workspaces?done=deleted")


def _settings(place: Place, error: TeamloreError | None = None) -> Response:
    rewards = place.access.rewards.summary()
    return place.page("settings.html", error, rewards=rewards, address=link(place.base, "settings"))
