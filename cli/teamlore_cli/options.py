"""The options that every command has, and those that several share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from teamlore.settings import Settings, load_settings

if TYPE_CHECKING:
    from teamlore import Admin, Memory

FLAGS = ("--json", "--debug")
VALUED = ("--workspace", "--home", "--agent")

_PANEL = "Common options"
_COMMON = {
    "workspace": (str | None, None, "--workspace", "NAME", "The workspace, made on first use."),
    "home": (Path | None, None, "--home", "FOLDER", "The folder of the store and the config file."),
    "as_json": (bool, False, "--json", None, "Print one JSON document."),
    "debug": (bool, False, "--debug", None, "Log more, with tracebacks."),
}

Agent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="Act as this agent. Default: the administrator.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
]
Topic = Annotated[str | None, typer.Option("--topic", metavar="TOPIC", help="Only this topic.")]
Project = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="Only this project and the global records; * for all."),
]
Types = Annotated[
    list[str] | None, typer.Option("--type", metavar="TYPE", help="Only this type. Repeatable.")
]
AsOf = Annotated[
    str | None, typer.Option("--as-of", metavar="TIME", help="Read memory as it was stored then.")
]
Cursor = Annotated[str | None, typer.Option("--cursor", metavar="CURSOR", help="Where the last page ended.")]
IdempotencyKey = Annotated[
    str | None,
    typer.Option("--idempotency-key", metavar="KEY", help="Repeat it on a retry to write only once."),
]


@dataclass(frozen=True)
class Common:
    """What the common options said. A command takes it as its first parameter."""

    workspace: str | None
    home: Path | None
    as_json: bool
    debug: bool

    def settings(self, agent: str | None = None) -> Settings:
        return load_settings(agent=agent, workspace=self.workspace, home=self.home)

    def whole_store(
        self, why: str = "this covers every workspace. For one, use export and import"
    ) -> Settings:
        """The settings of a command that no workspace can be named for."""
        if self.workspace:
            raise typer.BadParameter(why, param_hint="--workspace")
        return self.settings()

    def agent_or(self, agent: str | None, default: str) -> str | None:
        """For a command that must never be the administrator, who sees all private records."""
        settings = self.settings(agent)
        return settings.agent if settings.api_key else settings.agent or default

    def memory(self, agent: str | None = None, *, background: bool = False) -> "Memory":
        from teamlore import Memory

        return Memory(agent=agent, workspace=self.workspace, home=self.home, background=background)

    def admin(self) -> "Admin":
        from teamlore import Admin

        return Admin(workspace=self.workspace, home=self.home)


def with_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it: with the common options in place of its first parameter."""
    own = list(inspect.signature(command).parameters.values())[1:]
    common = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[
                kind, typer.Option(flag, metavar=metavar, help=help, rich_help_panel=_PANEL)
            ],
        )
        for name, (kind, default, flag, metavar, help) in _COMMON.items()
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        command(Common(**{name: values.pop(name) for name in _COMMON}), **values)

    run.__signature__ = inspect.Signature([*own, *common])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *common)}
    return run


def subcommand(group: typer.Typer, name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds a command, with the common options, to a group."""
    return lambda command: group.command(name)(with_common_options(command))


def listed(values: list[str] | None) -> list[Any] | None:
    """The values of a repeatable option, each of which may hold several with commas between."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()] or None
