"""A person's own password, sessions and theme."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from teamlore.contract.administration import PasswordChange, SignOut
from teamlore_api.console.frame import Anywhere, Form, attempt, fields
from teamlore_api.console.rendering import THEME_COOKIE, THEMES, redirect
from teamlore_api.cookies import SESSION_COOKIE, set_cookie
from teamlore_api.guard import SignedInPerson, count_attempt
from teamlore_api.services import services_of

router = APIRouter()


@router.get("/account")
def account_page(frame: Anywhere) -> Response:
    return frame.page("account.html")


@router.post("/account/password")
def change_password(request: Request, frame: Anywhere, form: Form) -> Response:
    with attempt() as refused:
        given = PasswordChange.parse(fields(form, "currentPassword", "newPassword"))
        count_attempt(request, frame.browser.person.email)
        accounts = services_of(request).accounts
        accounts.change_password(frame.browser.token, given.current_password, given.new_password)
        return redirect("/account?done=password")
    return frame.page("account.html", refused.error, address="/account")


@router.post("/account/theme")
def choose_theme(request: Request, browser: SignedInPerson, form: Form) -> Response:
    response, theme = redirect(form.get("next")), form.get("theme")
    set_cookie(request, response, THEME_COOKIE, theme if theme in THEMES else None)
    return response


@router.post("/sign-out")
def sign_out(request: Request, browser: SignedInPerson, form: Form) -> Response:
    everywhere = SignOut.parse(fields(form, "everywhere")).everywhere
    services_of(request).accounts.sign_out(browser.token, everywhere=everywhere)
    response = redirect("/sign-in")
    set_cookie(request, response, SESSION_COOKIE, None)
    return response
