"""`teamlore rewards`. Its modules import the chain packages late, as most commands need none."""

import typer

from teamlore_cli.commands.rewards import (
    claiming,
    controls,
    deploying,
    earning,
    funding,
    simulation,
    status,
    verifying,
)
from teamlore_cli.commands.rewards.provider_key import PARSING, provider_key
from teamlore_cli.options import subcommand, with_common_options

GROUP = typer.Typer(
    help="Earn and claim tokens for used memory and confirmed spend.\n\nExample: teamlore rewards status"
)

subcommand(GROUP, "status")(status.status)
subcommand(GROUP, "enrol")(earning.enrol)
subcommand(GROUP, "payout-address")(earning.payout_address)
GROUP.command("provider-key", context_settings=PARSING)(with_common_options(provider_key))
subcommand(GROUP, "simulate")(simulation.simulate)
subcommand(GROUP, "deploy")(deploying.deploy)
subcommand(GROUP, "fund")(funding.fund)
subcommand(GROUP, "proof")(claiming.proof)
subcommand(GROUP, "claim")(claiming.claim)
subcommand(GROUP, "verify")(verifying.verify)
GROUP.add_typer(controls.GROUP, name="contract")
