"""A browser's session cookie, and the token that shows a request was sent by one of our own pages."""

import hashlib
import hmac

from starlette.requests import Request
from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError
from teamlore.access.sessions import LIFETIME
from teamlore.times import SECOND
from teamlore_api.services import services_of

SESSION_COOKIE = "teamlore_session"
CSRF_FIELD = "csrf"
CSRF_HEADER = "X-CSRF-Token"


def set_cookie(request: Request, response: Response, name: str, value: str | None) -> None:
    """Give the browser a cookie that scripts and other sites' forms cannot use. None takes it away."""
    response.set_cookie(
        name,
        value or "",
        max_age=LIFETIME // SECOND if value else 0,
        httponly=True,
        samesite="lax",
        secure=services_of(request).site.is_https or request.url.scheme == "https",
    )


def csrf_token(cookie: str) -> str:
    """Derived from the cookie, so it needs no storage and works on every replica."""
    return hmac.new(cookie.encode(), b"csrf", hashlib.sha256).hexdigest()


def check_csrf(cookie: str | None, shown: str | None) -> None:
    """Refuse unless the request shows the token that belongs to its cookie."""
    if not (cookie and shown and hmac.compare_digest(csrf_token(cookie).encode(), shown.encode())):
        raise TeamloreError(
            ErrorCode.ACCESS_DENIED,
            "The request lacks this session's CSRF token, so nothing was changed. "
            f"Load the page again, or send csrfToken from /api/auth/me as {CSRF_HEADER}.",
        )
