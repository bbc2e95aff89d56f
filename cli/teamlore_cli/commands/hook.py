"""`teamlore hook`: the briefing that a client asks for. Whatever happens, it prints JSON and exits with 0."""

import json
import logging
import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from teamlore.errors import ErrorCode, TeamloreError, unexpected
from teamlore.formats.controls import without_controls
from teamlore.threads import finishes
from teamlore_cli.clients.hook_settings import connection_of
from teamlore_cli.clients.hooks import SESSION_START, SUBAGENT_START, hooks_of, reply
from teamlore_cli.clients.locations import Client, Machine
from teamlore_cli.options import Common

_INPUT_SECONDS = 1.0
_MEMORY_SECONDS = 6.0
_CLOSING_SECONDS = 0.3
_INPUT_BYTES = 2**20
_TOKENS = 4_000
"""Under 10,000 bytes. Claude Code and Codex put anything longer in a file, and show the model only a part."""

_log = logging.getLogger("teamlore")


def hook(
    common: Common,
    client: Annotated[str, typer.Argument(help="The client that is asking, as named to connect.")],
) -> None:
    """Print a briefing in the form that a client's hook expects. `connect --hooks` makes the client run this.

    Example: teamlore hook claude-code
    """
    event: dict[str, Any] = {}
    replies: list[dict[str, Any]] = []
    opened = ExitStack()

    def answer() -> None:
        try:
            replies.append(_answer(common, client, event, opened))
        except Exception as error:
            _log.debug("The hook failed", exc_info=error)
            _tell((error if isinstance(error, TeamloreError) else unexpected(error)).message)

    finishes(lambda: event.update(_read_event()), _INPUT_SECONDS)
    if not (in_time := finishes(answer, _MEMORY_SECONDS)):
        _tell(f"The memory did not answer within {_MEMORY_SECONDS:g} seconds.")
    with suppress(OSError):
        print(json.dumps(replies[0] if replies else {}), flush=True)
    if in_time:
        finishes(opened.close, _CLOSING_SECONDS)
    # An ordinary exit would wait for whatever is stuck, and fail if the client has stopped listening.
    os._exit(0)


def _answer(common: Common, name: str, event: dict[str, Any], opened: ExitStack) -> dict[str, Any]:
    if name not in list(Client):
        raise TeamloreError(ErrorCode.VALIDATION, f"The client must be one of: {', '.join(Client)}.")
    client, machine = Client(name), Machine.current()
    hooks_of(client, machine)
    moment = str(event.get("hook_event_name") or event.get("hookEventName") or SESSION_START)
    moment = moment[:1].upper() + moment[1:]
    # Cursor also runs Claude Code's hooks, and is another agent.
    is_borrowed = client is Client.CLAUDE_CODE and "cursor_version" in event
    connection = connection_of(client, machine)
    if moment not in (SESSION_START, SUBAGENT_START) or is_borrowed or connection.switched_off:
        return {}
    os.environ.update(connection.environment)
    settings = common.settings()
    # Never the administrator, who sees what is private to others.
    agent = settings.agent or client.value
    if client is Client.CLAUDE_CODE and moment == SUBAGENT_START:
        from teamlore_cli.clients.subagents import reader_for

        machine = replace(machine, working_folder=Path(str(event.get("cwd") or machine.working_folder)))
        if (reader := reader_for(str(event.get("agent_type")), agent, machine)) is None:
            return {}
        agent = reader
    if not (settings.api_url or settings.has_store):
        raise TeamloreError(ErrorCode.NOT_FOUND, f"There is no store at {settings.store_url} yet.")
    briefing = (
        opened.enter_context(common.memory(None if settings.api_key else agent))
        .context(max_tokens=_TOKENS)
        .text
    )
    return reply(client, moment, briefing) if briefing else {}


def _read_event() -> dict[str, Any]:
    """The JSON object on standard input, as soon as it is whole. Anything else is an empty one."""
    received = b""
    with suppress(OSError):
        while not os.isatty(0) and len(received) < _INPUT_BYTES and (more := os.read(0, _INPUT_BYTES)):
            received += more
            with suppress(ValueError, RecursionError):
                event = json.loads(received)
                return event if isinstance(event, dict) else {}
    return {}


def _tell(cause: str) -> None:
    with suppress(OSError):
        print(f"Teamlore gave no briefing. {without_controls(cause)}", file=sys.stderr, flush=True)
