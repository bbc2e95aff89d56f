"""Asking the user. Questions go to standard error, and nothing waits where there is no terminal."""

import sys
from typing import Any

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore_cli.output import tell

_LONGEST_SECRET = 4096


def on_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(warning: str, question: str, details: dict[str, Any] | None = None) -> None:
    """For a command that was not given --yes. It returns only if the user agrees."""
    if not on_a_terminal():
        raise TeamloreError(ErrorCode.VALIDATION, f"{warning} To go on, add --yes.", details)
    tell(warning)
    typer.confirm(question, abort=True, err=True)


def typed_secret(label: str, *, twice: bool = False) -> str:
    """A new one is asked for `twice`, because a slip would lock for good whatever it guards."""
    return str(typer.prompt(label, hide_input=True, confirmation_prompt=twice, err=True))


def given_secret(label: str) -> str:
    """Typed at a terminal, or else all of standard input."""
    if on_a_terminal():
        return typed_secret(label)
    return sys.stdin.buffer.read(_LONGEST_SECRET).decode("utf-8-sig", "replace")
