"""`teamlore import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from teamlore import ImportResult, TeamloreError
from teamlore.contract.results import ImportSummary
from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import progress_bar, show, show_json, show_notes
from teamlore_cli.vault_passphrases import unlocking

_TOPICS = 10
_WARNINGS = 30


def import_files(
    common: Common,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Transcripts, chat exports, notes, JSON, CSV, vaults, or folders of them."
        ),
    ],
    scope: Annotated[
        Literal["workspace", "private"] | None, typer.Option(help="private hides them from other agents.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026, if the file leaves it open.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="If it is not Unicode.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report what would happen; store nothing.")
    ] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Do not wait for the embeddings.")] = False,
    agent: options.Agent = None,
) -> None:
    """Import files or folders. If any row is bad, nothing is stored.

    Example: teamlore import ~/.claude/projects --dry-run
    """
    with common.memory(agent) as memory:

        def attempt(passphrases: list[str]) -> ImportResult:
            # The bar is gone again before a passphrase is asked for.
            with progress_bar() as progress:
                return memory.import_files(
                    files,
                    scope=scope,
                    date_order=date_order,
                    encoding=encoding,
                    passphrase=passphrases,
                    dry_run=dry_run,
                    progress=progress,
                )

        result = unlocking(attempt)
        # A server embeds by itself.
        if not (dry_run or no_wait or common.settings().api_url):
            # The records are stored by now, so this must not be reported as a failed import.
            try:
                with progress_bar() as progress:
                    result.warnings += memory.reindex(progress=progress).notes
            except (TeamloreError, KeyboardInterrupt) as error:
                result.warnings.append(f"Embedding stopped; teamlore reindex finishes it. {error}".strip())
    if common.as_json:
        return show_json(result.to_dict() | ({"dryRun": True} if dry_run else {}))
    return _show_import(result, dry_run=dry_run)


def _show_import(result: ImportResult, *, dry_run: bool) -> None:
    """The counts, in a dry run also what they are made of, then the readers and the warnings."""
    verb = "Would import" if dry_run else "Imported"
    show(f"{verb}: {result.imported:,}. Skipped: {result.skipped_count:,}.")
    reasons = Counter(skipped.reason for skipped in result.skipped)
    for reason, count in reasons.most_common():
        show(f"  {count:,}{'+' * (len(result.skipped) < result.skipped_count)} × {reason}")
    if summary := result.summary:
        if summary.clients.keys() - {"other"}:
            show("From: " + ", ".join(f"{name} ({count:,})" for name, count in summary.clients.items()) + ".")
        if dry_run:
            _show_topics(summary)
        _show_readers(summary, dry_run=dry_run)
    if any(conflict.status == "open" for conflict in result.conflicts):
        show("Some of them are in open conflicts. See: teamlore conflicts")
    # A folder can give a warning for each of thousands of files. Those about the whole import come last.
    hidden = len(result.warnings) - _WARNINGS
    show_notes(result.warnings[: _WARNINGS - 10] if hidden > 0 else result.warnings, "Warning")
    if hidden > 0:
        show(f"Warnings not shown: {hidden:,}. --json lists them all.")
        show_notes(result.warnings[-10:], "Warning")


def _show_topics(summary: ImportSummary) -> None:
    if summary.topic_count:
        cut = f" The {_TOPICS} largest:" * (summary.topic_count > _TOPICS)
        show(f"Topics and conversations: {summary.topic_count:,}.{cut}")
    for topic in summary.topics[:_TOPICS]:
        source = f" ({' '.join(topic.source.split())})" if topic.source else ""
        show(f"  {topic.records:,} in {topic.topic}{source}", f"      {topic.example}")


def _show_readers(summary: ImportSummary, *, dry_run: bool) -> None:
    can, workspace = "could" if dry_run else "can now", f"the workspace {summary.workspace}"
    if summary.shared:
        which = f"{summary.shared:,} of them" if summary.private else "them"
        show(f"Every agent and person in {workspace} {can} read {which}.")
        # Importing again finds a record by its id, which a plain row may lack.
        if tools := [name for name in summary.clients if name != "other"]:
            those = f"those from {', '.join(tools)}" if "other" in summary.clients else "them"
            hint = "To keep them to yourself, add" if dry_run else f"To hide {those}, import again with"
            show(f"{hint} --scope private.")
    if summary.private:
        which = f"the other {summary.private:,}" if summary.shared else "them"
        show(f"Only their author and the administrators of {workspace} {can} read {which}.")
