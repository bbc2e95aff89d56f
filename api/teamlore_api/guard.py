"""The one guard: who sent a request, by key or by cookie, and which workspace they are in.

It runs before the body is read. What a role may do is for the core to say, which looks at the caller
again inside each operation's own transaction.
"""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Path, Security
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from teamlore import ErrorCode, Memory, Person, TeamloreError
from teamlore.access.callers import Caller, Identity, Key, SignedIn, no_such_workspace, pinned
from teamlore.contract.administration import OWN_WORKSPACE
from teamlore.folding import fold_name
from teamlore.management import Management
from teamlore.rewards import Rewards
from teamlore.sdk import memory_over
from teamlore.spend import Spend
from teamlore_api import cookies
from teamlore_api.bodies import read_form
from teamlore_api.metered import MeteredStore
from teamlore_api.services import Services, services_of

BEARER = HTTPBearer(scheme_name="key", description="An agent's key.", auto_error=False)
_COOKIE = APIKeyCookie(
    name=cookies.SESSION_COOKIE,
    scheme_name="session",
    description=f"A person's cookie. Unless the request is a GET, it also needs {cookies.CSRF_HEADER}.",
    auto_error=False,
)
_READS = ("GET", "HEAD")


@dataclass(frozen=True)
class Browser:
    """A person who is signed in."""

    token: str = field(repr=False)
    person: Person

    @property
    def csrf_token(self) -> str:
        return cookies.csrf_token(self.token)


@dataclass(frozen=True)
class Access:
    """A caller in a workspace. An agent has no `browser`."""

    services: Services
    identity: Identity
    caller: Caller
    browser: Browser | None = None

    @property
    def store(self) -> MeteredStore:
        return MeteredStore(self.services, self.identity, self.caller)

    @property
    def memory(self) -> Memory:
        return memory_over(self.store)

    @property
    def management(self) -> Management:
        return Management(self.services.installation, self.identity)

    @property
    def rewards(self) -> Rewards:
        return Rewards(self.services.installation, self.identity)

    @property
    def spend(self) -> Spend:
        return Spend(self.services.installation, self.identity)


async def visitor(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Security(BEARER)],
    token: Annotated[str | None, Security(_COOKIE)],
) -> Access | Browser:
    """An agent in its own workspace, or a person. Beside an Authorization header, a cookie is ignored."""
    if bearer is not None:
        return await _access(request, Key(bearer.credentials))
    if not token or "authorization" in request.headers:
        raise TeamloreError(
            ErrorCode.UNAUTHENTICATED,
            "Send an agent's key as Authorization: Bearer teamlore_sk_..., or sign in.",
        )
    person = await run_in_threadpool(services_of(request).accounts.person, token)
    if request.method not in _READS:
        shown = request.headers.get(cookies.CSRF_HEADER)
        if shown is None and request.headers.get("content-type", "").startswith("application/x-www-form"):
            shown = (await read_form(request)).get(cookies.CSRF_FIELD)
        cookies.check_csrf(token, shown)
    return Browser(token, person)


Visitor = Annotated[Access | Browser, Depends(visitor)]


async def _a_person(visitor: Visitor) -> Browser:
    if not isinstance(visitor, Browser):
        raise TeamloreError(
            ErrorCode.ACCESS_DENIED, "This is for people, not agents. Sign in to the console."
        )
    return visitor


SignedInPerson = Annotated[Browser, Depends(_a_person)]


async def _in_workspace(
    request: Request,
    visitor: Visitor,
    workspace: Annotated[str, Path(description=f"Its id or name, or {OWN_WORKSPACE} for the key's own.")],
) -> Access:
    if isinstance(visitor, Access):
        if workspace != OWN_WORKSPACE and not visitor.caller.is_in(workspace):
            raise no_such_workspace()
        return visitor
    return await _access(request, SignedIn(visitor.token, workspace), visitor)


InWorkspace = Annotated[Access, Depends(_in_workspace)]


def _managing(request: Request, access: InWorkspace) -> Access:
    if request.method not in _READS:
        access.store.spend("writes")
    return access


Managing = Annotated[Access, Depends(_managing)]
"""`InWorkspace`, for routes that change agents, people or the workspace: each change counts as a write."""


def count_attempt(request: Request, account: str) -> None:
    """Call it before a password is checked. `account` is an email address, or a link's token."""
    rates = services_of(request).rates
    rates.spend("address", _address(request))
    rates.spend("sign_in", fold_name(account))


def count_public(request: Request) -> None:
    """For routes that ask for no key, and do work."""
    services_of(request).rates.spend("public", _address(request))


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def _access(request: Request, identity: Identity, browser: Browser | None = None) -> Access:
    services = services_of(request)
    caller = request.state.caller = await run_in_threadpool(services.installation.caller, identity)
    return Access(services, pinned(identity, caller), caller, browser)
