"""`teamlore mcp`."""

from typing import Annotated

import typer

from teamlore import Memory
from teamlore_cli.options import Common


def mcp(
    common: Common,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The author of its writes. Default: the client's name.")
    ] = None,
    tool_prefix: Annotated[
        str, typer.Option(metavar="P", help="Put it before each tool's name; offcut_ gives OFFCUT's names.")
    ] = "",
) -> None:
    """Serve the nine tools over standard input and output. An MCP client starts this for you.

    Example: teamlore mcp --agent planner
    """
    from teamlore.allocator import share_one_heap
    from teamlore.contract.names import agent_name
    from teamlore_mcp.stdio import serve_stdio

    settings = common.settings(agent)
    if settings.agent:
        agent_name(settings.agent)

    def open_memory(client_name: str) -> Memory:
        return common.memory(common.agent_or(agent, client_name), background=True)

    # A machine may run one of these for each agent.
    share_one_heap()
    serve_stdio(open_memory, tool_prefix)
