"""What Reins knows of an rm-controls gimbal: its limits, and whether it is at rest.

The controller has no command timeout, so every command ends with zero rates.
"""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import InvalidArgumentError, ReinsError, RobotError
from reins_mcp.kinematics.urdf import Joint
from reins_mcp.links.writes import StopStep
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.discovery.gimbal import DIRECT, RATE, TRACK, TRAJ, quiet
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.tuning.joints import check_joint, check_travel, joint_position, known_joints
from reins_mcp.safety.execution import USE_HARDWARE_STOP
from reins_mcp.signals.gimbal_names import Axis, axes

AXES = ("yaw", "pitch")

_STILL_SEC, _STILL_RAD = 0.2, 0.02
_REST_TIMEOUT_SEC = 4
_SILENT_SEC = 1.5


def axes_of(topics: Mapping[str, str], command_topic: str) -> list[Axis]:
    return [axis for axis in axes(topics) if axis.controller == namespace(command_topic)]


def direction_of(axis: Axis) -> str | None:
    return next((name for name in AXES if name in axis.namespace.rpartition("/")[2].lower()), None)


def joint_of(joints: Mapping[str, Joint], direction: str) -> Joint | None:
    named = [joint for name, joint in joints.items() if direction in name.lower() and joint.moves]
    named = [joint for joint in named if "gimbal" in joint.name.lower()] or named
    return joints.get(f"{direction}_joint") or (named[0] if len(named) == 1 else None)


@dataclass(frozen=True)
class AxisState:
    setpoint: float | None
    """None while the axis reports nothing."""
    joint: Joint | None
    heading: float
    """The axis's angle in `odom` less its joint's. Commands are in `odom`."""


async def read_axes(robot: Robot, command_topic: str) -> dict[str, AxisState]:
    joints = await known_joints(robot)
    topics = {direction_of(a): a.position_topic for a in axes_of(await robot.link.topics(2), command_topic)}

    async def read(direction: str) -> AxisState:
        joint = joint_of(joints, direction)
        reading = await robot.feeds.read(topics[direction], _SILENT_SEC) if direction in topics else None
        if reading is None or reading.age_sec > _SILENT_SEC:
            return AxisState(None, joint, 0.0)
        position = await joint_position(robot, joint.name) if joint and joint.type == "revolute" else None
        heading = 0.0 if position is None else reading.message["process_value"] - position
        return AxisState(reading.message["set_point"], joint, heading)

    return dict(zip(AXES, await asyncio.gather(*map(read, AXES)), strict=True))


def check_command(
    message: Mapping[str, Any],
    states: Mapping[str, AxisState],
    seconds: float,
    turns: Mapping[str, Sequence[float]] | None = None,
) -> None:
    """Refuse a command beyond the URDF's limits. `turns` is how far an axis goes whose rate varies."""
    mode = message.get("mode", RATE)
    if mode not in (RATE, TRACK, DIRECT, TRAJ):
        raise InvalidArgumentError(f"mode {mode} is none of RATE 0, TRACK 1, DIRECT 2 and TRAJ 3.")
    if mode != TRAJ and any(message.get(f"traj_{name}") for name in AXES):
        raise InvalidArgumentError("The gimbal ignores traj_yaw and traj_pitch unless mode is 3.")
    for name, state in states.items():
        if state.joint and mode == TRAJ:
            heading = 0.0 if message.get("traj_frame_id") else state.heading
            check_joint(
                state.joint, "position", math.remainder(message.get(f"traj_{name}", 0.0) - heading, math.tau)
            )
        elif state.joint and mode == RATE:
            check_joint(state.joint, "velocity", rate := message.get(f"rate_{name}", 0.0))
            if state.setpoint is not None:
                for turn in (turns or {}).get(name, [rate * seconds]):
                    check_travel(state.joint, math.remainder(state.setpoint - state.heading, math.tau), turn)


async def stop_steps(robot: Robot, found: Discovered) -> Sequence[StopStep]:
    gimbal = found.usable("gimbal")
    return [quiet(topic) for topic in gimbal.details["topics"]] if gimbal else []


async def is_at_rest(robot: Robot, found: Discovered) -> bool | None:
    gimbal = found.usable("gimbal")
    return await _comes_to_rest(robot, found.survey.topics, gimbal.details["topics"] if gimbal else [])


async def measure_rest(robot: Robot, topic: str) -> bool | None:
    """After a command on this topic."""
    return (
        await _comes_to_rest(robot, await robot.link.topics(math.inf), [topic])
        if robot.link.connected
        else None
    )


def require_rest(stopped: bool | None, error: ReinsError | None) -> None:
    if stopped is False and (error is None or error.data.get("stop_delivered", True)):
        raise RobotError(
            f"{error or 'The command ended.'} Zero rates were sent, but the gimbal is still moving.",
            USE_HARDWARE_STOP,
        )


async def _comes_to_rest(robot: Robot, topics: Mapping[str, str], commanded: Sequence[str]) -> bool | None:
    """Whether every axis is seen to stand. None if one of them reports nothing."""
    names = [axis.position_topic for topic in commanded for axis in axes_of(topics, topic)]
    feeds = [await robot.feeds.open(name, topics[name]) for name in names]
    verdicts = await asyncio.gather(*map(_stands, feeds))
    return False if False in verdicts else None if None in verdicts or not verdicts else True


async def _stands(feed: Feed) -> bool | None:
    deadline = time.monotonic() + _REST_TIMEOUT_SEC
    mark = await feed.next(FIRST_MESSAGE_SEC)
    while mark and (reading := await feed.next(_SILENT_SEC)):
        setpoint, angle = (
            abs(math.remainder(reading.message[key] - mark.message[key], math.tau))
            for key in ("set_point", "process_value")
        )
        if setpoint > 1e-4 or angle > _STILL_RAD:
            mark = reading
        elif reading.fresh_since - mark.fresh_since >= _STILL_SEC:
            return True
        if time.monotonic() > deadline:
            return False if reading.age_sec < _SILENT_SEC else None
    return None
