"""The URDF's limits, applied to what is sent to a joint's controller."""

import asyncio
import time
from collections.abc import Mapping

from reins_mcp.errors import CapabilityUnavailableError, SafetyRejectedError
from reins_mcp.kinematics.urdf import Joint, parse_urdf
from reins_mcp.messages.names import namespace
from reins_mcp.robot.description import read_description
from reins_mcp.robot.joint_states import JOINT_STATE
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.limits import require_at_most

_JOINT_STATES_WAIT_SEC = 0.5


async def known_joints(robot: Robot, space: str = "") -> Mapping[str, Joint]:
    """The joints of the robot's description; none if it has no description, or several."""
    try:
        text = await read_description(robot, space=space)
    except CapabilityUnavailableError:
        return {}
    return (await asyncio.to_thread(parse_urdf, text)).joints if text else {}


async def robot_namespace(robot: Robot, topic: str) -> str:
    """The innermost namespace around a topic that has joint states. Its description is looked for there."""
    spaces = [namespace(each) for each in await _joint_state_topics(robot)]
    return max((space for space in spaces if topic.startswith(f"{space}/")), key=len, default="")


async def _joint_state_topics(robot: Robot) -> list[str]:
    topics = await robot.link.topics(2)
    return [t for t, kind in topics.items() if kind == JOINT_STATE and t.endswith("/joint_states")]


async def joint_position(robot: Robot, name: str, space: str = "") -> float | None:
    """A joint's position in radians or metres, or None if it has no reading from the last second.

    Only the joint states in or below the namespace `space` count: another robot may use the same joint name.
    """
    for topic in (each for each in await _joint_state_topics(robot) if each.startswith(f"{space}/")):
        feed = await robot.feeds.open(topic, JOINT_STATE)
        while True:
            for reading in reversed(feed.recent):
                positions = dict(zip(reading.message["name"], reading.message["position"], strict=False))
                if positions.get(name) is not None and reading.age_sec < 1:
                    return float(positions[name])
            # Several nodes may each publish some of the joints.
            if time.monotonic() - feed.opened > _JOINT_STATES_WAIT_SEC or not await feed.next(1):
                break
    return None


def available_effort(joint: Joint) -> float | None:
    """The largest effort that a joint at rest can be given, or None if the URDF sets no limit.

    It is the smaller of the effort limit and the soft limit, `k_velocity` times the velocity limit.
    """
    soft = None if joint.k_velocity is None or joint.velocity is None else joint.k_velocity * joint.velocity
    return min((limit for limit in (joint.effort, soft) if limit is not None), default=None)


def check_joint(joint: Joint, quantity: str, value: float) -> None:
    """Refuse a position, velocity or effort beyond the joint's limit."""
    if quantity == "position":
        _require_within(joint, value, f"A position of {value:.4g} {joint.unit} for {joint.name} is")
    elif limit := getattr(joint, quantity):
        units = {"velocity": f"{joint.unit}/s", "effort": "N" if joint.type == "prismatic" else "N·m"}
        require_at_most(f"For {joint.name}, a {quantity}", abs(value), limit, units[quantity], "urdf")


def check_travel(joint: Joint, start: float, travel: float) -> None:
    """Refuse a displacement from `start` that ends out of range, unless it moves back towards the range."""
    low, high = joint.bounds
    if (travel > 0 and start + travel > high) or (travel < 0 and start + travel < low):
        _require_within(
            joint, start + travel, f"That would take {joint.name} to {start + travel:.4g} {joint.unit},"
        )


def _require_within(joint: Joint, position: float, subject: str) -> None:
    low, high = joint.bounds
    if not low <= position <= high:
        raise SafetyRejectedError(
            f"{subject} outside its limits of {low:g} to {high:g} (urdf).",
            rule="urdf",
            value=position,
            limit=[low, high],
        )
