"""`teamlore demo --console`: the real server on a throw-away store, behind a link that signs in."""

import os
import secrets
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import DEFAULT_HOST, Settings
from teamlore_api import serving
from teamlore_api.app import create_app
from teamlore_api.cookies import SESSION_COOKIE, set_cookie
from teamlore_api.services import Services
from teamlore_cli.commands.demo.history import ADMINISTRATOR, write_history
from teamlore_cli.output import console, show, show_json


def open_console(settings: Settings, *, as_json: bool) -> None:
    """Fill the store, and serve it until the process is interrupted."""
    # The store must be removed however the demo ends. Once the server runs, it takes SIGTERM over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    password, secret = secrets.token_urlsafe(), secrets.token_urlsafe()
    settings = replace(settings, secret_key=secrets.token_hex())
    with console(stderr=True).status("Writing four weeks of work"):
        # The server embeds it in the background.
        write_history(replace(settings, embedding_model="none"), password)

    def application(services: Services) -> ASGIApp:
        app = create_app(services)

        @app.get("/demo/{token}", include_in_schema=False)
        def enter(request: Request, token: str) -> Response:
            if not secrets.compare_digest(token.encode(), secret.encode()):
                raise TeamloreError(ErrorCode.NOT_FOUND, "That is another demo's link. Use the one printed.")
            response = RedirectResponse("/", 303)
            set_cookie(request, response, SESSION_COOKIE, services.accounts.sign_in(ADMINISTRATOR, password))
            return response

        return _OwnCookies(app)

    def announce(listening: serving.Listening) -> None:
        link = f"{listening.url}/demo/{secret}"
        if as_json:
            show_json({"url": listening.url, "link": link})
        else:
            show(
                f"The demo's console is open. This link signs you in as {ADMINISTRATOR}:", "", f"  {link}", ""
            )
            show("Your own store is not used. Ctrl-C ends the demo and deletes its data.")
            threading.Thread(target=_browse, args=[link], daemon=True).start()
        sys.stdout.flush()

    serving.serve(settings, DEFAULT_HOST, 0, announce, application)


def _browse(link: str) -> None:
    # With no desktop, Python would start a text browser in this very terminal.
    if sys.platform in ("darwin", "win32") or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        with suppress(webbrowser.Error, OSError):
            webbrowser.open(link)


class _OwnCookies:
    """A browser shares cookies between the ports of a host, where a real server or another demo may run.

    So the demo's cookies are named for its port, and it neither reads nor replaces any others.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        prefix = b"demo%d_" % scope["server"][1]

        def own(cookies: bytes) -> bytes:
            pairs = (pair.strip() for pair in cookies.split(b";"))
            return b"; ".join(pair.removeprefix(prefix) for pair in pairs if pair.startswith(prefix))

        async def send_renamed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    (name, prefix + value if name == b"set-cookie" else value)
                    for name, value in message["headers"]
                ]
            await send(message)

        headers = [(name, own(value) if name == b"cookie" else value) for name, value in scope["headers"]]
        await self._app({**scope, "headers": headers}, receive, send_renamed)
