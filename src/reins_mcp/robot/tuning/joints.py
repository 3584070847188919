"""The URDF's limits, applied to what is sent to a joint's controller."""

import asyncio
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, SafetyRejectedError
from reins_mcp.kinematics.urdf import Joint, parse_urdf
from reins_mcp.links.writes import Message, Publish
from reins_mcp.messages.names import namespace
from reins_mcp.robot.description import node_parameter, read_description
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.controllers import all_controllers
from reins_mcp.safety.limits import require_at_most

_JOINT_STATE = "sensor_msgs/msg/JointState"
_COMMAND_TYPES = ("std_msgs/msg/Float64", "std_msgs/msg/Float64MultiArray")
_HEARD_SEC = 0.5


async def known_joints(robot: Robot) -> Mapping[str, Joint]:
    """The joints of the robot's description; none if it has no description, or several."""
    try:
        text = await read_description(robot)
    except CapabilityUnavailableError:
        return {}
    return (await asyncio.to_thread(parse_urdf, text)).joints if text else {}


async def joint_position(robot: Robot, name: str) -> float | None:
    topics = await robot.link.topics(2)
    for topic in (t for t, kind in topics.items() if kind == _JOINT_STATE and t.endswith("/joint_states")):
        feed = await robot.feeds.open(topic, _JOINT_STATE)
        while True:
            for reading in reversed(feed.recent):
                positions = dict(zip(reading.message["name"], reading.message["position"], strict=False))
                if positions.get(name) is not None and reading.age_sec < 1:
                    return float(positions[name])
            # Several nodes may each publish some of the joints.
            if time.monotonic() - feed.opened > _HEARD_SEC or not await feed.next(1):
                break
    return None


def available_effort(joint: Joint) -> float | None:
    """The effort that a joint at rest can be given, which soft limits may cut to far below its limit."""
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
    """Refuse a velocity that adds up to a position out of range. Coming back into range is allowed."""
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


@dataclass(frozen=True)
class JointCommand:
    """What the numbers on a joint controller's command topic mean."""

    quantity: str
    joints: Mapping[str, Joint]
    """By the path of each one's number."""
    positions: Mapping[str, float | None]

    def check(self, message: Message) -> None:
        data = message.get("data", 0.0 if "data" in self.joints else [])
        values: Sequence[float] = data if isinstance(data, list) else [data]
        if len(values) != len(self.joints):
            names = ", ".join(joint.name for joint in self.joints.values())
            raise InvalidArgumentError(f"data has {len(values)} values, and needs one for each of {names}.")
        for joint, value in zip(self.joints.values(), values, strict=True):
            check_joint(joint, self.quantity, value)

    def check_travel(self, path: str, travel: float) -> None:
        if (start := self.positions.get(path)) is not None:
            check_travel(self.joints[path], start, travel)


async def joint_command(robot: Robot, write: Publish) -> JointCommand | None:
    """None unless the topic is a ros_control controller's, and the URDF has all its joints."""
    space = namespace(write.name)
    if write.type not in _COMMAND_TYPES or write.name not in (f"{space}/command", f"{space}/commands"):
        return None
    kind = next((each.type for each in await all_controllers(robot) if each.namespace == space), "")
    named = re.search(r"/Joint(?:Group)?(Position|Velocity|Effort)Controller$", kind)
    forwarded = kind.endswith("/ForwardCommandController") and await node_parameter(
        robot, space, "interface_name"
    )
    quantity = named[1].lower() if named else forwarded
    if quantity not in ("position", "velocity", "effort"):
        return None
    is_array = write.type.endswith("Array")
    listed = await node_parameter(robot, space, "joints" if is_array else "joint")
    names = list(map(str, listed if isinstance(listed, list) else [listed]))
    known = await known_joints(robot)
    if not all(name in known for name in names):
        return None
    joints = {f"data[{index}]" if is_array else "data": known[name] for index, name in enumerate(names)}
    ranged = [
        path for path, joint in joints.items() if quantity == "velocity" and math.isfinite(joint.bounds[0])
    ]
    return JointCommand(
        str(quantity), joints, {p: await joint_position(robot, joints[p].name) for p in ranged}
    )


async def refuse_beyond_limits(robot: Robot, write: Publish, duration_sec: float | None) -> None:
    """For a raw message, which meets the same limits as a signal."""
    if command := await joint_command(robot, write):
        command.check(write.message)
