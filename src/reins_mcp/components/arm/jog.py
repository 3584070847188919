"""Jogging: a velocity for the tool or the joints, as MoveIt Servo and twist controllers take it.

No path is known beforehand, so the joints are watched, and the arm is stopped before a limit or a contact.
"""

import asyncio
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

from reins_mcp.components.arm.actuator import ArmActuator
from reins_mcp.components.arm.manipulator import (
    Manipulator,
    joint_states_of,
    manipulator_of,
    require_permitted,
)
from reins_mcp.components.arm.planning import Options, build_problem
from reins_mcp.components.arm.wiring import JOINT_JOG, ArmWiring
from reins_mcp.errors import (
    CapabilityUnavailableError,
    InvalidArgumentError,
    NotReadyError,
    ReinsError,
    SafetyRejectedError,
    SafetyStopError,
    as_safety_stop,
)
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.problem import Problem
from reins_mcp.links.writes import Message, Publish, StopStep, Write
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.robot.component import base_resources
from reins_mcp.robot.joint_states import JointStates, Sample
from reins_mcp.robot.raw.publishing import HeldMessage, quote
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.step import Step

UNWATCHED = "The robot gives no description, so Reins watches neither joint limits nor collisions."
WATCHED = "It is stopped before a joint limit or an obstacle of the scene."
# How far ahead the joints' motion is followed: the time for a zero to take effect.
_AHEAD_SEC = 0.4
_SPEED_WINDOW = 4
_SETTLE_SEC, _REST_SEC, _COLLISION_SEC = 0.5, 3, 0.05


class JoggedArm(ArmActuator):
    """An arm during one jog, with its joints monitored. Create it with `open`."""

    def __init__(
        self, robot: Robot, wiring: ArmWiring, topic: str, states: JointStates, arm: Manipulator | None
    ) -> None:
        super().__init__(robot, wiring)
        self.states, self.arm, self._topic = states, arm, topic
        self.joints: Sequence[str] = ()
        self._history: deque[dict[str, Sample]] = deque(maxlen=_SPEED_WINDOW)
        self._problem: Problem | None = None
        self._touching: set[str] = set()
        self._fault: ReinsError | None = None

    @classmethod
    async def open(cls, robot: Robot, wiring: ArmWiring, topic: str) -> Self:
        """Prepare a jog on `topic`. Raises unless the arm may move and is measured at rest."""
        require_permitted(robot)
        states, arm = await joint_states_of(robot, wiring), None
        with suppress(CapabilityUnavailableError):
            arm = await manipulator_of(robot, wiring)
        jogged = cls(robot, wiring, topic, states, arm)
        with states.following():
            chains = [name for group in arm.model.longest_chains() for name in group.joints] if arm else ()
            jogged.joints = list(dict.fromkeys(chains or states.positions))
            await states.wait(jogged.joints, FIRST_MESSAGE_SEC)
            if not await states.comes_to_rest(arm.model if arm else None, jogged.joints, _SETTLE_SEC):
                raise NotReadyError(
                    "The arm is not seen to be at rest.", "Wait for it to stop, or call stop."
                )
        if arm:
            jogged._problem, _ = await build_problem(arm, Group("", tuple(jogged.joints), None), Options())
            jogged._touching = await jogged._contacts(arm, jogged._problem)
        return jogged

    @property
    def resources(self) -> frozenset[str]:
        """The arm's resources, and the base's too.

        The scene's obstacles are valid only while the base stands still.
        """
        return super().resources | base_resources(self.robot)

    def check(self, write: Write) -> None:
        """Refuse joint speeds or tool speeds over the limits, and a JointJog with displacements."""
        if write.name == self._topic and write.type == JOINT_JOG:
            self._check_joint_jog(write.message)
        else:
            check_tool_speed(self.robot, write)

    def _check_joint_jog(self, message: Message) -> None:
        names, speeds = message.get("joint_names", ()), message.get("velocities", ())
        if any(message.get("displacements", ())):
            raise SafetyRejectedError(
                "Reins repeats a jog message, so it cannot limit the speed of displacements.",
                "Give velocities.",
                rule="arm",
            )
        if len(names) != len(speeds):
            raise InvalidArgumentError("joint_names and velocities must be of the same length.")
        for name, speed in zip(names, speeds, strict=True):
            if self.arm is None:
                raise CapabilityUnavailableError(
                    f"No description gives the limits of {name}.", "Set arm.urdf."
                )
            limits, share = self.arm.model.limits_of(name), self.robot.settings.arm.max_velocity_scaling
            unit, rule = f"{limits.unit}/s", "arm.max_velocity_scaling"
            require_at_most(f"For {name}, a speed", abs(speed), share * limits.velocity, unit, rule)

    def finish_writes(self) -> Sequence[StopStep]:
        """A zero velocity on the jog topic."""
        return (self.zero_jog(self._topic),)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the joint states, and check for collisions ahead in the background."""
        looking = asyncio.create_task(self._look_for_collisions())
        try:
            with self.states.following():
                yield
        finally:
            looking.cancel()

    def monitor(self) -> None:
        """Raise SafetyStopError for stale joint states, overspeed, or a joint limit or collision
        just ahead.
        """
        with as_safety_stop():
            self.states.require_fresh(self.joints)
            if self._fault:
                raise self._fault
        now = {name: sample for name in self.joints if (sample := self.states.sample(name))}
        if not self._history or any(now[name].time - self._history[-1][name].time >= 0.04 for name in now):
            self._history.append(now)
        for name, speed in self._speeds().items() if self.arm else ():
            self._check_joint(name, now[name].position, speed)

    def _check_joint(self, name: str, position: float, speed: float) -> None:
        assert self.arm
        limits, ahead = self.arm.model.limits[name], position + speed * _AHEAD_SEC
        is_moving = abs(speed) > self.arm.model.tolerance(name, 0.02)
        if is_moving and (ahead > limits.upper if speed > 0 else ahead < limits.lower):
            raise SafetyStopError(
                f"{name} was at {position:.3f} {limits.unit}, about to pass its limit.",
                "Jog the other way, or plan a motion.",
                stop_reason="joint_limit",
            )
        if abs(speed) > (most := 1.5 * self.robot.settings.arm.max_velocity_scaling * limits.velocity):
            raise SafetyStopError(
                f"{name} was moving at {abs(speed):.2f} {limits.unit}/s, over {most:.2f} "
                "(arm.max_velocity_scaling).",
                "The arm may be near a singularity. Plan a joint motion away from it.",
                stop_reason="overspeed",
            )

    def _speeds(self) -> dict[str, float]:
        """Each joint's speed in rad/s or m/s, over the last few ticks."""
        if len(self._history) < 2:
            return {}
        first, last = self._history[0], self._history[-1]
        spans = {name: last[name].time - first[name].time for name in last}
        return {
            name: math.remainder(last[name].position - first[name].position, math.tau) / span
            for name, span in spans.items()
            if span > 0
        }

    async def _look_for_collisions(self) -> None:
        while self.arm and self._problem and not self._fault:
            await asyncio.sleep(_COLLISION_SEC)
            now = self.states.positions
            ahead = {
                name: now[name] + speed * _AHEAD_SEC for name, speed in self._speeds().items() if name in now
            }
            try:
                problem = replace(self._problem, start={**self._problem.start, **ahead})
                if new := await self._contacts(self.arm, problem) - self._touching:
                    text = f"The arm was about to collide: {min(new)}."
                    self._fault = SafetyStopError(
                        text, "Jog the other way, or plan a motion.", stop_reason="collision"
                    )
            except ReinsError as error:
                self._fault = error

    @staticmethod
    async def _contacts(arm: Manipulator, problem: Problem) -> set[str]:
        return {
            " with ".join(sorted((contact.first, contact.second)))
            for contact in await arm.backend.contacts(problem, "")
        }

    async def measure_rest(self) -> bool | None:
        """Whether the jogged joints come to rest. None if that is not measured."""
        with self.states.following():
            return await self.states.comes_to_rest(
                self.arm.model if self.arm else None, self.joints, _REST_SEC
            )


