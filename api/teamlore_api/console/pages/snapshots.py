"""How a workspace's snapshots stand. No page holds a passphrase or asks for one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError
from teamlore.access.callers import SignedIn
from teamlore.threads import in_background
from teamlore_api.console.frame import WORKSPACE, Administering, Place
from teamlore_api.console.rendering import link
from teamlore_api.services import services_of

if TYPE_CHECKING:
    from teamlore import Snapshots

T = TypeVar("T")

router = APIRouter(prefix=WORKSPACE + "/snapshots")

_FOR_TURBO, _FOR_WORK = 1.5, 5.0
"""Seconds that a request waits."""
_LOCKED = (
    "This server lacks the right passphrase, and the console never takes one. "
    "Set TEAMLORE_PASSPHRASE for the server and restart it, or run the command on its machine."
)

_guard = threading.Lock()
_running: dict[tuple[str, str], Future[Any]] = {}


@router.get("")
def snapshots_page(place: Administering) -> Response:
    return _page(place)


@router.post("/push")
def push_snapshots(place: Administering) -> Response:
    return _run(place, "pushed", _snapshots(place).push)


@router.post("/pull")
def pull_snapshots(place: Administering) -> Response:
    return _run(place, "pulled", _snapshots(place).pull)


def _snapshots(place: Place) -> "Snapshots":
    from teamlore import Snapshots

    identity = SignedIn(place.browser.token, place.access.caller.workspace_id)
    return Snapshots(services_of(place.request).installation, identity)


def _run(place: Place, done: str, work: Callable[[], object]) -> Response:
    try:
        _begun(place, done, work).result(_FOR_WORK)
    except TimeoutError:
        return place.go("snapshots", done="begun")
    except TeamloreError as error:
        reason = error.details.get("reason")
        if reason == "notSetUp":
            return place.go("snapshots")
        if reason in ("passphraseNeeded", "wrongPassphrase"):
            return _page(place, TeamloreError(ErrorCode.UNAVAILABLE, _LOCKED))
        return _page(place, services_of(place.request).told(error))
    return place.go("snapshots", done=done)


def _page(place: Place, error: TeamloreError | None = None) -> Response:
    from teamlore.snapshots.backends.destinations import ARWEAVE

    snapshots = _snapshots(place)
    status = snapshots.status(offline=True)
    if permanent := status.destination == ARWEAVE:
        with suppress(TimeoutError, TeamloreError):
            status.allowance = _begun(place, "asked", snapshots.status).result(_FOR_TURBO).allowance
            # Asking also marks shards final.
            status = snapshots.status(offline=True).model_copy(update={"allowance": status.allowance})
    address = link(place.base, "snapshots")
    return place.page("snapshots.html", error, status=status, permanent=permanent, address=address)


def _begun(place: Place, kind: str, work: Callable[[], T]) -> Future[T]:
    """Work that may outlast the request. A workspace has one of a kind at a time, however many ask."""
    key = (place.access.caller.workspace_id, kind)
    with _guard:
        for finished in [other for other, outcome in _running.items() if outcome.done()]:
            del _running[finished]
        if key not in _running:
            _running[key] = in_background(work)
        return _running[key]
