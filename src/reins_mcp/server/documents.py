"""The handlers of MCP's requests for resources and prompts."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import mcp_types as types
import orjson
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.shared.uri_template import UriTemplate

from reins_mcp.errors import DeadlineError, InvalidArgumentError, ReinsError, did_you_mean
from reins_mcp.safety.caller import Caller
from reins_mcp.toolsets.access import Access
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.declaring import Resource
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.reply import Reply

Context = ServerRequestContext[Any]
Page = types.PaginatedRequestParams | None

ACCESS = "reins.access"
"""The key of an ASGI scope that holds the request's `Access`."""

_JSON = "application/json"
_DEADLINE_SEC = 30


def access_of(context: Context) -> Access:
    """What the request's key allows. Where there are no keys, everything."""
    access: Access = getattr(context.request, "scope", {}).get(ACCESS) or Access()
    return access


class Documents:
    """Lists and serves resources and prompts. In a fleet, a resource's URI ends in `?robot=NAME`."""

    def __init__(self, fleet: Fleet, catalogue: Catalogue) -> None:
        self._fleet = fleet
        self._query = "{?robot}" if fleet.has_names else ""
        self._catalogue = catalogue

    async def list_resources(self, context: Context, page: Page) -> types.ListResourcesResult:
        """List the resources with a fixed URI. A fleet has none, since each takes `?robot=`."""
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=found.uri, mime_type=_JSON, **_titles(found.function))
                for found in self._listed_resources()
                if "{" not in found.uri + self._query
            ]
        )

    async def list_templates(self, context: Context, page: Page) -> types.ListResourceTemplatesResult:
        """List the resources whose URI has a variable part."""
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(
                    uri_template=found.uri + self._query, mime_type=_JSON, **_titles(found.function)
                )
                for found in self._listed_resources()
                if "{" in found.uri + self._query
            ]
        )

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        """Read a resource as JSON. A failure is in that JSON; only an unknown URI raises MCPError."""
        resources = self._catalogue.resources()
        uri, _, robot = params.uri.partition("?robot=")
        for found in resources:
            if (parts := UriTemplate.parse(found.uri).match(uri)) is not None:
                text = orjson.dumps(
                    Reply(await self._read(found, parts, unquote(robot), access_of(context))).fitted()
                ).decode()
                return types.ReadResourceResult(
                    contents=[types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)]
                )
        hint = did_you_mean(params.uri, [found.uri for found in resources])
        raise MCPError(types.INVALID_PARAMS, f"There is no resource {params.uri}.{hint}", {"uri": params.uri})

    async def list_prompts(self, context: Context, page: Page) -> types.ListPromptsResult:
        """List the prompts of the listed toolsets, with their arguments."""
        prompts = []
        for toolset in self._catalogue.toolsets(*self._fleet.robots):
            for found in toolset.prompts:
                parameters = inspect.signature(found.function).parameters.values()
                arguments = [
                    types.PromptArgument(name=p.name, required=p.default is p.empty) for p in parameters
                ]
                prompts.append(types.Prompt(arguments=arguments, **_titles(found.function)))
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        """Return a prompt as one user message. Raises MCPError for a wrong name or argument."""
        functions = {found.function.__name__: found.function for found in self._catalogue.prompts()}
        if params.name not in functions:
            hint = did_you_mean(params.name, functions)
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt {params.name}.{hint}")
        try:
            arguments = inspect.signature(functions[params.name]).bind(**(params.arguments or {})).arguments
        except TypeError as error:
            raise MCPError(types.INVALID_PARAMS, f"{params.name}: {error}.") from None
        content = types.TextContent(text=functions[params.name](**arguments))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    def _listed_resources(self) -> list[Resource]:
        return [
            found for toolset in self._catalogue.toolsets(*self._fleet.robots) for found in toolset.resources
        ]

    async def _read(
        self, found: Resource, parts: dict[str, Any], name: str, access: Access
    ) -> dict[str, Any]:
        try:
            if self._fleet.has_names and not name:
                raise InvalidArgumentError("This server has a fleet.", "End the URI with ?robot=NAME.")
            access.check_robot(name := name and self._fleet.name_of(name))
        except ReinsError as error:
            return error.result()
        host = self._fleet.hosts[name]
        robot = host.robot
        try:
            async with asyncio.timeout(_DEADLINE_SEC):
                data = await found.function(Call(host, robot, Caller(found.uri, parts)), **parts)
        except TimeoutError:
            data = DeadlineError(f"{found.uri} was not read within {_DEADLINE_SEC} s.").result()
        except ReinsError as error:
            data = error.result()
        return {"success": True, **data, **({"simulated": True} if robot.is_simulated else {})}


def _titles(function: Callable[..., Any]) -> dict[str, Any]:
    return {"name": function.__name__, "description": inspect.getdoc(function)}
