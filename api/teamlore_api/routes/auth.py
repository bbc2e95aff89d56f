"""People's sessions."""

from fastapi import APIRouter, Depends
from starlette.requests import Request
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.administration import Acceptance, Done, PasswordChange, Session, SignIn, SignOut
from teamlore_api.cookies import SESSION_COOKIE, csrf_token, set_cookie
from teamlore_api.guard import SignedInPerson, count_attempt
from teamlore_api.routes.shapes import SmallBody, parsed, reply, shaped
from teamlore_api.services import services_of

router = APIRouter(prefix="/api/auth", tags=["auth"])


async def _not_a_form(request: Request) -> None:
    """With no session there is no CSRF token. But another site's page cannot send this type unasked."""
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise TeamloreError(ErrorCode.VALIDATION, "Send it with Content-Type: application/json.")


@router.post("/sign-in", dependencies=[Depends(_not_a_form)], **shaped(Session, SignIn))
def sign_in(request: Request, body: SmallBody) -> Response:
    """Start a session. The reply sets its cookie."""
    given = parsed(SignIn, body)
    count_attempt(request, given.email)
    return _started(request, services_of(request).accounts.sign_in(given.email, given.password))


@router.post("/accept", dependencies=[Depends(_not_a_form)], **shaped(Session, Acceptance))
def accept_link(request: Request, body: SmallBody) -> Response:
    """Follow a one-time link, and start a session."""
    given, accounts = parsed(Acceptance, body), services_of(request).accounts
    count_attempt(request, accounts.whose_link(given.token))
    return _started(request, accounts.accept(given.token, given.password, given.email))


@router.get("/me", **shaped(Session))
def who_am_i(browser: SignedInPerson) -> Response:
    """The person whose session this is."""
    return reply(Session(person=browser.person, csrf_token=browser.csrf_token))


@router.post("/password", **shaped(Done, PasswordChange))
def change_password(request: Request, browser: SignedInPerson, body: SmallBody) -> Response:
    """Replace your password, and end your other sessions."""
    given = parsed(PasswordChange, body)
    count_attempt(request, browser.person.email)
    services_of(request).accounts.change_password(browser.token, given.current_password, given.new_password)
    return reply(Done())


@router.post("/sign-out", **shaped(Done, SignOut))
def sign_out(request: Request, browser: SignedInPerson, body: SmallBody) -> Response:
    """End this session, or all of yours."""
    services_of(request).accounts.sign_out(browser.token, everywhere=parsed(SignOut, body).everywhere)
    response = reply(Done())
    set_cookie(request, response, SESSION_COOKIE, None)
    return response


def _started(request: Request, token: str) -> Response:
    person = services_of(request).accounts.person(token)
    response = reply(Session(person=person, csrf_token=csrf_token(token)))
    set_cookie(request, response, SESSION_COOKIE, token)
    return response
