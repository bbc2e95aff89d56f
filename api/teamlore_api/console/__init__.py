"""The pages that people use."""

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from teamlore import TeamloreError
from teamlore_api import refusals


def install(app: FastAPI) -> None:
    """Add the pages and their assets."""


def error_page(request: Request, error: TeamloreError) -> Response:
    """A refusal, for a browser. It must not use the store, which may be what failed."""
    return refusals.as_json(error)
