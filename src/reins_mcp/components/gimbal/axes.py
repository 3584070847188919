"""The gimbal's axes: their joints, their measured state, and whether they are at rest."""

import asyncio
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from reins_mcp.kinematics.urdf import Joint
from reins_mcp.messages.names import namespace
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.joint_limits import joint_position, known_joints, robot_namespace
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.signals.gimbal_names import Axis, axes, joint_name

COMMAND_TYPE = "rm_msgs/msg/GimbalCmd"
RATE, TRACK, DIRECT, TRAJ = range(4)
AXES = ("yaw", "pitch")
SILENT_SEC = 1.5

_STILL_SEC, _STILL_RAD = 0.2, 0.02
_REST_TIMEOUT_SEC = 4


def axes_of(topics: Mapping[str, str], command_topic: str) -> list[Axis]:
    """The axes among `topics` that belong to the controller of `command_topic`."""
    return [axis for axis in axes(topics) if axis.controller == namespace(command_topic)]


def direction_of(axis: Axis) -> str | None:
    """`yaw` or `pitch`, from the last part of the axis's namespace. None if it names neither."""
    return next((name for name in AXES if name in axis.namespace.rpartition("/")[2].lower()), None)


def joint_of(joints: Mapping[str, Joint], direction: str) -> Joint | None:
    """The movable URDF joint whose name matches `direction`, such as `yaw`, or None."""
    name = joint_name([name for name, joint in joints.items() if joint.moves], direction)
    return joints[name] if name else None


@dataclass(frozen=True)
class AxisState:
    """One axis as it was read before a command: its setpoint, its URDF joint and its state topic."""

    setpoint: float | None
    """In radians in `odom`. None while the axis reports nothing."""
    joint: Joint | None
    heading: float
    """The axis's angle in `odom` less its joint's. Commands are in `odom`."""
    feed: Feed | None = None


async def read_axes(robot: Robot, command_topic: str) -> dict[str, AxisState]:
    """Read the current state of both axes, by the keys `yaw` and `pitch`."""
    space = await robot_namespace(robot, command_topic)
    joints = await known_joints(robot, space)
    topics = {direction_of(a): a.position_topic for a in axes_of(await robot.link.topics(2), command_topic)}

    async def read(direction: str) -> AxisState:
        joint = joint_of(joints, direction)
        if direction not in topics:
            return AxisState(None, joint, 0.0)
        feed = await robot.feeds.open(topics[direction])
        reading = await robot.feeds.wait(feed, SILENT_SEC)
        if reading is None or reading.age_sec > SILENT_SEC:
            return AxisState(None, joint, 0.0, feed)
        position = None
        if joint and joint.type == "revolute":
            position = await joint_position(robot, joint.name, space)
        heading = 0.0 if position is None else reading.message["process_value"] - position
        return AxisState(reading.message["set_point"], joint, heading, feed)

    return dict(zip(AXES, await asyncio.gather(*map(read, AXES)), strict=True))


async def axis_comes_to_rest(feed: Feed) -> bool | None:
    """Whether an axis comes to rest within 4 s, by its state topic. None if that topic is silent."""
    deadline = time.monotonic() + _REST_TIMEOUT_SEC
    mark = await feed.next(FIRST_MESSAGE_SEC)
    while mark and (reading := await feed.next(SILENT_SEC)):
        setpoint, angle = (
            abs(math.remainder(reading.message[key] - mark.message[key], math.tau))
            for key in ("set_point", "process_value")
        )
        if setpoint > 1e-4 or angle > _STILL_RAD:
            mark = reading
        elif reading.fresh_since - mark.fresh_since >= _STILL_SEC:
            return True
        if time.monotonic() > deadline:
            return False if reading.age_sec < SILENT_SEC else None
    return None
