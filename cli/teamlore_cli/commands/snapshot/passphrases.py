"""Asking for the passphrase of snapshots, which is never a flag."""

from collections.abc import Callable
from typing import TypeVar

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore_cli.output import tell
from teamlore_cli.prompts import on_a_terminal, typed_secret

T = TypeVar("T")

_TRIES = 3
_NEEDED, _WRONG = "passphraseNeeded", "wrongPassphrase"


def unlocking(attempt: Callable[[str | None], T], prompt: str = "Passphrase") -> T:
    """Run `attempt`. On a terminal, ask when it lacks the right passphrase; an empty answer gives up."""
    typed: str | None = None
    for _ in range(_TRIES):
        try:
            return attempt(typed)
        except TeamloreError as error:
            reason = error.details.get("reason")
            if reason not in (_NEEDED, _WRONG) or not on_a_terminal():
                raise
            if reason == _WRONG or typed:
                tell(error.message)
            answer = typer.prompt(prompt, default="", show_default=False, hide_input=True, err=True)
            if not answer:
                raise
            # One that was right but not enough is of crossed rotations, which need both.
            typed = f"{typed}\n{answer}" if typed and reason == _NEEDED else answer
    return attempt(typed)


def own_passphrase(variable: str) -> str:
    if not on_a_terminal():
        raise TeamloreError(
            ErrorCode.VALIDATION, f"--own-passphrase needs a terminal. Leave it out, and set {variable}."
        )
    return typed_secret("New passphrase", twice=True)
