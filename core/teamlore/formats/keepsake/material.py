"""Cells on their way into a vault or a pack, from memory or from other files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

from teamlore.contract.results import ExportResult
from teamlore.formats.keepsake import comparing, files, vaults
from teamlore.formats.keepsake.cells import Cell
from teamlore.formats.keepsake.contents import Contents
from teamlore.formats.keepsake.from_records import cells_of
from teamlore.formats.keepsake.passphrases import Passphrase, doubts_about


@dataclass
class Material:
    """A vault that is made of other vaults inherits their `passphrase`, and the most `iterations`."""

    cells: list[Cell]
    warnings: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    passphrase: Passphrase | None = None
    iterations: int = vaults.ITERATIONS

    @classmethod
    def of_export(cls, export: ExportResult, include: Sequence[str], now: datetime) -> Self:
        """`include` names kinds of record that are otherwise held back."""
        cells, left_out = cells_of(export, include, now)
        return cls(cells, [] if cells else ["There are no records in it."], left_out)

    @classmethod
    def of_vault(cls, container: vaults.Container, contents: Contents, passphrase: Passphrase) -> Self:
        iterations = max(container.iterations, vaults.ITERATIONS)
        return cls(contents.cells, contents.warnings, passphrase=passphrase, iterations=iterations)

    def merged(self, other: Self) -> "Material":
        """Every id once."""
        found = comparing.difference(self.cells, other.cells)
        warnings = [*self.warnings, *other.warnings]
        if found.changed:
            later = sum(comparing.kept(old, new) is new for old, new in found.changed)
            warnings.append(
                f"Cells that differ under one id: {len(found.changed):,}. Kept from the first file: "
                f"{len(found.changed) - later:,}; from the second, as later versions: {later:,}. "
                "See: teamlore vault diff"
            )
        return Material(
            found.union(),
            warnings,
            passphrase=self.passphrase or other.passphrase,
            iterations=max(self.iterations, other.iterations),
        )

    def seal(self, path: Path, passphrase: Passphrase, now: datetime, *, replace: bool) -> None:
        """Write it as a vault. Doubts about the passphrase join its warnings."""
        self.warnings += doubts_about(passphrase)
        text = vaults.sealed(self.cells, passphrase.secret, now, self.iterations)
        files.save(path, text, "vault", replace=replace)