def check_tool_speed(robot: Robot, write: Write) -> None:
    """Refuse a Twist over `arm.max_tool_mps` or `arm.max_tool_rps`. Other types pass."""
    if write.type in VELOCITY_TYPES:
        velocity, limits = Velocity.from_message(write.type, write.message), robot.settings.arm
        require_at_most("A tool speed", velocity.linear, limits.max_tool_mps, "m/s", "arm.max_tool_mps")
        require_at_most(
            "A tool's turning speed", velocity.angular, limits.max_tool_rps, "rad/s", "arm.max_tool_rps"
        )


class Jog(HeldMessage):
    """Publishes one jog message repeatedly for `duration_sec`.

    Servo drops a command whose stamp is old, so each is stamped as it is sent.
    """

    period_sec = 0.04

    def __init__(self, arm: ArmActuator, write: Publish, duration_sec: float) -> None:
        if write.type.endswith(("Stamped", "Jog")):
            header = {"frame_id": write.message.get("header", {}).get("frame_id", "")}
            write = replace(write, message={**write.message, "header": header})
        super().__init__(write, duration_sec)
        self._arm = arm
        self._jogged: JoggedArm | None = None
        self.step = self._step(arm, WATCHED)

    def _step(self, arm: ArmActuator, watching: str) -> Step:
        write, way = self.write, ""
        if write.type in VELOCITY_TYPES:
            velocity = Velocity.from_message(write.type, write.message)
            way = (
                f" The tool moves by up to {velocity.linear * self.duration_sec:.3g} m, and turns by up to "
                f"{math.degrees(velocity.angular * self.duration_sec):.0f}°."
            )
        return Step(
            summary=f"Jog the {arm.name} with {quote(write.message)} on {write.name} for "
            f"{self.duration_sec:g} s, then zero.{way} {watching}",
            components=(arm,),
            names=(write.name,),
            writes=(write,),
            limited=watching == WATCHED,
        )

    async def check(self) -> None:
        """Require an arm that may move and is at rest, and say in the summary what is monitored."""
        self._jogged = await JoggedArm.open(self._arm.robot, self._arm.wiring, self.write.name)
        self.step = self._step(self._jogged, WATCHED if self._jogged.arm else UNWATCHED)

    def report(self) -> dict[str, Any]:
        """Add the measured joint positions."""
        measured: Mapping[str, float] = self._jogged.states.positions if self._jogged else {}
        return super().report() | {
            "positions": {name: round(value, 5) + 0.0 for name, value in measured.items()}
        }
