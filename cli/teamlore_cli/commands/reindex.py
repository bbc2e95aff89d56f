"""`teamlore reindex`."""

from teamlore_cli import options
from teamlore_cli.options import Common
from teamlore_cli.output import progress_bar, show, show_json, show_notes


def reindex(common: Common, agent: options.Agent = None) -> None:
    """Embed every record that the current model has not, drop other models' vectors, and index afresh.

    Example: teamlore reindex
    """
    with common.memory(agent) as memory, progress_bar() as progress:
        result = memory.reindex(prune=True, progress=progress)
    if common.as_json:
        return show_json(result.to_dict())
    if result.model:
        show(f"Every record is embedded with {result.model}. Newly embedded: {result.embedded:,}.")
    return show_notes(result.notes)
