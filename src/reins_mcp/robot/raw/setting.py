"""Changing a parameter, and reading it back."""

import json
import re
from typing import Any

from reins_mcp.errors import InvalidArgumentError, RobotError
from reins_mcp.links.node_parameters import read_back, require_taken
from reins_mcp.links.parameters import Parameter, change_request, is_same
from reins_mcp.links.writes import Assignment, Request, Write
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.paths import leaves
from reins_mcp.robot.graph.parameters import Located, locate
from reins_mcp.robot.raw.publishing import quote
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import has_bounds, written_names
from reins_mcp.safety.policy import UNLIMITED
from reins_mcp.safety.step import Step

_TIMEOUT_SEC = 8
_NOT_LIVE = (
    "It is stored on the parameter server. A running node or controller sees it only if it reads it again; "
    "most read theirs once, when they start or are loaded."
)
_GAIN = re.compile(r"[/.](k?[pid]|i_clamp(_min|_max)?|antiwindup)$", re.IGNORECASE)
_STORED_GAIN = (
    "A controller that is loaded does not see this gain change. set_dynamic_param changes live gains, "
    "and with dry_run lists their keys."
)
_LIVE_GAIN = (
    "This is a live gain: it acts at once, and is lost when the controller is reloaded. set_dynamic_param "
    "changes several together, and tune_pid proves them."
)
_INTEGRAL_GAIN = re.compile(r"(^|\.)k?i$", re.IGNORECASE)
_FROZEN_INTEGRAL = (
    "With i at 0, a recent ros2_control keeps the integral term that it has built up, and that goes on "
    "driving the motor. To clear it, set i_clamp_max and i_clamp_min to 0 too."
)


def integral_warnings(ros_version: int, parameter: Parameter, wanted: Any) -> list[str]:
    """One warning if this change turns off a ROS 2 PID's integral gain. Else none."""
    turns_off = _INTEGRAL_GAIN.search(parameter.name) and parameter.value and wanted == 0
    return [_FROZEN_INTEGRAL] if ros_version == 2 and turns_off else []


def require_in_range(located: Located, wanted: Any) -> None:
    """Raise InvalidArgumentError if the parameter is read-only, or `wanted` is outside its declared range."""
    parameter = located.parameter
    if parameter.read_only:
        raise InvalidArgumentError(f"{located.full_name} is read-only.", "Set it where it is launched.")
    low, high = parameter.minimum, parameter.maximum
    for _, number in leaves(wanted):
        if (low is not None and number < low) or (high is not None and number > high):
            raise InvalidArgumentError(
                f"{number:g} is outside the range of {located.full_name}, {low} to {high}.",
                "Nothing was changed. Give a value in that range.",
                range={"min": low, "max": high},
            )


