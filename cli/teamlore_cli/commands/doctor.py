"""`teamlore doctor`."""

import tempfile
import time

import anyio
import typer

from teamlore.contract.checks import Check
from teamlore.health import check_model, check_store, check_workspace
from teamlore_cli import options
from teamlore_cli.commands.rewards.ledger import is_owner
from teamlore_cli.options import Common
from teamlore_cli.output import console, plain, show_json

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def doctor(common: Common, agent: options.Agent = None) -> None:
    """Check the store, the model, the MCP server, and any snapshots and rewards. Exits with 1 if one fails.

    Example: teamlore doctor
    """
    from teamlore.snapshots.health import check_snapshots
    from teamlore_publisher.health import check_rewards

    settings = common.settings(agent)
    checks = [] if settings.api_url else [check_store(settings)]
    if all(check.status != "failed" for check in checks):
        with common.memory(agent) as memory:
            checks += check_workspace(memory)
    store_works = all(check.status != "failed" for check in checks)
    if not settings.api_url:
        checks.append(check_model(settings))
    checks.append(_check_mcp())
    if store_works and is_owner(settings):
        checks += check_snapshots(settings)
    checks += check_rewards(settings, with_store=store_works and is_owner(settings))

    healthy = all(check.status != "failed" for check in checks)
    if common.as_json:
        show_json(
            {"ok": healthy, "home": str(settings.home), "checks": [check.to_dict() for check in checks]}
        )
    else:
        for check in checks:
            line = (
                plain("")
                .append(f"{check.status:<9}", _STYLES[check.status])
                .append(f"{check.name:<11}", "bold")
            )
            console().print(line + plain(check.detail), soft_wrap=True)
    if not healthy:
        raise typer.Exit(1)


def _check_mcp() -> Check:
    """On a scratch store, so that the check leaves no agent and no record in the user's."""
    from teamlore_cli.own_server import call, client_of, first_cause

    async def handshake(home: str) -> str:
        started = time.monotonic()
        async with client_of("doctor", {"TEAMLORE_HOME": home, "TEAMLORE_EMBEDDING_MODEL": "none"}) as client:
            tools = (await client.list_tools()).tools
            seconds = time.monotonic() - started
            written = await call(client, "memory_add", text="The doctor called.")
            recalled = await call(client, "memory_recall", query="doctor")
        if [item["refs"][0]["recordId"] for item in recalled["items"]] != [written["recordId"]]:
            raise RuntimeError("it did not recall what it had just written")
        return (
            f"A server on a scratch store listed {len(tools)} tools in {seconds:.1f} s, wrote and recalled."
        )

    try:
        with tempfile.TemporaryDirectory(prefix="teamlore-doctor-") as home:
            return Check(name="mcp", status="ok", detail=anyio.run(handshake, home))
    except Exception as error:  # Whatever stops the handshake is this check's finding.
        detail = f"The server failed: {first_cause(error)}. See why with: teamlore mcp --debug"
        return Check(name="mcp", status="failed", detail=detail)
