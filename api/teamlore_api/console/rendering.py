"""Templates, and how they show text, numbers, times and addresses."""

import re
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from teamlore import TeamloreError
from teamlore.access.passwords import SHORTEST
from teamlore.contract import limits
from teamlore.formats.controls import without_controls
from teamlore.wording import counted
from teamlore_api import refusals
from teamlore_api.console.static import asset_url
from teamlore_api.services import services_of
from teamlore_rewards.amounts import DECIMALS, format_dollars, format_tokens

THEME_COOKIE = "teamlore_theme"
THEMES = ("light", "dark")

# Browsers drop tabs and line breaks from an address, and read a backslash as a slash.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")
_WEB_ADDRESS = re.compile(r"https?://[A-Za-z0-9.-]+(:\d+)?([/?#][!-~]*)?")


def render(request: Request, template: str, error: TeamloreError | None = None, **values: Any) -> Response:
    """A page. With an error, it has that error's status and headers."""
    theme = request.cookies.get(THEME_COOKIE)
    page = _templates().get_template(template)
    html = page.render(
        error=error,
        theme=theme if theme in THEMES else "system",
        now=services_of(request).installation.clock(),
        **values,
    )
    if error is None:
        return HTMLResponse(html)
    request.state.error = error.code
    return HTMLResponse(html, refusals.STATUS[error.code], refusals.headers_for(error))


def redirect(path: str | None) -> Response:
    """On to a path of this server. Anything else leads to its first page."""
    return RedirectResponse(path if path and _LOCAL_PATH.fullmatch(path) else "/", 303)


def address_of(request: Request) -> str:
    """The path and query that were asked for."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"], safe="/@:") + (f"?{query}" if query else "")


def link(base: str, *segments: str, **query: object) -> str:
    """An address. Empty parameters are left out."""
    path = "/".join([base, *(quote(segment, safe="@:") for segment in segments)])
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("teamlore_api.console"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_harmless,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(asset_url=asset_url, link=link, limits=limits, shortest_password=SHORTEST)
    templates.filters.update(
        as_typed=escape, number="{:,}".format, counted=counted, day=_day, moment=_moment, ago=_ago
    )
    templates.filters.update(tokens=_tokens, dollars=format_dollars, spaced=_spaced)
    templates.tests["web_address"] = lambda text: bool(_WEB_ADDRESS.fullmatch(text))
    return templates


def _harmless(value: object) -> object:
    """Every value passes here, so no template can let a control character reorder what stands beside it.

    A form's field must give back exactly what it was given, and opts out with `as_typed`.
    """
    if isinstance(value, str) and not isinstance(value, Markup):
        return without_controls(value.replace("\r\n", "\n"))
    return value


def _tokens(amount: str | int, places: int = DECIMALS) -> str:
    return format_tokens(int(amount), places)


def _spaced(camel_case: str) -> str:
    return re.sub("(?=[A-Z])", " ", camel_case).lower()


def _day(day: date, *, year: bool = True) -> str:
    return f"{day.day} {day:%b}" + (f" {day.year}" if year else "")


def _moment(moment: datetime) -> str:
    return f"{_day(moment)}, {moment:%H:%M} UTC"


@pass_context
def _ago(context: Context, moment: datetime) -> Markup:
    passed: timedelta = context["now"] - moment
    if not timedelta(minutes=-1) < passed < timedelta(days=30):
        words = _day(moment)
    elif passed.days > 0:
        words = f"{counted(passed.days, 'day')} ago"
    elif passed >= timedelta(hours=1):
        words = f"{counted(passed.seconds // 3600, 'hour')} ago"
    else:
        words = f"{passed.seconds // 60} min ago" if passed >= timedelta(minutes=1) else "just now"
    element = Markup('<time datetime="{}" title="{}">{}</time>')
    return element.format(moment.isoformat(timespec="seconds"), _moment(moment), words)
