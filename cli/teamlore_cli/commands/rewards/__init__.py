"""`teamlore rewards`. Its modules import the chain packages late, as most commands need none."""

import typer

from teamlore_cli.commands.rewards import earning, simulation
from teamlore_cli.options import subcommand

GROUP = typer.Typer(
    help="Earn and claim tokens for used memory and confirmed spend.\n\nExample: teamlore rewards status"
)

subcommand(GROUP, "enrol")(earning.enrol)
subcommand(GROUP, "payout-address")(earning.payout_address)
subcommand(GROUP, "simulate")(simulation.simulate)
