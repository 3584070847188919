"""Read-only queries to a Yunji chassis, and its stream of status messages."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from reins_mcp.errors import NoSolutionError, RobotError, SensorStaleError
from reins_mcp.links.yunji.api import STATUS
from reins_mcp.links.yunji.session import STATUS_TYPE, YunjiSession
from reins_mcp.links.yunji.status import Answer, Status
from reins_mcp.messages.geometry import Point
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.settings.sections import Safety

# The status lags behind a command.
CATCH_UP_SEC, _USUAL_LAG_SEC, _POLL_SEC = 3, 0.8, 0.2


async def open_session(robot: Robot) -> YunjiSession:
    """The connection to the chassis. The target must be a Yunji."""
    session = await robot.link.reader()
    assert isinstance(session, YunjiSession), "the target is not a chassis"
    return session


async def query(robot: Robot, path: str, **parameters: Any) -> Any:
    """Send a read-only request and return its `results`. A parameter that is None is left out."""
    given = {name: value for name, value in parameters.items() if value is not None}
    try:
        return await (await open_session(robot)).query(path, given)
    except RobotError as error:
        if error.data.get("chassis_status") == "GOAL_CAN_NOT_BE_REACHED":
            raise NoSolutionError("The chassis finds no path to the goal.", **error.data) from error
        raise


async def read_status(robot: Robot) -> Status:
    """Ask the chassis for its status now."""
    return Status.read(await query(robot, STATUS))


class Distances(Answer):
    """The distances in metres from a point of the map to the nearest obstacles.

    A negative one is not known, or too far to tell.
    """

    obstacle: float
    """The distance to the nearest obstacle that the sensors see."""
    static: float
    """The distance to the nearest obstacle on the static map."""

    @property
    def obstacle_m(self) -> float:
        """The distance to the nearest obstacle that the sensors see, or inf if the chassis gives none."""
        return self.obstacle if self.obstacle >= 0 else math.inf


class _Probed(Answer):
    env_dist: Distances


async def distances_from(robot: Robot, point: Point) -> Distances:
    """Ask the chassis how far a point in the map's frame is from the nearest obstacles."""
    return _Probed.read(await query(robot, "/api/map/distance_probe", x=point[0], y=point[1])).env_dist


async def can_probe(robot: Robot) -> bool:
    """Whether the chassis answers the distance query. Firmware before 0.10.7 does not."""
    at = (await read_status(robot)).current_pose
    with suppress(RobotError):
        return bool(await distances_from(robot, (at.x, at.y)))
    return False


async def status_shows(robot: Robot, condition: Callable[[Status], bool]) -> bool:
    """Poll the status, and return whether it meets the condition within 3 s."""
    give_up = time.monotonic() + CATCH_UP_SEC
    while not condition(await read_status(robot)):
        if time.monotonic() > give_up:
            return False
        await asyncio.sleep(_POLL_SEC)
    return True


async def is_without_task(robot: Robot) -> bool:
    """After a cancel, whether the chassis shows no navigation task.

    It waits first, because an early status could predate the task, and a zero velocity only holds a task back
    for 0.5 s.
    """
    await asyncio.sleep(_USUAL_LAG_SEC)
    return await status_shows(robot, lambda status: not status.is_navigating)


async def open_status(robot: Robot) -> Feed:
    """Subscribe to the status stream, and wait briefly for a message that is newer than this call."""
    feed = await robot.feeds.open(STATUS, STATUS_TYPE)
    await feed.next(FIRST_MESSAGE_SEC)
    return feed


def latest(feed: Feed, safety: Safety) -> Reading:
    """The feed's latest reading. Raises SensorStaleError if none is within `safety.odom_stale_sec`."""
    reading = feed.latest
    if reading is None or reading.age_sec > safety.odom_stale_sec:
        raise SensorStaleError(
            f"The chassis has sent no status for over {safety.odom_stale_sec:g} s (safety.odom_stale_sec).",
            "Check the network, and call get_chassis_status.",
            stop_reason="odometry_stale",
        )
    return reading


def latest_status(feed: Feed, safety: Safety) -> Status:
    """The latest streamed status. Raises SensorStaleError if it is stale."""
    return Status.read(latest(feed, safety).message)
