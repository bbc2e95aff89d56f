"""`teamlore audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import show, show_json, show_notes

if TYPE_CHECKING:
    from teamlore.audit.documents import Document
    from teamlore.audit.results import Proved, Report
    from teamlore.audit.trail import Trail

GROUP = typer.Typer(
    help="Sign the event log, prove what it holds, and find rows that were tampered with.\n\n"
    "Example: teamlore audit verify"
)

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to this new file.")
]
Signers = Annotated[
    list[str] | None,
    typer.Option("--signer", metavar="ADDRESS", help="A key whose checkpoints you trust. Repeatable."),
]

_SHOWN = 50


@subcommand(GROUP, "checkpoint")
def checkpoint(
    common: Common,
    output: Output = None,
    signer: Signers = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Accept the log as it is, and drop the earlier checkpoints.")
    ] = False,
) -> None:
    """Sign the log as it is now. Keep the file where the store's writers cannot reach it.

    Example: teamlore audit checkpoint -o monday.json
    """
    with _trail(common, signer, begin=True) as trail:
        made = trail.checkpoint(fresh=fresh)
    _save(made, output)
    if common.as_json:
        return show_json(made.to_dict())
    show(
        f"Checkpoint {made.number} covers {made.size:,} events.",
        f"Root: {made.root}",
        f"Signer: {made.signer}",
    )
    return show(f"Wrote {output}.") if output else None


@subcommand(GROUP, "prove")
def prove(
    common: Common,
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A version, or a record for its current version.")
    ] = None,
    extends: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Prove instead that the log extends this checkpoint.")
    ] = None,
    no_content: Annotated[
        bool, typer.Option("--no-content", help="Leave out what the version says.")
    ] = False,
    output: Output = None,
    signer: Signers = None,
) -> None:
    """Print a proof that a version is in the log, or that the log extends an earlier checkpoint.

    Example: teamlore audit prove rec_5hq2k7c3xw4mfz6d -o proof.json
    """
    from teamlore.audit.documents import read_checkpoint

    if (id is None) == (extends is None):
        raise typer.BadParameter("give either an ID or --extends FILE")
    earlier = read_checkpoint(extends) if extends else None
    with _trail(common, signer) as trail:
        proof = trail.prove_extension(earlier) if earlier else trail.prove(id or "", content=not no_content)
    _save(proof, output)
    if common.as_json or output is None:
        return show_json(proof.to_dict())
    return show(f"Wrote {output}. To check it: teamlore audit verify FILE --signer {proof.checkpoint.signer}")


@subcommand(GROUP, "verify")
def verify(
    common: Common,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Check this proof instead. It needs no store.")
    ] = None,
    saved: Annotated[
        list[Path] | None,
        typer.Option("--checkpoint", metavar="FILE", help="One that the log must extend. Repeatable."),
    ] = None,
    signer: Signers = None,
) -> None:
    """Find rows that were edited, removed or inserted behind Teamlore's back. Exits with 1 if any was.

    Example: teamlore audit verify --checkpoint monday.json
    """
    from teamlore.audit.documents import read_checkpoint, read_document
    from teamlore.audit.proofs import check

    if file and saved:
        raise typer.BadParameter("it is for checking the store, so leave FILE out", param_hint="--checkpoint")
    if file:
        proved = check(read_document(file), _addresses(signer))
        return show_json(proved.to_dict()) if common.as_json else _show_proved(proved)
    checkpoints = [read_checkpoint(path) for path in saved or ()]
    with _trail(common, signer) as trail:
        report = trail.verify(checkpoints)
    if common.as_json:
        show_json(report.to_dict())
    else:
        _show_report(report)
    raise typer.Exit(0 if report.ok else 1)


def _trail(common: Common, signers: list[str] | None, *, begin: bool = False) -> "Trail":
    from teamlore.audit.trail import Trail

    return Trail(common.settings(), _addresses(signers), begin=begin)


def _addresses(signers: list[str] | None) -> list[str]:
    from teamlore import TeamloreError
    from teamlore.snapshots.signing import checked_address

    try:
        return [checked_address(signer) for signer in signers or ()]
    except TeamloreError:
        message = "give the 43 characters that teamlore audit checkpoint prints as the signer"
        raise typer.BadParameter(message, param_hint="--signer") from None


def _save(document: "Document", output: Path | None) -> None:
    from teamlore.audit.documents import write_document

    if output:
        write_document(document, output)


def _show_report(report: "Report") -> None:
    show(*(f"{finding.table} {finding.row}: {finding.problem}" for finding in report.findings[:_SHOWN]))
    more = f" The first {_SHOWN} are shown; --json lists more." if report.finding_count > _SHOWN else ""
    verdict = (
        "The rows agree with the log, and the log with its checkpoints."
        if report.ok
        else f"Findings: {report.finding_count:,}.{more}"
    )
    if report.ok and report.signed_events < report.events:
        verdict = "The rows agree with the log."
    show(f"{verdict} Events: {report.events:,}, of which signed: {report.signed_events:,}.")
    show_notes(report.notes)


def _show_proved(proved: "Proved") -> None:
    log = f"the log of {proved.workspace_id}"
    if proved.kind == "inclusion":
        show(
            f"The proof holds: version {proved.version} of {proved.record_id} ({proved.version_id}), "
            f"by {proved.author_id}, was in {log}.",
            f"It said: {proved.content.get('text')}"
            if proved.content
            else "The proof leaves its content out.",
        )
    elif proved.kind == "consistency":
        show(f"The proof holds: {log} at {proved.events:,} events extends that at {proved.earlier_events:,}.")
    else:
        show(
            f"The signature holds, for {proved.events:,} events of {log}. No store was compared with it: "
            "for that, give the file with --checkpoint."
        )
    show(f"Signed by {proved.signer}, which gives the time as {proved.made_at}.")
    show_notes(proved.notes, "Warning")
