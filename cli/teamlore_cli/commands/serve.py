"""`teamlore serve`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore.settings import DEFAULT_HOST, DEFAULT_PORT
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json

if TYPE_CHECKING:
    from teamlore_api.serving import Listening


def serve(
    common: Common,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", min=0, max=65535, help="0 takes a free one.")
    ] = DEFAULT_PORT,
) -> None:
    """Serve the console, the HTTP API and MCP for a team, until it is stopped.

    Example: teamlore serve --port 4000
    """
    from teamlore_api import serving
    from teamlore_api.logs import log_as_json

    if not host.strip():
        raise typer.BadParameter("--host is empty")

    def announce(listening: "Listening") -> None:
        site = listening.public_url or listening.url
        if common.as_json:
            said = {
                "url": listening.url,
                "publicUrl": listening.public_url,
                "setupLink": listening.setup_link,
            }
            show_json({name: value for name, value in said.items() if value})
        else:
            show(f"Teamlore is listening on {listening.url}", f"  Console  {site}/", f"  MCP      {site}/mcp")
            if listening.setup_link:
                show("", "Create the first administrator with this link. It works once, for a day:", "")
                show(f"  {listening.setup_link}", "")
        sys.stdout.flush()

    settings = common.settings()
    log_as_json(debug=common.debug)
    serving.serve(settings, host, port, announce)
