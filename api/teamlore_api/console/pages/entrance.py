"""Signing in, and following a one-time link.

These forms come before a session, so their CSRF token belongs to a random cookie of their own.
"""

import secrets
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError
from teamlore.access.invitations import WELCOME_PATH
from teamlore.contract.administration import Acceptance, SignIn
from teamlore_api import cookies
from teamlore_api.console.frame import Form, attempt, fields
from teamlore_api.console.rendering import link, redirect, render
from teamlore_api.guard import count_attempt
from teamlore_api.services import services_of

router = APIRouter()

_FORM_COOKIE = "teamlore_form"


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = "") -> Response:
    if services_of(request).accounts.needs_setup():
        return render(request, "setup.html")
    return _form_page(request, "sign_in.html", None, {"next": next})


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    with attempt(ErrorCode.UNAUTHENTICATED, ErrorCode.ACCESS_DENIED) as refused:
        _check_csrf(request, form)
        given = SignIn.parse(fields(form, "email", "password"))
        count_attempt(request, given.email)
        token = services_of(request).accounts.sign_in(given.email, given.password)
        return _entered(request, token, form.get("next"))
    return _form_page(request, "sign_in.html", refused.error, form)


@router.get(WELCOME_PATH + "{token}")
def welcome_page(request: Request, token: str) -> Response:
    invitation = services_of(request).accounts.invitation(token)
    return _form_page(request, "welcome.html", None, {}, invitation=invitation)


@router.post(WELCOME_PATH + "{token}")
def welcome(request: Request, token: str, form: Form) -> Response:
    accounts = services_of(request).accounts
    with attempt(ErrorCode.UNAUTHENTICATED, ErrorCode.ACCESS_DENIED) as refused:
        _check_csrf(request, form)
        given = Acceptance.parse({"token": token, **fields(form, "email", "password")})
        count_attempt(request, accounts.whose_link(given.token))
        joined = accounts.invitation(given.token).workspace_name
        session = accounts.accept(given.token, given.password, given.email)
        return _entered(request, session, joined and link("/w", joined))
    return _form_page(request, "welcome.html", refused.error, form, invitation=accounts.invitation(token))


def _check_csrf(request: Request, form: dict[str, str]) -> None:
    try:
        cookies.check_csrf(request.cookies.get(_FORM_COOKIE), form.get(cookies.CSRF_FIELD))
    except TeamloreError as error:
        cause = "This form had expired, or your browser refuses this site's cookies. Try again."
        raise TeamloreError(error.code, cause) from None


def _form_page(
    request: Request, template: str, error: TeamloreError | None, form: dict[str, str], **values: Any
) -> Response:
    known = request.cookies.get(_FORM_COOKIE)
    cookie = known or secrets.token_urlsafe()
    response = render(request, template, error, form=form, csrf=cookies.csrf_token(cookie), **values)
    if not known:
        cookies.set_cookie(request, response, _FORM_COOKIE, cookie)
    return response


def _entered(request: Request, token: str, destination: str | None) -> Response:
    response = redirect(destination)
    cookies.set_cookie(request, response, cookies.SESSION_COOKIE, token)
    return response
