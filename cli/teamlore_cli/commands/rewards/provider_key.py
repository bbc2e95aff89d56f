"""`teamlore rewards provider-key`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from teamlore_cli.commands.rewards.earning import NOT_ENROLLED
from teamlore_cli.commands.rewards.ledger import check_owner
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes

_LONGEST_INPUT = 4096


def provider_key(
    common: Common,
    provider: Annotated[str, typer.Argument(help="openrouter, which alone confirms a single call.")],
    # Taken only to be refused, because the parser's own refusal would print it.
    misplaced: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the key. Pending reports wait.")] = False,
) -> None:
    """Store the key that confirms the workspace's spend, from a hidden prompt or standard input.

    It is encrypted under TEAMLORE_SECRET_KEY, and never shown again.

    Example: teamlore rewards provider-key openrouter --workspace shop
    """
    from teamlore.access.identities import local_identity
    from teamlore.installation import Installation
    from teamlore.ledger.providers import provider_named
    from teamlore.ledger.sealing import require_secret
    from teamlore.rewards import Rewards
    from teamlore.spend import Spend

    if misplaced:
        raise typer.BadParameter("give the key at the prompt or on standard input, where no history keeps it")
    settings, provider = common.settings(), provider_named(provider)
    check_owner(settings)
    if not remove:
        require_secret(settings.secret_key)
    key = None if remove else _read_key()
    with closing(Installation(settings)) as installation:
        identity = local_identity(installation.database, settings, installation.clock)
        spend, earner = Spend(installation, identity), Rewards(installation, identity).summary()
        if key is None:
            removed = spend.remove_key(provider)
            result = {"provider": provider, "removed": removed}
            said = f"{earner.name} {'no longer has its' if removed else 'had no'} {provider} key."
        else:
            result = spend.set_key(provider, key).to_dict()
            said = f"Stored the {provider} key of {earner.name}. The publisher tries it on the next report."
    if common.as_json:
        return show_json({"workspaceId": earner.workspace_id, **result})
    show(said)
    return show_notes([] if earner.enrolled or remove else [NOT_ENROLLED.format(name=earner.name)])


def _read_key() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Key", hide_input=True, err=True))
    return sys.stdin.buffer.read(_LONGEST_INPUT).decode("utf-8-sig", "replace")
