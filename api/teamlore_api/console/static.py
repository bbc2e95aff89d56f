"""The style sheets, the scripts and the icon. An address names its content, so browsers may keep it."""

import hashlib
from functools import cache
from importlib.resources import files

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError

router = APIRouter()

_ASSETS = {
    "console.css": ("text/css", ("base.css", "frame.css", "parts.css", "pages.css")),
    "console.js": ("text/javascript", ("console.js",)),
    "wallet.js": ("text/javascript", ("wallet.js",)),
    "icon.svg": ("image/svg+xml", ("icon.svg",)),
}


@router.get("/assets/{name}")
def asset(name: str, v: str = "") -> Response:
    if name not in _ASSETS:
        raise TeamloreError(ErrorCode.NOT_FOUND, "The console has no such file. Load the page again.")
    # During an upgrade an older replica may be asked for a newer file, and its answer must not be kept.
    headers = {"Cache-Control": "public, max-age=31536000, immutable"} if v == _digest(name) else None
    return Response(_content(name), media_type=_ASSETS[name][0], headers=headers)


def asset_url(name: str) -> str:
    """Where a page finds it."""
    return f"/assets/{name}?v={_digest(name)}"


@cache
def _content(name: str) -> bytes:
    folder = files("teamlore_api.console") / "assets"
    return b"\n".join((folder / part).read_bytes() for part in _ASSETS[name][1])


@cache
def _digest(name: str) -> str:
    return hashlib.sha256(_content(name)).hexdigest()[:12]
