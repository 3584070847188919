"""The gains of a control loop, and the ranges within which `tune_pid` may change them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from reins_mcp.errors import InvalidArgumentError, NotReadyError, SafetyRejectedError
from reins_mcp.links.writes import StopStep, Write
from reins_mcp.robot.loop_wiring import LoopWiring
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.gains import Group, read_group
from reins_mcp.safety.actuator import Actuator

_MOST_TIMES_P = 50
_MOST_OUTER_P = 60.0
# Against p, in steps' holds: the shortest integral time and the longest derivative time.
_INTEGRAL_HOLDS, _DERIVATIVE_HOLDS = 0.02, 0.05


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
        """The node and the prefix as one name, such as `/controller/yaw/pid`."""
        return "/".join((self.group.node, *filter(None, self.group.prefix.split("."))))

    @property
    def gains(self) -> dict[str, float]:
        """The gains as they were read before tuning, under `p`, `i` and, if it has one, `d`."""
        return {term: self.group.values[key] for term, key in self.keys.items()}

    @property
    def original(self) -> dict[str, Any]:
        """The values from before tuning of all parameters that it may change.

        A parameter that is infinite, or null in JSON, is left out, so tuning does not change it.
        """
        changeable = (*self.keys.values(), "i_clamp", "i_clamp_min", "i_clamp_max", "antiwindup")
        values = self.group.values
        return {k: v for k, v in values.items() if k in changeable and v is not None and math.isfinite(v)}

    def describe_ranges(self) -> str:
        """Each gain's current value and the range that tuning may use, for the summary to approve."""
        sign = math.copysign(1, self.gains["p"])
        ranges = ", ".join(
            f"{term} (now {self.gains[term]:g}) between 0 and {sign * most + 0:g}"
            if most
            else f"{term} stays 0"
            for term, most in zip("pid", self.ceilings, strict=True)
            if term in self.keys
        )
        return f"{self.label}: {ranges}"

    def allows(self, gains: Mapping[str, float]) -> bool:
        """Whether the magnitudes of `p`, `i` and `d` are all within `ceilings`."""
        return all(abs(gains[term]) <= most for term, most in zip("pid", self.ceilings, strict=True))

    def values_for(self, gains: Mapping[str, float], clamp: float) -> dict[str, Any]:
        """Return the parameter values that set these gains, and turn on `antiwindup` if the PID has it.

        An integral clamp that is narrower than `clamp` is widened to it. Raises SafetyRejectedError for a
        gain that has the wrong sign or is over its ceiling.
        """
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


class OldGains(Actuator):
    """The gains from before a tuning. Putting them back is part of the tuning's stop."""

    can_move = False
    grant_class = "tuning"

    def __init__(self, pids: Sequence[Pid]) -> None:
        self.name = f"the gains of {pids[0].label}"
        self.is_replaced = False
        """Whether new gains have proved better, and so stay after a tuning that runs to its end."""
        self._requests = [pid.group.request(pid.original) for pid in reversed(pids)]

    def claims(self, write: Write) -> bool:
        """Always false: it only adds its requests to the stop, and limits no write."""
        return False

    def stop_writes(self) -> Sequence[StopStep]:
        """The requests that restore the original gains, the outermost loop first."""
        return self._requests

    def finish_writes(self) -> Sequence[StopStep]:
        """Nothing if the new gains are kept, and otherwise the requests that restore the old ones."""
        return () if self.is_replaced else self._requests


async def read_pids(robot: Robot, wiring: LoopWiring, step_sec: float) -> list[Pid]:
    """Read each PID of a loop, innermost first, and work out the ceilings for its gains.

    Raises InvalidArgumentError if one has no `p` and `i` parameters, and NotReadyError if its `p` is 0.
    """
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