class SetParameter(Job):
    """Sets one parameter, on a node or on ROS 1's parameter server, and reads it back."""

    timeout_sec = 20

    def __init__(self, robot: Robot, name: str, node: str | None, value: Any) -> None:
        self._robot, self._name, self._node, self._given = robot, name, node, value
        self._held: dict[str, Any] = {}

    async def check(self) -> None:
        """Find the parameter, convert the value to its type, and build the step from its current value."""
        link = self._robot.link
        self.located = located = await locate(link, self._name, self._node, may_be_new=True)
        self.wanted = located.parameter.coerce(self._given)
        self._version = (await link.reader()).ros_version
        self._writes: list[Write] = []
        if located.node:
            name = located.parameter.name
            self._writes += [
                change_request(located.node, self._version, {name: located.parameter}, {name: self.wanted})
            ]
            if self._version == 1:  # dynamic_reconfigure would set the nearest limit, which nobody approved.
                self.require_in_range()
        else:
            self._writes += await self._entries(located)
        bounded = all(has_bounds(write, self._robot.settings.safety) for write in self._writes)
        before = "nothing" if located.parameter.value is None else quote(located.parameter.value)
        self._warnings = integral_warnings(self._version, located.parameter, self.wanted)
        self.step = Step(
            summary=f"Set {located.full_name} from {before} to {quote(self.wanted)}. "
            + " ".join([*self._warnings, "It is within safety.bounds." if bounded else UNLIMITED]),
            category=f"changes of {located.full_name}",
            names=(located.full_name,) if located.node else tuple(write.name for write in self._writes),
            writes=tuple(self._writes),
            resources=frozenset({located.full_name}),
            moves=self._is_gain and located.node is not None,
            limited=bounded,
            assumptions={"previous": json.dumps(located.parameter.value, default=repr)},
        )

    def require_in_range(self) -> None:
        """Raise if the parameter is read-only, or the value is out of its range. Call after `check`."""
        require_in_range(self.located, self.wanted)

    async def run(self, handle: Handle) -> None:
        """Write the value, and raise unless it reads back the same."""
        link, parameter, (write, *_) = self._robot.link, self.located.parameter, self._writes
        if isinstance(write, Request) and (node := self.located.node):
            response = await handle.call(write, _TIMEOUT_SEC)
            held = await read_back(link, node, response, [parameter.name])
            self._held = {"value": held.get(parameter.name)}
            require_taken(
                node, response, {parameter.name: parameter.value}, {parameter.name: self.wanted}, held
            )
            return
        reader = await link.reader()
        try:
            for write in self._writes:
                await handle.set_parameter(Assignment(write.name, write.type, write.message))
                if not is_same(stored := await reader.get_parameter(write.name), write.message["value"]):
                    raise RobotError(
                        f"{write.name} reads back as {stored!r:.80}, not {write.message['value']!r:.80}.",
                        "A node may be writing it too, or rosapi's params_glob may hide it.",
                    )
        except RobotError:
            self._held = {"value": await reader.get_parameter(parameter.name)}
            raise
        self._held = {"value": await reader.get_parameter(parameter.name), "warnings": [_NOT_LIVE]}

    def report(self) -> dict[str, Any]:
        """The previous, requested and read-back values, with a warning on when the change takes effect."""
        described = self.located.describe()
        report = {"previous": described.pop("value"), **described, "requested": self.wanted, **self._held}
        if self._is_gain:
            report["warnings"] = [_LIVE_GAIN if self.located.node else _STORED_GAIN, *self._warnings]
        return report

    @property
    def _is_gain(self) -> bool:
        return any(_GAIN.search(name) for write in self._writes for name in written_names(write))

    async def _entries(self, located: Located) -> list[Assignment]:
        """One write for each leaf, so that the rules see every name and nothing else is wiped."""
        entries = _flatten(located.full_name, self.wanted)
        if not entries:
            raise InvalidArgumentError("The value is an empty object, which sets nothing.")
        existing = await (await self._robot.link.reader()).parameter_names()
        for entry in entries:
            for other in existing:
                if other.startswith(f"{entry.name}/") or entry.name.startswith(f"{other}/"):
                    raise InvalidArgumentError(
                        f"Setting {entry.name} would wipe {other}.", "Set each by its own name."
                    )
                if other == entry.name and isinstance(self.wanted, dict):
                    await self._require_plain(other)
            for _, leaf in leaves(entry.message):
                if leaf is None or (isinstance(leaf, int) and not -(2**31) <= leaf < 2**31):
                    raise InvalidArgumentError(f"ROS 1 cannot store {json.dumps(leaf)} in {entry.name}.")
        return entries

    async def _require_plain(self, name: str) -> None:
        if (await locate(self._robot.link, name, None)).node:
            raise InvalidArgumentError(f"{name} belongs to dynamic_reconfigure.", "Set it by its own name.")


def _flatten(name: str, value: Any) -> list[Assignment]:
    if not isinstance(value, dict):
        return [Assignment.of(resolve_name(name), value)]
    return [entry for key, item in value.items() for entry in _flatten(f"{name}/{key}", item)]
