"""A program's connection to one robot or a fleet, blocking or for asyncio."""

import asyncio
import os
from collections.abc import Coroutine, Generator, Mapping
from typing import Any, Self

from reins_mcp.api.background import Background
from reins_mcp.api.result import Result
from reins_mcp.api.tools import Tools
from reins_mcp.errors import SettingsError
from reins_mcp.robot.discovery.kinds import read_entries
from reins_mcp.settings.loading import load_robots
from reins_mcp.settings.sections import Mode, Settings

Targets = str | Mapping[str, str] | None
File = str | os.PathLike[str] | None


class Connection(Tools[Result]):
    """Each method is a tool. It returns the result, or raises a subclass of `ReinsError`.

    Ctrl-C during a call stops all that this connection is driving, and is raised when that is at rest.
    """

    def __init__(self, robots: list[Settings]) -> None:
        self._background = Background(robots)
        self._background.started.result()

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Call a tool by its name, such as a plug-in's."""
        answer = self._background.call(tool, arguments)
        try:
            return answer.result()
        except BaseException:
            if not answer.done():
                halting = self._background.halt()
                answer.cancel()
                halting.result()
            raise

    def close(self) -> None:
        """Stop all that this connection is driving, and disconnect. Raises if a stop is in doubt."""
        self._background.close().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncConnection(Tools[Coroutine[Any, Any, Result]]):
    """Each method is a tool, to be awaited. Cancelling a call stops its command."""

    def __init__(self, robots: list[Settings]) -> None:
        self._background = Background(robots)

    async def call(self, tool: str, /, **arguments: Any) -> Result:
        """Call a tool by its name, such as a plug-in's."""
        return await asyncio.wrap_future(self._background.call(tool, arguments))

    async def close(self) -> None:
        """Stop all that this connection is driving, and disconnect. Raises if a stop is in doubt."""
        await asyncio.wrap_future(self._background.close())

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await asyncio.wrap_future(self._background.started)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def connect(target: Targets = None, *, mode: Mode | None = None, config: File = None) -> Connection:
    """Connect in the background. Use the connection in a `with` block, or `close` it.

    Args:
        target: As for `--target`, such as "sim" or "ssh://USER@HOST". A mapping of names to these is a fleet.
        mode: By default "real", in which a person approves each write, and "sim" for the simulator.
        config: A YAML file of settings. The environment counts as it does for the server.
    """
    return Connection(_load(target, mode, config))


def connect_async(
    target: Targets = None, *, mode: Mode | None = None, config: File = None
) -> AsyncConnection:
    """Connect in the background. Use the connection in an `async with` block, or await it and `close` it.

    Args:
        target: As for `--target`, such as "sim" or "ssh://USER@HOST". A mapping of names to these is a fleet.
        mode: By default "real", in which a person approves each write, and "sim" for the simulator.
        config: A YAML file of settings. The environment counts as it does for the server.
    """
    return AsyncConnection(_load(target, mode, config))


def _load(target: Targets, mode: Mode | None, config: File) -> list[Settings]:
    if isinstance(target, Mapping):
        if not target:
            raise SettingsError("The fleet has no robots.", "Give each a name and a target.")
        targets = [f"{name}={url}" for name, url in target.items()]
    elif target == "":
        raise SettingsError("The target is empty.", "Give one, or None for that of the settings.")
    else:
        targets = [target] if target else []
    robots = load_robots(os.environ, os.fspath(config) if config else None, targets, mode)
    for settings in robots:
        read_entries(settings)
    return robots
