"""`teamlore publisher`."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore.settings import Settings
from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import show, show_json
from teamlore_cli.prompts import confirm
from teamlore_publisher.wording import tokens

if TYPE_CHECKING:
    from teamlore.installation import Installation
    from teamlore_publisher.rounds import Publisher

GROUP = typer.Typer(
    help="Confirm spend, settle periods and propose roots.\n\nExample: teamlore publisher run"
)

_log = logging.getLogger("teamlore_publisher")


@subcommand(GROUP, "run")
def run(
    common: Common,
    once: Annotated[
        bool, typer.Option("--once", help="Run one round, and exit with 1 if a person is needed.")
    ] = False,
) -> None:
    """Run rounds in this process until it is stopped. With no contract set, they settle and send nothing.

    Example: teamlore publisher run --once
    """
    from teamlore_publisher.rounds import interval

    settings = _settings(common)
    with _publisher(settings) as (publisher, _):
        if once:
            return _run_once(common, publisher)
        _run_until_stopped(publisher, interval(settings))
    return _show_last(common, publisher)


@subcommand(GROUP, "worker")
def worker(common: Common) -> None:
    """Run rounds, and snapshots that are due, at each tick in Redis, as a Celery worker. Several may run.

    Example: teamlore publisher worker
    """
    from teamlore_publisher import tasks

    settings = _settings(common)
    app = tasks.make_app(settings)
    with _publisher(settings) as (publisher, installation):
        _log.info("Running a round for each tick of `teamlore publisher beat`.")
        code = tasks.work(app, publisher, installation)
    _show_last(common, publisher)
    raise typer.Exit(code)


@subcommand(GROUP, "beat")
def beat(common: Common) -> None:
    """Put a tick in Redis for each round, as Celery beat. It needs neither the store nor a key.

    Example: teamlore publisher beat
    """
    from teamlore_publisher import tasks
    from teamlore_publisher.rounds import interval

    settings = _settings(common)
    app = tasks.make_app(settings)
    _log.info("Queueing a tick every %g s.", interval(settings))
    tasks.beat(app)
    if common.as_json:
        show_json({})


@subcommand(GROUP, "rebuild")
def rebuild(
    common: Common,
    origin: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="URL|FOLDER", help="Where the inputs are. Default: the publisher's own archive."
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
    from teamlore_publisher.verifying.sources import chain_and_inputs

    settings = common.settings()
    require_owner(settings, "rebuild the ledger")
    with (
        chain_and_inputs(settings, origin or str(Archive.of(settings).folder)) as (contract, library),
        closing(Installation(settings)) as installation,
    ):
        rebuilding = Rebuilding(installation, contract, library)
        total = tokens(rebuilding.total)
        if rebuilding.is_needed:
            if not yes:
                doing = f"replaces what the ledger has settled with the published periods, which pay {total}"
                confirm(f"This {doing}.", "Go on?")
            rebuilding.run()
    if common.as_json:
        return show_json({"rebuilt": rebuilding.is_needed, "total": str(rebuilding.total)})
    if rebuilding.is_needed:
        return show(f"Rebuilt the ledger, which pays {total}. The publisher goes on at its next round.")
    return show("The ledger has every root that is on chain, so nothing was changed.")


def _settings(common: Common) -> Settings:
    _log.setLevel(logging.DEBUG if common.debug else logging.INFO)
    return common.whole_store("one publisher serves every workspace")


@contextmanager
def _publisher(settings: Settings) -> Iterator[tuple["Publisher", "Installation"]]:
    from teamlore.access.identities import require_owner
    from teamlore.installation import Installation
    from teamlore_publisher.rounds import Publisher

    require_owner(settings, "run the publisher")
    with closing(Installation(settings)) as installation:
        yield Publisher(installation), installation


def _run_once(common: Common, publisher: "Publisher") -> None:
    if not common.debug:
        # The report is the result, and would be logged as well.
        logging.getLogger("teamlore_publisher.rounds").setLevel(logging.ERROR)
    report = publisher.run_round()
    if common.as_json:
        show_json(report.to_dict())
    else:
        show(report.message)
    if report.needs_a_person:
        raise typer.Exit(1)


def _run_until_stopped(publisher: "Publisher", seconds: float) -> None:
    """A signal lets the round finish. A second one ends the process at once, which loses nothing either."""
    stop = threading.Event()

    def stop_soon(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop_soon)
    _log.info("Running a round every %g s.", seconds)
    while not stop.is_set():
        publisher.try_round()
        stop.wait(seconds)


def _show_last(common: Common, publisher: "Publisher") -> None:
    if common.as_json:
        show_json(publisher.report.to_dict() if publisher.report else {})
