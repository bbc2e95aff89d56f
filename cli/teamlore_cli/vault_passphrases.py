"""Asking for a vault's passphrase, where there is a terminal and the environment has none that serves."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from teamlore import ErrorCode, TeamloreError
from teamlore.formats.keepsake.passphrases import LockedError, Passphrase, from_environment
from teamlore_cli.prompts import on_a_terminal, typed_secret

T = TypeVar("T")


def unlocking(attempt: Callable[[list[str]], T]) -> T:
    """Run `attempt` on the passphrases typed so far, asking once for each vault that stays locked."""
    typed: dict[str, str] = {}
    while True:
        try:
            return attempt(list(typed.values()))
        except LockedError as error:
            name = error.details["file"]
            if name in typed or not on_a_terminal():
                raise
        typed[name] = typed_secret(f"Passphrase of {name}")


def to_seal_with(variables: Sequence[str]) -> Passphrase:
    if found := from_environment(variables):
        return found
    if not on_a_terminal():
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The new vault needs a passphrase. Set {variables[0]}, "
            "or run the command in a terminal to be asked.",
        )
    return Passphrase(typed_secret("New passphrase", twice=True))
