"""`teamlore demo`: a small team at work, through real MCP servers, in a store that is thrown away."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import anyio
import typer

from teamlore.health import check_model
from teamlore.settings import Settings, load_settings
from teamlore_cli.commands.demo.story import Story
from teamlore_cli.options import Common
from teamlore_cli.output import console, plain, quoted, show, show_json
from teamlore_publisher.wording import tokens

if TYPE_CHECKING:
    from teamlore_cli.commands.demo.rewards import Payday


def demo(
    common: Common,
    in_console: Annotated[
        bool, typer.Option("--console", help="Open the web console on four weeks of a team's work instead.")
    ] = False,
) -> None:
    """Watch agents disagree, a person settle it, a reward and a restore. Your store is not used.

    Example: teamlore demo
    """
    from teamlore_cli.commands.demo.rewards import enrol, pay
    from teamlore_cli.commands.demo.snapshots import round_trip
    from teamlore_cli.own_server import first_cause

    # Of the user's settings only the model is taken. The chain's id is overridden, as a bad one is refused.
    model_name = load_settings(home=common.home, chain_id="1").embedding_model
    with tempfile.TemporaryDirectory(prefix="teamlore-demo-") as home:
        settings = Settings(Path(home), embedding_model=model_name)
        with console(stderr=True).status("Getting the embedding model (23 MB, downloaded once)"):
            model = check_model(settings)
        if model.status != "ok":
            # Or each server would try the download again.
            settings = Settings(Path(home), embedding_model="none")
        if in_console:
            from teamlore_cli.commands.demo.serving import open_console

            open_console(settings, as_json=common.as_json)
            return
        story = Story(settings, quiet=common.as_json)
        story.say(plain(model.detail, "dim"))
        enrol(settings)
        try:
            anyio.run(story.play)
        except ExceptionGroup as group:
            raise first_cause(group) from group
        story.chapter("5. Memory that others used is rewarded")
        payday = pay(settings, story.speak)
        story.say("", _last_word(payday))
        story.chapter("6. The memory outlives the machine")
        trip = round_trip(settings, story.speak)

    connect = f"{_this_command()} connect claude-code"
    if common.as_json:
        claimed = {"claimed": payday.claim.balance} if payday.claim else {}
        results = {"rewards": payday.to_dict(), **claimed, "snapshot": trip.to_dict()}
        show_json({"steps": story.steps, **results, "connect": connect})
    else:
        story.chapter("Your turn")
        show("Connect your own agent (or cursor, codex, claude-desktop, vscode, gemini):", "", f"  {connect}")


def _last_word(payday: "Payday") -> str:
    if not (claim := payday.claim):
        return f"The demo can go on to publish and claim them. {payday.reason}"
    return f"The wallet's balance, read back from the chain: {tokens(claim.balance or 0, claim.symbol or '')}"


def _this_command() -> str:
    """How to run this installation from the user's shell, where it may not be on the path."""
    script = Path(sys.argv[0])
    if script.stem != "teamlore":
        return f"{quoted(sys.executable)} -m teamlore_cli"
    on_path = shutil.which("teamlore")
    return "teamlore" if on_path and Path(on_path).resolve() == script.resolve() else quoted(str(script))
