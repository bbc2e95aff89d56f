"""`teamlore vault`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from teamlore.formats.keepsake import comparing, files, packs, passphrases, vaults
from teamlore.formats.keepsake.cells import merkle_root
from teamlore.formats.keepsake.contents import Contents
from teamlore.formats.keepsake.from_records import HELD_BACK
from teamlore.formats.keepsake.material import Material
from teamlore.formats.keepsake.passphrases import Passphrase
from teamlore.formats.refusals import invalid, quoted
from teamlore.times import system_clock
from teamlore_cli import options
from teamlore_cli.commands.vault.reports import left_out_lines, show_difference, show_written
from teamlore_cli.options import Common, listed, subcommand
from teamlore_cli.output import show, show_json, show_notes
from teamlore_cli.vault_passphrases import to_seal_with, unlocking

GROUP = typer.Typer(
    help="Write and check keepsake/v1 vaults and packs. The passphrase is KEEPSAKE_PASSPHRASE, "
    "else TEAMLORE_PASSPHRASE, else asked for.\n\nExample: teamlore vault seal team.keepsake"
)

Force = Annotated[bool, typer.Option("--force", help="Replace an earlier file of the same kind.")]
Include = Annotated[
    list[str] | None,
    typer.Option("--include", metavar="KIND", help=f"Also: {', '.join(HELD_BACK)}, or all. Repeatable."),
]
NewVault = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The vault to write.")]
First = Annotated[Path, typer.Argument(metavar="FIRST", help="A vault or a pack.")]
Second = Annotated[
    Path, typer.Argument(metavar="SECOND", help="Another. Its own passphrase is KEEPSAKE_PASSPHRASE_B.")
]


@subcommand(GROUP, "seal")
def seal(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The vault to write.")],
    topic: options.Topic = None,
    project: options.Project = None,
    include: Include = None,
    force: Force = False,
    agent: options.Agent = None,
) -> None:
    """Write the current, shared records that you may see to an encrypted vault.

    Example: teamlore vault seal team.keepsake
    """
    kinds = _kinds(include)
    files.check_target(file, "vault", replace=force)
    material = _from_memory(common, agent, topic, project, kinds)
    files.check_not_emptied(file, material.cells)
    _write_vault(common, file, material, to_seal_with(passphrases.FIRST), replace=force)


@subcommand(GROUP, "verify")
def verify(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A vault or a pack.")],
    level: Annotated[
        int, typer.Option(min=1, max=2, help="1 checks only a vault's container, and needs no passphrase.")
    ] = 2,
) -> None:
    """Check a vault or a pack. Exits with 0 if it is good, and 1 if it is not or cannot be checked.

    Example: teamlore vault verify team.keepsake
    """
    found = files.load(file)
    if isinstance(found, vaults.Container) and level == 1:
        kind, count, root = "vault", found.count, found.root
        warnings = ["Level 1 does not open the vault: its cells, their count and the root are unchecked."]
    else:
        found = found if isinstance(found, Contents) else _unlock(found, passphrases.FIRST)[0]
        kind, count, root, level = found.kind, len(found.cells), merkle_root(found.cells), 2
        warnings = found.warnings
    if found.faults:
        raise invalid(found.name, "; ".join(found.faults))
    if common.as_json:
        facts = {"file": str(file), "kind": kind, "level": level, "cells": count, "merkle": root}
        return show_json({"ok": True, **facts, "warnings": warnings})
    verdict = f"is a good {kind}" if level == 2 else "has a vault's form"
    show(f"{file} {verdict}. Cells: {count:,}.", f"Merkle root: {root}")
    return show_notes(warnings, "Warning")


@subcommand(GROUP, "pack")
def pack(
    common: Common,
    vault: Annotated[
        Path | None, typer.Argument(metavar="[VAULT]", help="Pack this vault. Default: your memory.")
    ] = None,
    output: options.Output = None,
    topic: options.Topic = None,
    project: options.Project = None,
    include: Include = None,
    force: Force = False,
    agent: options.Agent = None,
) -> None:
    """Write your memory, or a vault, as a pack: Markdown that is not encrypted.

    Example: teamlore vault pack -o team.md
    """
    kinds = _kinds(include)
    if vault and (topic or project or include or agent):
        raise typer.BadParameter("it is packed whole, so leave out --topic, --project, --include and --agent")
    if common.as_json and output is None:
        raise typer.BadParameter("the pack and --json both want standard output, so give -o")
    if vault and not output and not vault.exists():
        raise invalid(quoted(vault), "there is no such vault. To write a pack there, put -o before its name")
    if output:
        files.check_target(output, "pack", replace=force)
    material = _from_file(vault) if vault else _from_memory(common, agent, topic, project, kinds)
    text = packs.packed(material.cells, system_clock())
    if output:
        files.check_not_emptied(output, material.cells)
        files.save(output, text, "pack", replace=force)
        return show_written(common, output, "pack", material)
    sys.stdout.write(text)
    sys.stderr.writelines(f"{line}\n" for line in (*left_out_lines(material), *material.warnings))
    return None


@subcommand(GROUP, "unpack")
def unpack(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="PACK", help="The pack to read.")],
    output: NewVault,
    force: Force = False,
) -> None:
    """Seal a pack's cells in a vault. To put them in your memory, use teamlore import.

    Example: teamlore vault unpack team.md -o team.keepsake
    """
    files.check_target(output, "vault", replace=force)
    found = files.load(file)
    if not isinstance(found, Contents):
        raise invalid(found.name, "this is a vault already. To read it, use teamlore vault pack")
    material = Material(found.cells, found.warnings)
    _write_vault(common, output, material, to_seal_with(passphrases.FIRST), replace=force)


@subcommand(GROUP, "rotate")
def rotate(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A vault.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: the vault itself.")
    ] = None,
    force: Force = False,
) -> None:
    """Seal a vault again, under KEEPSAKE_NEW_PASSPHRASE, else TEAMLORE_NEW_PASSPHRASE, else one asked for.

    Example: teamlore vault rotate team.keepsake
    """
    if output:
        files.check_target(output, "vault", replace=force)
    found = files.load(file)
    if isinstance(found, Contents):
        raise invalid(found.name, "a pack has no passphrase. To seal it, use teamlore vault unpack")
    material = _opened(found, passphrases.FIRST)
    new = to_seal_with(passphrases.NEW)
    if material.passphrase and new.secret == material.passphrase.secret:
        raise invalid(found.name, "the new passphrase is the one that it has. Choose another")
    # A prompt can stand open for long, and keepsake's writers take no lock.
    if not output and files.load(file) != found:
        raise invalid(found.name, "another program wrote to it meanwhile. Try again")
    material.warnings.append("Earlier copies of the vault still open with the old passphrase.")
    _write_vault(common, output or file, material, new, replace=force or not output)


@subcommand(GROUP, "diff")
def diff(
    common: Common,
    first: First,
    second: Second,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if they differ.")] = False,
) -> None:
    """List the cells that the second file adds, lacks or has changed.

    Example: teamlore vault diff monday.keepsake friday.keepsake
    """
    one, other = _from_file(first), _from_file(second, passphrases.SECOND)
    found = comparing.difference(one.cells, other.cells)
    show_difference(common, found, [*one.warnings, *other.warnings])
    if exit_code and not found.same:
        raise typer.Exit(1)


@subcommand(GROUP, "merge")
def merge(common: Common, first: First, second: Second, output: NewVault, force: Force = False) -> None:
    """Seal the cells of two files in one vault, under the passphrase of the first that is a vault.

    Example: teamlore vault merge ours.keepsake theirs.keepsake -o both.keepsake
    """
    files.check_target(output, "vault", replace=force)
    material = _from_file(first).merged(_from_file(second, passphrases.SECOND))
    passphrase = material.passphrase or to_seal_with(passphrases.FIRST)
    _write_vault(common, output, material, passphrase, replace=force)


def _kinds(include: list[str] | None) -> Sequence[str]:
    kinds = listed(include) or []
    if unknown := [kind for kind in kinds if kind not in (*HELD_BACK, "all")]:
        message = f"{quoted(unknown[0])} is not one of {', '.join(HELD_BACK)}, all"
        raise typer.BadParameter(message, param_hint="--include")
    return HELD_BACK if "all" in kinds else kinds


def _from_memory(
    common: Common, agent: str | None, topic: str | None, project: str | None, kinds: Sequence[str]
) -> Material:
    with common.memory(agent) as memory:
        export = memory.export(
            topic=topic, project=project, include_versions=False, include_links=False, include_conflicts=False
        )
    return Material.of_export(export, kinds, system_clock())


def _from_file(path: Path, variables: Sequence[str] = passphrases.FIRST) -> Material:
    found = files.load(path)
    return Material(found.cells, found.warnings) if isinstance(found, Contents) else _opened(found, variables)


def _opened(container: vaults.Container, variables: Sequence[str]) -> Material:
    return Material.of_vault(container, *_unlock(container, variables))


def _unlock(container: vaults.Container, variables: Sequence[str]) -> tuple[Contents, Passphrase]:
    return unlocking(lambda typed: passphrases.unlock(container, typed, variables))


def _write_vault(
    common: Common, path: Path, material: Material, passphrase: Passphrase, *, replace: bool
) -> None:
    material.seal(path, passphrase, system_clock(), replace=replace)
    show_written(common, path, "vault", material)
