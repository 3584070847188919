"""Reading the parameters that a node holds itself: on ROS 1, those of a dynamic_reconfigure server."""

import asyncio
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp.errors import DeadlineError, RobotError, not_found
from reins_mcp.links.link import Link
from reins_mcp.links.parameters import TYPES, Parameter, config_entries, is_same, rcl_value, refusal
from reins_mcp.links.writes import Message, Request
from reins_mcp.messages.names import namespace

_TIMEOUT_SEC = 5
_UNDERSCORED = r"_\1"
_CONFIG_TYPES = {"int": "integer", "str": "string"}


async def nodes_with_parameters(link: Link) -> list[str]:
    """Return the nodes that offer parameter services: on ROS 1, the dynamic_reconfigure servers."""
    reader = await link.reader()
    suffix = "/set_parameters" if reader.ros_version == 1 else "/list_parameters"
    return sorted(namespace(service) for service in await reader.services() if service.endswith(suffix))


async def read_node(link: Link, node: str, names: Sequence[str] | None = None) -> dict[str, Parameter]:
    """A node's parameters with their descriptions: all, or those named, each of which must exist."""
    await link.require("node with parameters", node, lambda: nodes_with_parameters(link))
    if (await link.reader()).ros_version == 1:
        found = await _read_reconfigurable(link, node)
        return {name: found[name] for name in _choose(node, names, list(found))}
    listed = (await _ask(link, node, "ListParameters", {}))["result"]["names"]
    chosen = _choose(node, names, listed)
    values, descriptors = await asyncio.gather(
        _values(link, node, chosen),
        _each(link, node, "DescribeParameters", "descriptors", chosen),
    )
    return {name: _parameter(name, *parts) for name, *parts in zip(chosen, values, descriptors, strict=True)}


async def read_values(link: Link, node: str, prefix: str) -> dict[str, Any]:
    """Return a ROS 2 node's parameter values whose names start with `prefix`. Unset ones are left out."""
    listed = (await _ask(link, node, "ListParameters", {}))["result"]["names"]
    names = [name for name in listed if name.startswith(prefix)]
    values = zip(names, map(rcl_value, await _values(link, node, names)), strict=True)
    return {name: value for name, value in values if value is not None}


async def read_back(link: Link, node: str, response: Message, names: Sequence[str]) -> dict[str, Any]:
    """The values that a node holds after it answered a `change_request`."""
    if "config" in response:  # dynamic_reconfigure answers with all that it now holds.
        return {name: value for name, value in config_entries(response["config"]) if name in names}
    values = await _values(link, node, list(names))
    return {name: rcl_value(value) for name, value in zip(names, values, strict=True)}


def require_taken(
    node: str,
    response: Message,
    before: Mapping[str, Any],
    wanted: Mapping[str, Any],
    held: Mapping[str, Any],
) -> None:
    """Raise RobotError if the node refused, clamped or ignored a change. `held` is what was read back."""
    if reason := refusal(response):
        raise RobotError(f"{node} refused the change: {reason}", "Nothing was changed.", reason=reason)
    for name, value in wanted.items():
        if not is_same(held.get(name), value):
            how = "ignored" if is_same(held.get(name), before[name]) else "clamped or altered"
            raise RobotError(
                f"{node} {how} the value: {name} is {held.get(name)!r:.80}, not {value!r:.80}.",
                "get_param gives the parameter's range.",
            )


def _choose(node: str, names: Sequence[str] | None, known: list[str]) -> list[str]:
    for name in names or ():
        if name not in known:
            raise not_found(
                f"parameter in {node} named", name, known, "get_param with only `node` lists them."
            )
    return known if names is None else list(names)


async def _ask(link: Link, node: str, service: str, message: Message) -> Message:
    name = f"{node}/{re.sub(r'(?<=.)([A-Z])', _UNDERSCORED, service).lower()}"
    return await link.query(Request(name, f"rcl_interfaces/srv/{service}", message), _TIMEOUT_SEC)


async def _values(link: Link, node: str, names: list[str]) -> list[Message]:
    """One that is declared without a value empties the whole reply. The types tell which those are."""
    values: list[Message] = (
        (await _ask(link, node, "GetParameters", {"names": names}))["values"] if names else []
    )
    if len(values) == len(names):
        return values
    types = []
    if f"{node}/get_parameter_types" in await (await link.reader()).services():
        types = (await _ask(link, node, "GetParameterTypes", {"names": names}))["types"]
    given = (
        [name for name, kind in zip(names, types, strict=True) if kind] if len(types) == len(names) else names
    )
    found = dict(zip(given, await _each(link, node, "GetParameters", "values", given), strict=True))
    return [found.get(name, {}) for name in names]


async def _each(link: Link, node: str, service: str, key: str, names: list[str]) -> list[Message]:
    """A parameter that empties the whole reply is found by halving."""
    answers: list[Message] = (await _ask(link, node, service, {"names": names}))[key] if names else []
    if len(answers) == len(names):
        return answers
    if len(names) == 1:
        return [{}]
    halves = names[: len(names) // 2], names[len(names) // 2 :]
    return [answer for half in halves for answer in await _each(link, node, service, key, half)]


def _parameter(name: str, value: Message, descriptor: Message) -> Parameter:
    limits = next(iter(descriptor.get("floating_point_range") or descriptor.get("integer_range") or [{}]))
    notes = (descriptor.get("description"), descriptor.get("additional_constraints"))
    return Parameter(
        name,
        rcl_value(value),
        TYPES[value.get("type") or descriptor.get("type", 0)],
        " ".join(filter(None, notes)),
        limits.get("from_value"),
        limits.get("to_value"),
        limits.get("step"),
        read_only=descriptor.get("read_only", False),
        any_type=descriptor.get("dynamic_typing", False),
    )


async def _read_reconfigurable(link: Link, node: str) -> dict[str, Parameter]:
    """From the latched topics: a call with no changes would run the node's callback."""
    described, updated = asyncio.Queue[Message](), asyncio.Queue[Message]()
    leave = await (await link.reader()).listen(
        {
            f"{node}/parameter_descriptions": (
                "dynamic_reconfigure/msg/ConfigDescription",
                described.put_nowait,
            ),
            f"{node}/parameter_updates": ("dynamic_reconfigure/msg/Config", updated.put_nowait),
        }
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SEC):
            description, config = await described.get(), await updated.get()
    except TimeoutError:
        raise DeadlineError(f"{node} did not describe its parameters in {_TIMEOUT_SEC} s.") from None
    finally:
        leave()
    values, lows, highs = (dict(config_entries(c)) for c in (config, description["min"], description["max"]))
    found = {}
    for entry in (entry for group in description["groups"] for entry in group["parameters"]):
        name, kind = entry["name"], _CONFIG_TYPES.get(entry["type"], entry["type"])
        low, high = (
            _limit(side.get(name)) if kind in ("integer", "double") else None for side in (lows, highs)
        )
        found[name] = Parameter(name, values.get(name), kind, entry["description"], low, high)
    return found


def _limit(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
