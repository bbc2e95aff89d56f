"""Finds the command, runs it, and turns every failure into a message and an exit code."""

import gc
import io
import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from teamlore import ErrorCode, TeamloreError, __version__
from teamlore.errors import unexpected
from teamlore_cli import output
from teamlore_cli.options import FLAGS, VALUED, with_common_options

# Each command: its module in `commands`, its function or group there, and its heading in the help.
COMMANDS = {
    "demo": ("demo", "demo", "Start"),
    "connect": ("connect", "connect", "Start"),
    "doctor": ("doctor", "doctor", "Start"),
    "mcp": ("mcp", "mcp", "Start"),
    "serve": ("serve", "serve", "Start"),
    "context": ("context", "context", "Briefing"),
    "hook": ("hook", "hook", "Briefing"),
    "proxy": ("proxy", "proxy", "Briefing"),
    "add": ("writing", "add", "Memory"),
    "recall": ("reading", "recall", "Memory"),
    "inspect": ("reading", "inspect", "Memory"),
    "merge": ("reading", "merge", "Memory"),
    "conflicts": ("conflicts", "conflicts", "Memory"),
    "resolve": ("conflicts", "resolve", "Memory"),
    "forget": ("writing", "forget", "Memory"),
    "import": ("importing", "import_files", "Memory"),
    "watch": ("watch", "watch", "Memory"),
    "enrich": ("enrich", "enrich", "Memory"),
    "export": ("export", "export", "Memory"),
    "vault": ("vault", "GROUP", "Memory"),
    "rewards": ("rewards", "GROUP", "Rewards"),
    "publisher": ("publisher", "GROUP", "Rewards"),
    "workspace": ("workspace", "GROUP", "Administration"),
    "agent": ("agent", "GROUP", "Administration"),
    "person": ("person", "GROUP", "Administration"),
    "snapshot": ("snapshot", "GROUP", "Administration"),
    "audit": ("audit", "GROUP", "Administration"),
    "reindex": ("reindex", "reindex", "Administration"),
    "backup": ("backup", "backup", "Administration"),
    "restore": ("backup", "restore", "Administration"),
    "move": ("backup", "move", "Administration"),
    "store": ("store", "GROUP", "Administration"),
}

_HELP = """Shared memory for teams of AI agents.

Example: teamlore demo
"""


def main() -> None:
    """The entry point."""
    # Imports make hundreds of thousands of lasting objects. By default the collector would go over them
    # again and again, and once more at exit, which together is a tenth of a short command's time.
    gc.set_threshold(50_000, 20, 20)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Exit codes: 0 done, 1 refused or failed, 2 wrong usage."""
    _speak_utf8()
    arguments = _command_first([_as_utf8(argument) for argument in arguments])
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json, debug = "--json" in options, "--debug" in options
    logging.basicConfig(stream=sys.stderr, level=logging.WARNING, format="%(levelname)s %(message)s")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    for ours in ("teamlore", "teamlore_mcp"):
        logging.getLogger(ours).setLevel(logging.DEBUG if debug else logging.WARNING)
    try:
        app = build_app(arguments[0] if arguments and arguments[0] in COMMANDS else None)
        code = app(arguments or ["--help"], prog_name="teamlore", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        command = f" {arguments[0]}" if arguments and arguments[0] in COMMANDS else ""
        context = getattr(error, "ctx", None)
        path = context.command_path if context else f"teamlore{command}"
        message = f"{error.format_message().rstrip('.')}. See: {path} --help"
        output.show_error(TeamloreError(ErrorCode.VALIDATION, message), as_json)
        return 2
    except typer.Abort:
        return 1
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if debug:
            logging.getLogger("teamlore").exception("The command failed")
        output.show_error(_explained(error), as_json)
        return 1
    return code if isinstance(code, int) else 0


def build_app(only: str | None = None) -> typer.Typer:
    """The application with one command loaded, or with all of them."""
    app = typer.Typer(
        help=_HELP, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="rich"
    )
    app.callback()(_root)
    for name, (module, attribute, panel) in COMMANDS.items():
        if only in (None, name):
            command = getattr(import_module(f"teamlore_cli.commands.{module}"), attribute)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel)(with_common_options(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"teamlore {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _command_first(arguments: list[str]) -> list[str]:
    """The common options belong to each command, and people also type them in front of it."""
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in (*FLAGS, *VALUED):
        count += 2 if arguments[count] in VALUED else 1
    leading, rest = arguments[:count], arguments[count:]
    end = rest.index("--") if "--" in rest else len(rest)
    return [*rest[:end], *leading, *rest[end:]]


def _explained(error: Exception) -> TeamloreError:
    if isinstance(error, TeamloreError):
        return error
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return TeamloreError(ErrorCode.UNAVAILABLE, f"{place}{error.strerror}. Check the path and the disk.")
    return unexpected(error)


def _speak_utf8() -> None:
    """Pipes and files get UTF-8 whatever the locale. A terminal keeps its own encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _as_utf8(argument: str) -> str:
    """Under an ASCII locale, Python hands over UTF-8 bytes undecoded. A file's name must stay as it is."""
    with suppress(UnicodeError, OSError):
        if not argument.isprintable() and not os.path.lexists(argument):
            return argument.encode("utf-8", "surrogateescape").decode("utf-8")
    return argument
