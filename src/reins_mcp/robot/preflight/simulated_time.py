"""Finding a simulation whose clock is not published."""

import asyncio
import time

from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

BRIDGE_THE_CLOCK = (
    "Bridge the simulator's clock to /clock, as with ros_gz_bridge's "
    "`/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock`, and set use_sim_time."
)
# A simulation counts from zero. No wall clock that has ever been set shows so little.
_WALL_TIME_SEC = 1e8
_SAMPLE_SEC = 1.5
_RATE_TOLERANCE = 0.1


def is_off_the_wall_clock(stamp: float) -> bool:
    """Whether a stamp in seconds is too small to be Unix time, and so must be a simulation's."""
    return stamp < _WALL_TIME_SEC


async def unpublished_clock(robot: Robot) -> Finding | None:
    """For a robot without /clock, report odometry that is stamped in simulated time. Otherwise None.

    It is a warning if that time runs at about real speed, and a failure if not.
    """
    if not (odometry := (await robot.discovery.current()).usable("odometry")):
        return None
    first = await robot.feeds.read(odometry.topic, FIRST_MESSAGE_SEC, odometry.type)
    if not (first and (began := stamp_of(first.message)) and is_off_the_wall_clock(began)):
        return None
    await asyncio.sleep(_SAMPLE_SEC)
    last = await robot.feeds.read(odometry.topic, FIRST_MESSAGE_SEC, odometry.type) or first
    rate = ((stamp_of(last.message) or began) - began) / (time.monotonic() - first.received)
    detail = (
        f"{odometry.topic} is stamped {began:.0f} s, a time that runs at {rate:.2f} of real time. That "
        "looks like simulated time, but no node publishes /clock."
    )
    is_usable = abs(rate - 1) < _RATE_TOLERANCE
    return (Finding.warning if is_usable else Finding.failure)(detail, BRIDGE_THE_CLOCK)
