"""Where a command's words go: results to standard output, progress and errors to standard error."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from teamlore import TeamloreError
from teamlore.formats.controls import without_controls

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

    from teamlore.transport import Progress


def console(*, stderr: bool = False) -> "Console":
    """Markup is off, because most of what is printed is text that others wrote."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def plain(text: object, style: str = "") -> "Text":
    """Text that cannot command the terminal."""
    from rich.text import Text

    return Text(without_controls(str(text).replace("\r\n", "\n")), style=style, overflow="fold")


def show(*parts: "RenderableType") -> None:
    """Print each part. A string is one line and is never wrapped, so that it can be copied."""
    out = console()
    for part in parts:
        out.print(plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))


def tell(line: str) -> None:
    """On standard error, so that standard output holds the result alone."""
    console(stderr=True).print(plain(line), soft_wrap=True)


def show_notes(notes: Iterable[str], label: str = "Note") -> None:
    for note in notes:
        console().print(plain(f"{label}: ", "yellow") + plain(note, "default"), soft_wrap=True)


def json_text(document: Any) -> str:
    """The controls that JSON leaves raw occur only in strings, where escaping them is valid."""
    return without_controls(json.dumps(document, ensure_ascii=False, separators=(",", ":")))


def show_json(document: Any) -> None:
    """One document."""
    print(json_text(document))


def quoted(argument: str) -> str:
    """As the user's shell needs it."""
    return subprocess.list2cmdline([argument]) if sys.platform == "win32" else shlex.quote(argument)


def show_error(error: TeamloreError, as_json: bool) -> None:
    if as_json:
        show_json(error.to_dict())
        return
    out = console(stderr=True)
    problems = [problem["message"] for problem in error.details.get("problems", ())]
    out.print(plain(f"{error.code}: ", "bold red") + plain(error.message, "not bold default"), soft_wrap=True)
    for message in problems:
        if message not in error.message:
            out.print(plain(f"  {message}"), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar for long work, shown only on a terminal."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    out = console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)
