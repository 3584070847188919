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
# A write cannot hold an infinite number, so these take the place of clamps that were infinite.
_UNLIMITED = {"i_clamp_min": -1e30, "i_clamp_max": 1e30}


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

    @property
    def clearing(self) -> dict[str, Any]:
        """The values that clear the stored integral term when `i` goes back to 0. Empty if none are needed.

        From version 4.5 on, ROS 2's control_toolbox stores the term and not the integral of the error. With
        `i` at 0 that term never changes again, and would drive the motor for ever. Clamps of 0 remove it.
        """
        values, old = self.group.values, self.original
        clamps = [key for key in _UNLIMITED if key in values] + ["i_clamp"] * ("i_clamp" in old)
        if self.group.ros_version == 1 or self.gains["i"] or all(values[key] == 0 for key in clamps):
            return {}
        return dict.fromkeys(clamps, 0.0) | ({"antiwindup": True} if "antiwindup" in old else {})

    @property
    def unlimited(self) -> dict[str, float]:
        """Very wide values for the clamps of `clearing` that were infinite."""
        return {key: _UNLIMITED[key] for key in self.clearing if key not in self.original}

    def steps_to(
        self, values: Mapping[str, Any], present: Mapping[str, Any], output: float
    ) -> list[dict[str, Any]]:
        """The changes that lead from `present` to `values`. A control cycle must pass between them.

        Before version 4.5, control_toolbox multiplies `i` by the integral of all past error, which also grows
        while `i` is 0. Raising `i` or a clamp would then kick the motor. So the new `i` comes first, with
        clamps that allow no more than the present term, and `antiwindup` cuts the stored integral to fit.
        """
        old, i = self.original, self.keys["i"]
        clamps = {key: old[key] for key in ("i_clamp", *_UNLIMITED) if key in old}
        if not values.get("antiwindup") or (present["antiwindup"] and abs(values[i]) <= abs(present[i])):
            return [dict(values)]
        if not clamps:
            return [{"antiwindup": True}, dict(values)]
        most = abs(output) if present[i] else 0.0
        narrow = {key: min(max(present[key], -most), most) + 0.0 for key in clamps}
        return [{i: values[i], "antiwindup": True, **narrow}, clamps | dict(values)]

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
        self._pids = pids
        self.values = [pid.original for pid in pids]
        """What the stop now sets in each PID."""
        self._cleared: set[int] = set()

    @property
    def clears_integral(self) -> bool:
        """Whether the stop now sets some integral clamps to 0."""
        return bool(self._cleared)

    def prepare_for(self, index: int, values: Mapping[str, Any]) -> None:
        """Call before a PID gets these values. If they start an integral term, the stop will clear it."""
        pid = self._pids[index]
        if values[pid.keys["i"]] and pid.clearing:
            self.values[index] = pid.original | pid.clearing
            self._cleared.add(index)

    def reopen_clamps(self) -> list[str]:
        """Have the stop set the old clamps again. Returns the full names of those that were infinite."""
        names: list[str] = []
        while self._cleared:
            pid = self._pids[index := self._cleared.pop()]
            self.values[index] = pid.original | pid.unlimited
            names += map(pid.group.full_name, pid.unlimited)
        return names

    def possible_writes(self) -> list[Write]:
        """Every request that its stop may come to send, for the policy to check."""
        changes = ((pid, extra) for pid in self._pids for extra in ({}, pid.clearing, pid.unlimited))
        requests = [pid.group.request(pid.original | extra) for pid, extra in changes]
        return [each for index, each in enumerate(requests) if each not in requests[:index]]

    def claims(self, write: Write) -> bool:
        """Always false: it only adds its requests to the stop, and limits no write."""
        return False

    def stop_writes(self) -> Sequence[StopStep]:
        """The requests that restore the original gains, the outermost loop first."""
        return [pid.group.request(own) for pid, own in zip(self._pids, self.values, strict=True)][::-1]

    def finish_writes(self) -> Sequence[StopStep]:
        """Nothing if the new gains are kept, and otherwise the requests that restore the old ones."""
        return () if self.is_replaced else self.stop_writes()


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
