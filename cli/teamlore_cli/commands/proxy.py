"""`teamlore proxy`."""

import sys
from typing import Annotated

import typer

from teamlore import Memory
from teamlore_cli.options import Common, Project
from teamlore_cli.output import show, show_json

_AGENT = "proxy"


def proxy(
    common: Common,
    upstream: Annotated[str, typer.Option("--upstream", metavar="URL", help="The provider's base URL.")],
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", min=0, max=65535, help="0 takes a free one.")
    ] = 4100,
    project: Project = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(
            "--max-tokens",
            metavar="N",
            min=1,
            max=2**31 - 1,
            help="The most that a pack takes. Default: 4000.",
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Read and report as this agent. Default: {_AGENT}.")
    ] = None,
) -> None:
    """Pass OpenAI and Anthropic calls on to a provider, adding what the team knows to the system prompt.

    Example: teamlore proxy --upstream https://openrouter.ai/api/v1
    """
    from teamlore.contract.names import agent_name
    from teamlore.packs.building import DEFAULT_TOKENS
    from teamlore_api.logs import log_as_json
    from teamlore_api.proxy.running import run_proxy

    def announce(url: str) -> None:
        if common.as_json:
            show_json({"url": url})
        else:
            show(
                f"Teamlore's proxy is listening on {url}. Give a client one of:",
                f"  OPENAI_BASE_URL={url}/v1",
                f"  ANTHROPIC_BASE_URL={url}",
            )
        sys.stdout.flush()

    if reader := common.agent_or(agent, _AGENT):
        agent_name(reader)
    memory = Memory(
        agent=reader, workspace=common.workspace, home=common.home, project=project, background=True
    )
    log_as_json(debug=common.debug)
    run_proxy(memory, upstream, port, max_tokens or DEFAULT_TOKENS, announce)
