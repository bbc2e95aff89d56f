"""The MCP server, whatever carries it. It only translates between MCP and `Memory`."""

import json
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from teamlore import ErrorCode, Memory, TeamloreError, __version__
from teamlore.contract import limits
from teamlore.errors import unexpected
from teamlore_mcp import offcut, prompts, resources
from teamlore_mcp.schemas import input_schema
from teamlore_mcp.tools import INSTRUCTIONS, TOOLS, Tool

RequestContext = ServerRequestContext[Any]
Work = Callable[[Memory], dict[str, Any]]

_JSON = "application/json"
_PREFIX = re.compile(r"[A-Za-z0-9_-]{0,40}")
_log = logging.getLogger(__name__)


class Host(Protocol):
    """What a transport gives the server."""

    def run(self, context: RequestContext, work: Work) -> Awaitable[dict[str, Any]]:
        """Do blocking work with the memory of whoever sent the request."""

    def arguments(self, received: dict[str, Any]) -> dict[str, Any]:
        """A tool's arguments as the client sent them."""

    def tools_listed(self, context: RequestContext) -> None:
        """The client has what it waits for at start-up, so slow preparations may begin."""


def build_server(host: Host, prefix: str = "") -> Server[Any]:
    """The nine tools under `prefix`, the resources and the prompt."""
    if not _PREFIX.fullmatch(prefix):
        raise TeamloreError(ErrorCode.VALIDATION, "A tool prefix has at most 40 letters, digits, _ and -.")
    tools = {prefix + tool.name: tool for tool in TOOLS}

    async def list_tools(context: RequestContext, _: object) -> types.ListToolsResult:
        listed = [_described(name, tool) for name, tool in tools.items()]
        host.tools_listed(context)
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: RequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        def work(memory: Memory) -> dict[str, Any]:
            if params.name not in tools:
                raise TeamloreError(ErrorCode.NOT_FOUND, f"There is no such tool. Use: {', '.join(tools)}.")
            operation, arguments = tools[params.name].operation.name, host.arguments(params.arguments or {})
            if prefix == offcut.PREFIX:
                return _for_offcut(memory, operation, arguments)
            return memory.call(operation, arguments)

        try:
            reply, failed = await _run(host, context, work), False
        except TeamloreError as error:
            _log.debug(
                "%s was refused with %s", params.name if params.name in tools else "A call", error.code
            )
            reply, failed = error.to_dict(), True
        content: list[types.ContentBlock] = [types.TextContent(text=_compact(reply))]
        return types.CallToolResult(content=content, structured_content=reply, is_error=failed)

    async def read_resource(
        context: RequestContext, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        try:
            found = await _run(host, context, lambda memory: resources.read_resource(memory, params.uri))
        except TeamloreError as error:
            raise _protocol_error(error) from None
        text = types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=_compact(found))
        return types.ReadResourceResult(contents=[text])

    async def get_prompt(
        context: RequestContext, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        arguments = host.arguments(params.arguments or {})
        try:
            found = await _run(
                host, context, lambda memory: prompts.read_prompt(memory, params.name, arguments)
            )
        except TeamloreError as error:
            raise _protocol_error(error) from None
        message = types.PromptMessage(role="user", content=types.TextContent(text=found["text"]))
        return types.GetPromptResult(description=prompts.CONTEXT.description, messages=[message])

    server: Server[Any] = Server(
        "teamlore",
        version=__version__,
        title="Teamlore",
        instructions=INSTRUCTIONS.format(p=prefix),
        # Without it, each call over HTTP lists all the tools, to see which arguments have headers.
        get_tool_input_schema=lambda name: input_schema(tools[name]) if name in tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_templates,
        on_read_resource=read_resource,
        on_list_prompts=_list_prompts,
        on_get_prompt=get_prompt,
    )
    # The SDK's own opens an OpenTelemetry span for each message, which nothing here exports.
    server.middleware.clear()
    return server


async def _run(host: Host, context: RequestContext, work: Work) -> dict[str, Any]:
    try:
        return await host.run(context, work)
    except TeamloreError:
        raise
    except Exception as error:
        _log.exception("A call failed")
        raise unexpected(error) from error


def _protocol_error(error: TeamloreError) -> MCPError:
    ours = error.code in (ErrorCode.NOT_FOUND, ErrorCode.VALIDATION, ErrorCode.TOO_LARGE)
    return MCPError(types.INVALID_PARAMS if ours else types.INTERNAL_ERROR, error.message, error.to_dict())


def _described(name: str, tool: Tool) -> types.Tool:
    return types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=input_schema(tool),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.idempotent,
            open_world_hint=False,
        ),
    )


async def _list_resources(context: RequestContext, _: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=uri, name=name, description=description, mime_type=_JSON)
            for uri, (name, description) in resources.RESOURCES.items()
        ]
    )


async def _list_prompts(context: RequestContext, _: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=[prompts.CONTEXT])


async def _list_templates(context: RequestContext, _: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(
        resource_templates=[
            types.ResourceTemplate(uri_template=uri, name=name, description=description, mime_type=_JSON)
            for uri, (name, description) in resources.TEMPLATES.items()
        ]
    )


def _for_offcut(memory: Memory, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
    result = memory.call(operation, offcut.our_arguments(operation, arguments))
    workspace = {}
    if operation in ("recall", "export"):
        nothing = {"maxItems": 0, "workspaceId": arguments.get("workspaceId")}
        workspace = memory.call("inspect", nothing)["overview"]["workspace"]
    extended = offcut.with_offcut_fields(operation, arguments, result, workspace)
    return extended if len(_compact(extended)) <= limits.REPLY else result


def _compact(reply: dict[str, Any]) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
