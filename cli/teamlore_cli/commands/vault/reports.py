"""What the vault commands say."""

from pathlib import Path

from teamlore.formats.keepsake.cells import Cell, merkle_root
from teamlore.formats.keepsake.comparing import Difference
from teamlore.formats.keepsake.material import Material
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes


def show_difference(common: Common, found: Difference, warnings: list[str]) -> None:
    if common.as_json:
        show_json(
            {
                "same": found.same,
                "added": [cell.to_dict() for cell in found.added],
                "removed": [cell.to_dict() for cell in found.removed],
                "changed": [{"first": old.to_dict(), "second": new.to_dict()} for old, new in found.changed],
                "unchanged": len(found.unchanged),
                "warnings": warnings,
            }
        )
    else:
        show(
            *(f"+ {cell.id} {_excerpt(cell)}" for cell in found.added),
            *(f"- {cell.id} {_excerpt(cell)}" for cell in found.removed),
            *(f"~ {new.id} ({_changes(old, new)}) {_excerpt(new)}" for old, new in found.changed),
            f"Added: {len(found.added):,}. Removed: {len(found.removed):,}. "
            f"Changed: {len(found.changed):,}. Unchanged: {len(found.unchanged):,}.",
        )
        show_notes(warnings, "Warning")


def show_written(common: Common, path: Path, kind: str, material: Material) -> None:
    count, root = len(material.cells), merkle_root(material.cells)
    if common.as_json:
        facts = {"file": str(path), "kind": kind, "cells": count, "merkle": root}
        return show_json({**facts, "leftOut": material.left_out, "warnings": material.warnings})
    plain = ", which is not encrypted" if kind == "pack" else ""
    show(f"Wrote {path}{plain}. Cells: {count:,}.", f"Merkle root: {root}", *left_out_lines(material))
    return show_notes(material.warnings, "Warning")


def left_out_lines(material: Material) -> list[str]:
    counts = ", ".join(f"{kind} {count:,}" for kind, count in material.left_out.items())
    return [f"Left out: {counts}. To add them: --include {','.join(material.left_out)}"] if counts else []


def _excerpt(cell: Cell) -> str:
    line = " ".join(cell.text.split())
    return line if len(line) <= 70 else f"{line[:67]}..."


def _changes(old: Cell, new: Cell) -> str:
    before = old.payload()
    return ", ".join(member for member, value in new.payload().items() if value != before[member])
