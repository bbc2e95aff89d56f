"""`teamlore publisher rebuild`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore_cli.commands.verify import chain_and_inputs
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_publisher.wording import tokens


def rebuild(
    common: Common,
    origin: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="FOLDER|URL", help="Where the inputs are. Default: the publisher's own archive."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Bring a ledger that is behind the chain, as after an old backup, up to the published roots.

    Example: teamlore publisher rebuild --from /backups/reward-inputs
    """
    from teamlore.access.identities import require_owner
    from teamlore.installation import Installation
    from teamlore_publisher.archive import Archive
    from teamlore_publisher.verifying.rebuilding import Rebuilding

    settings = common.settings()
    require_owner(settings, "rebuild the ledger")
    with (
        chain_and_inputs(settings, origin or str(Archive.of(settings).folder)) as (contract, library),
        closing(Installation(settings)) as installation,
    ):
        rebuilding = Rebuilding(installation, contract, library)
        total = tokens(rebuilding.total)
        if rebuilding.is_needed:
            doing = f"replaces what the ledger has settled with the published periods, which pay {total}"
            if not yes and not sys.stdin.isatty():
                raise TeamloreError(ErrorCode.VALIDATION, f"This {doing}. To go on, add --yes.")
            if not yes:
                typer.confirm(f"This {doing}. Go on?", abort=True, err=True)
            rebuilding.run()
    if common.as_json:
        return show_json({"rebuilt": rebuilding.is_needed, "total": str(rebuilding.total)})
    if rebuilding.is_needed:
        return show(f"Rebuilt the ledger, which pays {total}. The publisher goes on at its next round.")
    return show("The ledger has every root that is on chain, so nothing was changed.")
