"""`teamlore rewards provider-key`."""

from typing import Annotated

import typer

from teamlore_cli.commands.rewards.earning import NOT_ENROLLED
from teamlore_cli.commands.rewards.ledger import owner
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes
from teamlore_cli.prompts import given_secret

PARSING = {"allow_extra_args": True}
"""A key on the command line is let in to be refused here, because the parser's refusal would print it."""


def provider_key(
    common: Common,
    context: typer.Context,
    provider: Annotated[str, typer.Argument(help="openrouter, which alone confirms a single call.")],
    remove: Annotated[bool, typer.Option("--remove", help="Delete the key. Pending reports wait.")] = False,
) -> None:
    """Store the key that confirms the workspace's spend, from a hidden prompt or standard input.

    It is encrypted under TEAMLORE_SECRET_KEY, and never shown again.

    Example: teamlore rewards provider-key openrouter --workspace shop
    """
    from teamlore.ledger.providers import provider_named
    from teamlore.ledger.sealing import require_secret

    if context.args:
        raise typer.BadParameter("give the key at the prompt or on standard input, where no history keeps it")
    provider = provider_named(provider)
    with owner(common) as admin:
        earner = admin.rewards()
        if remove:
            removed = admin.remove_provider_key(provider)
            result = {"provider": provider, "removed": removed}
            said = f"{earner.name} {'no longer has its' if removed else 'had no'} {provider} key."
        else:
            # Before the prompt, so that nobody fetches a key in vain.
            require_secret(common.settings().secret_key)
            result = admin.set_provider_key(provider, given_secret("Key")).to_dict()
            said = f"Stored the {provider} key of {earner.name}. The publisher tries it on the next report."
    if common.as_json:
        return show_json({"workspaceId": earner.workspace_id, **result})
    show(said)
    return show_notes([] if earner.enrolled or remove else [NOT_ENROLLED.format(name=earner.name)])
