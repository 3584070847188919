"""A group of live parameters, such as a PID's gains, and changing several of them in one call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import ReinsError, not_found
from reins_mcp.links.link import Link
from reins_mcp.links.node_parameters import read_back, read_node, require_taken
from reins_mcp.links.parameters import CONFIG_LISTS, Parameter, change_request
from reins_mcp.links.writes import Request
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.paths import leaves
from reins_mcp.robot.graph.parameters import Located, split_group
from reins_mcp.robot.raw.publishing import quote
from reins_mcp.robot.raw.setting import integral_warnings, require_in_range
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import has_bounds
from reins_mcp.safety.policy import UNLIMITED
from reins_mcp.safety.step import Step

_CALL_SEC = 8


@dataclass(frozen=True)
class Group:
    """A snapshot of a node's parameters under one prefix, such as the gains of one PID."""

    node: str
    prefix: str
    ros_version: int
    declared: Mapping[str, Parameter]
    """The parameters by key. A key is a parameter's name without the prefix."""

    @property
    def values(self) -> dict[str, Any]:
        """Each parameter's value when the group was read, by its key."""
        return {key: parameter.value for key, parameter in self.declared.items()}

    def full_name(self, key: str) -> str:
        """The name by which the safety settings know the parameter with this key."""
        return Located(self.node, self.declared[key]).full_name

    def available_keys(self) -> dict[str, list[str]]:
        """The keys, grouped by type as dynamic_reconfigure does, such as under `doubles`."""
        keys: dict[str, list[str]] = {name: [] for name in CONFIG_LISTS.values()}
        for key, parameter in self.declared.items():
            keys.setdefault(CONFIG_LISTS.get(parameter.type, "others"), []).append(key)
        return keys

    def request(self, values: Mapping[str, Any]) -> Request:
        """Build the one service request that sets these values, given by key."""
        declared = {parameter.name: parameter for parameter in self.declared.values()}
        return change_request(self.node, self.ros_version, declared, self._named(values))

    async def change(self, link: Link, handle: Handle, values: Mapping[str, Any]) -> None:
        """Set the values together, and raise unless the node then holds them."""
        response = await handle.call(self.request(values), _CALL_SEC)
        held = await read_back(link, self.node, response, list(self._named(values)))
        require_taken(self.node, response, self._named(self.values), self._named(values), held)

    async def read_again(self, link: Link) -> "Group":
        """Return a new snapshot with the values that the node holds now."""
        return await read_group(link, self.node, self.prefix)

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {self.prefix + key: value for key, value in values.items()}


async def read_group(link: Link, name: str, prefix: str = "") -> Group:
    """Read the parameters of a node, or those under a prefix. Raises NotFoundError if there are none.

    On ROS 2, `/node/yaw/pid` stands for the parameters `yaw.pid.*` of `/node`, so one name serves both
    versions.
    """
    (node, group), version = await split_group(link, name), (await link.reader()).ros_version
    if version == 2:
        prefix = group + (f"{inner}." if (inner := prefix.strip(".")) else "")
    found = await read_node(link, node)
    declared = {key.removeprefix(prefix): each for key, each in found.items() if key.startswith(prefix)}
    if not declared:
        raise not_found(f"parameter of {node} under", prefix, found, "get_param with only `node` lists them.")
    return Group(node, prefix, version, declared)


class SetGroup(Job):
    """Sets several parameters of a running node in one call, and reads them back."""

    timeout_sec = 3 * _CALL_SEC

    def __init__(self, robot: Robot, name: str, given: Mapping[str, Any]) -> None:
        self._robot, self._name, self._given = robot, name, given
        self._held: dict[str, Any] | None = None

    async def check(self) -> None:
        """Read the group, check each key, type and range, and build the step from the current values."""
        self.group = group = await read_group(self._robot.link, self._name)
        try:
            self._wanted = {key: self._coerced(key, value) for key, value in _flat(self._given).items()}
        except ReinsError as error:
            error.data["available_keys"] = group.available_keys()
            raise
        request = group.request(self._wanted)
        names = tuple(map(group.full_name, self._wanted))
        bounded = has_bounds(request, self._robot.settings.safety)
        changes = ", ".join(
            f"{k} from {quote(group.values[k])} to {quote(v)}" for k, v in self._wanted.items()
        )
        self.step = Step(
            summary=f"In the running {resolve_name(self._name)}, change {changes}. "
            + " ".join([*self._warnings, "It is within safety.bounds." if bounded else UNLIMITED]),
            category=f"changes of {resolve_name(self._name)}",
            names=names,
            writes=(request,),
            resources=frozenset(names),
            limited=bounded,
            assumptions={"previous": json.dumps(self._previous, default=repr)},
        )

    def _coerced(self, key: str, value: Any) -> Any:
        if key not in self.group.declared:
            raise not_found(
                "key", key, self.group.declared, "Nothing was changed. available_keys has the keys."
            )
        parameter = self.group.declared[key]
        require_in_range(Located(self.group.node, parameter), wanted := parameter.coerce(value))
        return wanted

    @property
    def _warnings(self) -> list[str]:
        return [
            warning
            for key, value in self._wanted.items()
            for warning in integral_warnings(self.group.ros_version, self.group.declared[key], value)
        ]

    @property
    def _previous(self) -> dict[str, Any]:
        return {key: self.group.values[key] for key in self._wanted}

    async def run(self, handle: Handle) -> None:
        """Set the values. If that fails, read what the node holds for the report, and raise."""
        try:
            await self.group.change(self._robot.link, handle, self._wanted)
        except ReinsError as error:
            error.data["available_keys"] = self.group.available_keys()
            held = (await self.group.read_again(self._robot.link)).values
            self._held = {key: held.get(key) for key in self._wanted}
            raise
        self._held = self._wanted

    def report(self) -> dict[str, Any]:
        """The node, the previous and the requested values, and once known, the values that it holds."""
        report = {"node": self.group.node, "previous": self._previous, "requested": self._wanted}
        report |= {"warnings": self._warnings} if self._warnings else {}
        return report if self._held is None else report | {"values": self._held}


def _flat(given: Mapping[str, Any]) -> dict[str, Any]:
    """`{"pid": {"p": 1}}` is `pid.p`. A list stays one value."""
    return dict(leaves(dict(given), max_items=-1))
