"""`teamlore context`."""

import sys
from typing import Annotated

import typer

from teamlore.contract.packs import READER
from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import show_json, tell


def context(
    common: Common,
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY", help="A task or question. Default: what matters most."),
    ] = None,
    project: options.Project = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take at most 15% of this model's window.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="Take at most this many tokens. Default: 4000.")
    ] = None,
    clipboard: Annotated[bool, typer.Option("--clipboard", help="Copy it instead of printing it.")] = False,
    agent: Annotated[
        str | None, typer.Option("--agent", metavar="NAME", help=f"Read as this agent. Default: {READER}.")
    ] = None,
) -> None:
    """Print a Markdown briefing to paste into any model's prompt, open conflicts first.

    Example: teamlore context "the job queue" --model gpt-4o
    """
    if model is not None and max_tokens is not None:
        raise typer.BadParameter("give --model or --max-tokens, not both")
    with common.memory(agent) as memory:
        pack = memory.context(" ".join(query or ()), project=project, model=model, max_tokens=max_tokens)
    copied = clipboard and bool(pack.text) and _copy(pack.text)
    if common.as_json:
        show_json(pack.to_dict() | ({"copied": copied} if clipboard else {}))
    elif copied:
        tell(f"Copied the pack, of at most about {pack.tokens:,} tokens.")
    elif pack.text:
        sys.stdout.write(pack.text)
    elif pack.incomplete:
        tell(f"Nothing fits in {pack.max_tokens:,} tokens. Raise --max-tokens.")
    else:
        tell("Nothing matches, so the pack is empty." if query else "There are no records to brief on yet.")


def _copy(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
        # On Linux it hands the text to another program, and does not notice when that fails.
        if pyperclip.paste().split() == text.split():
            return True
    except (pyperclip.PyperclipException, OSError, UnicodeError):
        pass
    tell("No clipboard took the pack, so it is printed. On Linux, install wl-clipboard or xclip.")
    return False
