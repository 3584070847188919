"""How a function is declared to be a tool, a resource or a prompt."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from reins_mcp.toolsets.arguments import Arguments, Positive
from reins_mcp.toolsets.reply import Reply

Effect = Literal["read", "local", "stop", "write", "command"]
"""`local` changes only what Reins keeps. `write` passes the gate; `command` does too, and lasts."""

DEFAULT_WAIT_SEC = 45
Wait = Annotated[float, Field(ge=0, le=600)]
_GATED = {"confirm_token": (str | None, None, "From PENDING_CONFIRMATION.")}
_LASTING = {
    "wait_sec": (Wait, DEFAULT_WAIT_SEC, "Return by then; the command goes on."),
    "timeout_sec": (Annotated[Positive, Field(le=3600)] | None, None, "Stop the command by then."),
}


@dataclass(frozen=True)
class Tool:
    """An async function that is served as a tool. `tool` makes one, and explains its fields."""

    function: Callable[..., Awaitable[dict[str, Any] | Reply]]
    effect: Effect
    needs: str | None
    deadline_sec: float
    is_step: bool
    service: str | None
    plugin: str | None = field(default=None, kw_only=True)
    """The name of its toolset, if that is a plug-in's."""

    @property
    def name(self) -> str:
        """The name that clients call it by, which is the function's."""
        return self.function.__name__

    @property
    def toolset(self) -> str:
        """The name of the subpackage or plug-in that declares it."""
        return self.plugin or self.function.__module__.split(".")[2]

    @property
    def is_gated(self) -> bool:
        """Whether it may write to the robot, and so passes the safety gate."""
        return self.effect in ("write", "command")

    @functools.cached_property
    def shared_arguments(self) -> dict[str, Any]:
        """The arguments that its effect adds, such as `confirm_token`. The function gets those it names."""
        return (_GATED if self.is_gated else {}) | (_LASTING if self.effect == "command" else {})

    @functools.cached_property
    def arguments(self) -> Arguments:
        """Its description and the schema of all its arguments, the shared ones included."""
        return Arguments(self.function, self.shared_arguments)

    @functools.cached_property
    def parameters(self) -> list[str]:
        """The names of the function's parameters after the `Call`."""
        return list(inspect.signature(self.function).parameters)[1:]

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A call's arguments, checked and under the function's names."""
        return self.arguments.validate(given)

    def present(self, result: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return a result with the keys that the caller expects. Only an alias changes them."""
        return dict(result)


def tool(
    effect: Effect,
    *,
    needs: str | None = None,
    deadline_sec: float = 30,
    is_step: bool = False,
    service: str | None = None,
) -> Callable[[Callable[..., Awaitable[dict[str, Any] | Reply]]], Tool]:
    """Declare a tool. The function's first parameter is the `Call`, and its docstring may end with `Args:`.

    `needs` is the capability that the robot must have for the tool to be listed. With `service`, a ROS
    robot's default list has the tool only if the name of some service ends in that text. Time spent waiting
    for a command or for a person does not count towards `deadline_sec`.

    A tool whose effect is `read` or `local` can always be a step of a mission. Set `is_step` to allow that
    for a tool that writes to the robot. It must then call `call.run` once, change nothing before that call,
    and need nothing to run after it.
    """
    return lambda function: Tool(
        function, effect, needs, deadline_sec, is_step or effect in ("read", "local"), service
    )


@dataclass(frozen=True)
class Resource:
    """An async function that is served as an MCP resource at `uri`.

    A URI with `{name}` in it is a template, and those parts are the function's keyword arguments.
    """

    function: Callable[..., Awaitable[dict[str, Any]]]
    uri: str


def resource(uri: str) -> Callable[[Callable[..., Awaitable[dict[str, Any]]]], Resource]:
    """Declare a resource. Its first parameter is the `Call`."""
    return lambda function: Resource(function, uri)


@dataclass(frozen=True)
class Prompt:
    """A function that is served as an MCP prompt, under its name and docstring."""

    function: Callable[..., str]


def prompt(function: Callable[..., str]) -> Prompt:
    """Declare a prompt: a function from text arguments to the text of a user's message."""
    return Prompt(function)
