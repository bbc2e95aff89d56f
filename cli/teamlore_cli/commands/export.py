"""`teamlore export`."""

import io
import sys
from typing import Annotated

import typer

from teamlore.formats.writing import Format, format_of, save_export, write_export
from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json


def export(
    common: Common,
    format: Annotated[
        Format | None, typer.Option(help="Only json is lossless. Default: by the file's ending, else json.")
    ] = None,
    output: options.Output = None,
    topic: options.Topic = None,
    project: options.Project = None,
    agent: options.Agent = None,
) -> None:
    """Write out all the memory that you may see.

    Example: teamlore export -o memory.json
    """
    chosen = format or (format_of(output) if output else "json")
    if common.as_json and output is None and chosen != "json":
        raise typer.BadParameter(
            f"{chosen} and --json both want standard output, so give -o", param_hint="--format"
        )
    with common.memory(agent) as memory:
        result = memory.export(topic=topic, project=project)
    if output is not None:
        save_export(result, chosen, output)
    if common.as_json:
        show_json(result.to_dict())
    elif output is not None:
        show(f"Wrote {output}. Records: {len({version.record_id for version in result.records}):,}.")
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(newline="")
        write_export(result, chosen, sys.stdout)
