"""What a component's odometry says of it now: its pose, its velocity, and whether it comes to rest."""

import asyncio
from collections.abc import Sequence
from typing import Any

from reins_mcp.errors import SensorStaleError
from reins_mcp.robot.odometry import Odometry, comes_to_rest, describe_pose
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.actuator import all_at_rest
from reins_mcp.settings.sections import Safety

_TF_WAIT_SEC = 2


def rest_timeout(safety: Safety) -> float:
    """How many seconds a base may take to come to rest."""
    return 2 + max(
        safety.max_linear_mps / safety.max_linear_acceleration_mps2,
        safety.max_angular_rps / safety.max_angular_acceleration_rps2,
    )


async def rest_by_odometry(robot: Robot, topics: Sequence[str]) -> bool | None:
    """Wait for all these odometry topics to show rest, and return True if they do.

    Returns False if one keeps showing motion, and otherwise None if one is silent or there are no topics.
    """
    safety = robot.settings.safety

    async def measure(topic: str) -> bool | None:
        await robot.feeds.read(topic, FIRST_MESSAGE_SEC)
        return await comes_to_rest(await robot.feeds.open(topic), rest_timeout(safety), safety.odom_stale_sec)

    return all_at_rest(await asyncio.gather(*map(measure, topics)))


def unknown_motion(reason: str) -> dict[str, Any]:
    """The odometry keys of `get_state`, all None, with `reason` as a warning."""
    unknown = dict.fromkeys(("pose", "linear_velocity_mps", "angular_velocity_rps", "is_moving"))
    return {**unknown, "warnings": [reason]}


async def describe_motion(
    robot: Robot, topic: str, type_name: str | None, frame: str | None
) -> dict[str, Any]:
    """The keys of `get_state` that come from odometry. The pose is in `frame`, or the odometry's own."""
    feed = await robot.feeds.open(topic, type_name)
    await robot.feeds.read(topic, FIRST_MESSAGE_SEC)
    # Without a twist, the velocity takes a few poses.
    while (reading := feed.latest) and len(feed.recent) < 4 and not any(Odometry.read(reading).velocity):
        if await feed.next(robot.settings.safety.odom_stale_sec) is None:
            break
    if reading is None:
        raise SensorStaleError(f"The odometry on {topic} is silent.")
    odometry = Odometry.read(reading).with_motion(feed.recent)
    pose, frame = odometry.pose, frame_name(frame or odometry.frame)
    if frame != odometry.frame:
        async with robot.transforms() as tree:
            pose = await tree.wait(frame, odometry.frame, _TF_WAIT_SEC, _TF_WAIT_SEC) @ pose
    freshness = reading.freshness(robot.settings.safety.odom_stale_sec)
    return {
        "pose": describe_pose(pose, frame),
        "linear_velocity_mps": round(odometry.velocity.vx, 4) + 0,
        "lateral_velocity_mps": round(odometry.velocity.vy, 4) + 0,
        "vertical_velocity_mps": round(odometry.velocity.vz, 4) + 0,
        "angular_velocity_rps": round(odometry.velocity.wz, 4) + 0,
        "is_moving": None if freshness["stale"] else odometry.is_moving,
        **freshness,
    }
