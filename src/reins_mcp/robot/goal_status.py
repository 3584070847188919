"""Whether an action server has a running goal, whoever sent it."""

import asyncio
import time
from collections.abc import Sequence

from reins_mcp.links.writes import Message
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot

# Each version's status topic, its type, and the statuses of a goal that has not ended.
_STATUS = {
    1: ("status", "actionlib_msgs/msg/GoalStatusArray", (0, 1, 6, 7)),
    2: ("_action/status", "action_msgs/msg/GoalStatusArray", (1, 2, 3)),
}
# A ROS 2 server that never had a goal has published no status, so silence for this long means none.
_FIRST_STATUS_SEC = {1: 3.0, 2: 0.5}
_LATCHED_SEC, _CANCEL_SEC = 3, 5


async def has_goal(robot: Robot, action: str) -> bool | None:
    """Whether the server lists a goal that has not ended. None if it does not say."""
    version = (await robot.link.reader()).ros_version
    feed = await open_status(robot, action)
    reading = feed.latest or await feed.next(feed.opened + _FIRST_STATUS_SEC[version] - time.monotonic())
    is_recent = reading and time.monotonic() - reading.received < _FIRST_STATUS_SEC[version]
    if version == 1:
        return lists_a_goal(reading.message, version) if reading and is_recent else None
    if reading is None or not lists_a_goal(reading.message, version):
        return False
    if is_recent:
        return True
    # On ROS 2 a status is sent only when it changes, so this may be the last word of a server that died.
    status = await _latched(robot, feed.topic, feed.type)
    if status is None:
        feed.forget()
    return status is not None and lists_a_goal(status, version)


async def _latched(robot: Robot, topic: str, type_name: str) -> Message | None:
    heard: asyncio.Queue[Message] = asyncio.Queue()
    leave = await (await robot.link.reader()).listen({topic: (type_name, heard.put_nowait)})
    try:
        return await asyncio.wait_for(heard.get(), _LATCHED_SEC)
    except TimeoutError:
        return None
    finally:
        leave()


def status_topic(action: str, ros_version: int) -> str:
    """The name of an action's GoalStatusArray topic in this version of ROS."""
    return f"{action}/{_STATUS[ros_version][0]}"


async def open_status(robot: Robot, action: str) -> Feed:
    """Subscribe to an action's status topic, and return its feed."""
    version = (await robot.link.reader()).ros_version
    return await robot.feeds.open(status_topic(action, version), _STATUS[version][1])


def lists_a_goal(status: Message, ros_version: int) -> bool:
    """Whether a GoalStatusArray has a goal that has not ended."""
    return any(goal["status"] in _STATUS[ros_version][2] for goal in status["status_list"])


async def goals_end(robot: Robot, actions: Sequence[str]) -> bool | None:
    """After a cancel, wait a few seconds for these action servers to list no running goal.

    Returns True if none does, False if one still does, and None if one gives no status.
    """
    deadline = time.monotonic() + _CANCEL_SEC
    while True:
        running = await asyncio.gather(*(has_goal(robot, action) for action in actions))
        if not any(running) or time.monotonic() > deadline:
            return False if any(running) else None if None in running else True
        await asyncio.sleep(0.05)
