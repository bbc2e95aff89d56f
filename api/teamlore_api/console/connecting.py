"""The lines that connect each MCP client to this server."""

import json
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """`command` needs Teamlore on the client's machine. `direct` does not, and goes where `place` says."""

    title: str
    command: str
    direct: str | None = None
    place: str = "Run"


def recipes(site: str, key: str) -> list[Recipe]:
    """For a POSIX shell."""
    url, bearer = f"{site}/mcp", f"Bearer {key}"
    quoted, header = shlex.quote(url), f'--header "Authorization: {bearer}"'
    entry = {"url": url, "headers": {"Authorization": bearer}}

    def connect(client: str) -> str:
        return f"TEAMLORE_API_URL={shlex.quote(site)} TEAMLORE_API_KEY={key} teamlore connect {client}"

    return [
        Recipe(
            "Claude Code",
            connect("claude-code"),
            f"claude mcp add --scope user --transport http teamlore {quoted} {header}",
        ),
        Recipe(
            "Cursor",
            connect("cursor"),
            json.dumps({"mcpServers": {"teamlore": entry}}, indent=2),
            "Add to ~/.cursor/mcp.json",
        ),
        Recipe(
            "Codex",
            connect("codex"),
            f"export TEAMLORE_API_KEY={key}\n"
            f"codex mcp add teamlore --url {quoted} --bearer-token-env-var TEAMLORE_API_KEY",
            "Run, and keep the variable set wherever Codex starts",
        ),
        Recipe("Claude Desktop", connect("claude-desktop")),
        Recipe(
            "VS Code",
            connect("vscode"),
            json.dumps({"servers": {"teamlore": {"type": "http", **entry}}}, indent=2),
            "Add to your profile's mcp.json",
        ),
        Recipe(
            "Gemini CLI",
            connect("gemini"),
            f"gemini mcp add --scope user --transport http {header} teamlore {quoted}",
        ),
    ]
