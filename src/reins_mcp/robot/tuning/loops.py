"""A control loop as `tune_pid` sees it: where its setpoint goes, what it reports, and its gains."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from reins_mcp.errors import InvalidArgumentError, NotReadyError, SafetyRejectedError
from reins_mcp.links.writes import Message
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.tuning.gains import Group, read_group
from reins_mcp.robot.tuning.joints import available_effort, known_joints
from reins_mcp.signals.gimbal_names import find_axis
from reins_mcp.signals.trial import Signals

_MOST_TIMES_P = 50
_MOST_OUTER_P = 60.0
# Against p, in steps' holds: the shortest integral time and the longest derivative time.
_INTEGRAL_HOLDS, _DERIVATIVE_HOLDS = 0.02, 0.05
_GIMBAL_CYCLE_SEC = 0.001


@dataclass(frozen=True)
class Wiring:
    command_topic: str
    command_field: str
    extra_fields: Message | None
    signals: Signals
    gains: Sequence[tuple[str, str]]
    """The node and the prefix of each PID, innermost first."""
    effort_limit: float | None = None
    cycle_sec: float | None = None
    is_motor: bool = False

    def fields(self) -> dict[str, list[str]]:
        """The paths to capture on each topic, the feedback's first."""
        signals, paths = self.signals, dict[str, list[str]]()
        for name in dict.fromkeys(
            filter(None, (signals.feedback, signals.setpoint, signals.output, signals.velocity))
        ):
            topic, path = split_field(name)
            paths.setdefault(topic, []).append(path)
        return paths


def split_field(name: str) -> tuple[str, str]:
    topic, _, path = name.partition(".")
    if not name.startswith("/") or not path:
        raise InvalidArgumentError(
            f"{name!r} does not name a topic and a field.", "Write it as /topic.field."
        )
    return resolve_name(topic), path


async def gimbal_wiring(robot: Robot, name: str) -> Wiring:
    commanded = (await robot.discovery.require("gimbal")).details["topics"]
    topics = await robot.link.topics()
    axis = find_axis(
        [t for t in topics if t.startswith(tuple(c.removesuffix("command") for c in commanded))], name
    )
    if not (direction := gimbal.direction_of(axis)):
        raise InvalidArgumentError(f"{axis.namespace} is named neither yaw nor pitch.", "Give it as `loop`.")
    joint = gimbal.joint_of(await known_joints(robot), direction)
    signals = Signals(
        f"{axis.position_topic}.set_point",
        f"{axis.position_topic}.process_value",
        f"{axis.effort_topic}.command",
        f"{axis.effort_topic}.process_value" if axis.cascade else None,
        angle=True,
    )
    gains = [(node, "") for node in dict.fromkeys((axis.effort_gains, axis.position_gains))]
    effort = available_effort(joint) if joint else None
    return Wiring(
        f"{axis.controller}/command",
        f"traj_{direction}",
        None,
        signals,
        gains,
        effort,
        _GIMBAL_CYCLE_SEC,
        is_motor=True,
    )


@dataclass(frozen=True)
class Pid:
    """The live parameters of one PID."""

    group: Group
    keys: Mapping[str, str]
    """What the node calls p, i and d. It may lack d."""
    ceilings: tuple[float, float, float]
    """The largest size that each may be given."""

    @property
    def label(self) -> str:
        return "/".join((self.group.node, *filter(None, self.group.prefix.split("."))))

    @property
    def gains(self) -> dict[str, float]:
        return {term: self.group.values[key] for term, key in self.keys.items()}

    @property
    def original(self) -> dict[str, Any]:
        """All that tuning may change, as it was."""
        changeable = (*self.keys.values(), "i_clamp", "i_clamp_min", "i_clamp_max", "antiwindup")
        return {
            key: value for key, value in self.group.values.items() if key in changeable and value is not None
        }

    def describe_ranges(self) -> str:
        sign = math.copysign(1, self.gains["p"])
        ranges = ", ".join(
            f"{term} (now {self.gains[term]:g}) between 0 and {sign * most + 0:g}"
            for term, most in zip("pid", self.ceilings, strict=True)
            if term in self.keys
        )
        return f"{self.label}: {ranges}"

    def values_for(self, gains: Mapping[str, float], clamp: float) -> dict[str, Any]:
        """The parameters for these gains. A clamp is only ever widened."""
        for (term, gain), most in zip(gains.items(), self.ceilings, strict=True):
            if gain * self.gains["p"] < 0 or abs(gain) > 1.001 * most:
                raise SafetyRejectedError(
                    f"The model asks for {term} = {gain:g} in {self.label}, outside the approved range.",
                    "If the sign is wrong, check that output_field is this controller's own output.",
                    rule="intent",
                )
        limits = dict(zip("pid", self.ceilings, strict=True))
        values = {key: math.copysign(min(abs(gains[t]), limits[t]), gains[t]) for t, key in self.keys.items()}
        old = self.original
        if gains["i"]:
            clamps = {"i_clamp": clamp, "i_clamp_max": clamp, "i_clamp_min": -clamp}
            values |= {key: value for key, value in clamps.items() if key in old and abs(old[key]) < clamp}
            values |= {"antiwindup": True} if "antiwindup" in old else {}
        return values


async def read_pids(robot: Robot, wiring: Wiring, step_sec: float) -> list[Pid]:
    pids = []
    for index, (node, prefix) in enumerate(wiring.gains):
        group = await read_group(robot.link, node, prefix)
        doubles = group.available_keys()["doubles"]
        keys = {term: key for term in "pid" for key in doubles if key.lower() in (term, f"k{term}")}
        if not {"p", "i"} <= keys.keys():
            raise InvalidArgumentError(
                f"{group.node} has no parameters {group.prefix}p and {group.prefix}i.",
                "Give gains_prefix.",
                available_keys=group.available_keys(),
            )
        if not (p := abs(group.values[keys["p"]])):
            raise NotReadyError(f"p of {node} is 0, so the loop is open.", "Give it a small p first.")
        most = _MOST_TIMES_P * p
        wanted = (most, most / (_INTEGRAL_HOLDS * step_sec), most * _DERIVATIVE_HOLDS * step_sec)
        if len(wiring.gains) > 1:
            wanted = (max(p, _MOST_OUTER_P), 0.0, 0.0) if index else (*wanted[:2], 0.0)
        pid = Pid(group, keys, wanted)
        first, second, third = (
            min(most, _allowed(robot, pid, t)) for t, most in zip("pid", wanted, strict=True)
        )
        pids.append(dataclasses.replace(pid, ceilings=(first, second, third)))
    return pids


def _allowed(robot: Robot, pid: Pid, term: str) -> float:
    """What the parameter's own range and `safety.bounds` leave, on the side of zero where p is."""
    if term not in pid.keys:
        return 0.0
    parameter = pid.group.declared[pid.keys[term]]
    bound = robot.settings.safety.bounds.get(pid.group.full_name(pid.keys[term]))
    ranges = [(parameter.minimum, parameter.maximum), *(bound.fields.values() if bound else ())]
    ends = (pair[pid.gains["p"] > 0] for pair in ranges)
    return min((abs(end) for end in ends if end is not None), default=math.inf)


def as_yaml(pids: Sequence[Pid], values: Sequence[Mapping[str, Any]]) -> str:
    """The parameters as the controller's configuration file has them."""
    tree: dict[str, Any] = {}
    for pid, own in zip(pids, values, strict=True):
        group, branch = pid.group, tree
        above = [group.node, "ros__parameters"] if group.ros_version == 2 else group.node[1:].split("/")
        *nested, start = group.prefix.split(".")
        for name in (*above, *nested):
            branch = branch.setdefault(name, {})
        branch |= {start + key: value for key, value in (pid.original | dict(own)).items()}
    return yaml.safe_dump(tree, sort_keys=False)
