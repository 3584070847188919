"""Everybody's goals: whether any is running, and navigation's share of stopping everything."""

import asyncio
import time
from collections.abc import Sequence

from reins_mcp.links.actions.track import cancel_step
from reins_mcp.links.writes import Message, StopStep
from reins_mcp.messages.names import namespace
from reins_mcp.robot.base import stopper as base
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.discovery.navigation import OTHER_NAV2_ACTIONS, own_servers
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
    leaf, type_name, running = _STATUS[version]
    feed = await robot.feeds.open(f"{action}/{leaf}", type_name)
    reading = feed.latest or await feed.next(feed.opened + _FIRST_STATUS_SEC[version] - time.monotonic())

    def lists_one(status: Message) -> bool:
        return any(goal["status"] in running for goal in status["status_list"])

    is_recent = reading and time.monotonic() - reading.received < _FIRST_STATUS_SEC[version]
    if version == 1:
        return lists_one(reading.message) if reading and is_recent else None
    if reading is None or not lists_one(reading.message):
        return False
    if is_recent:
        return True
    # On ROS 2 a status is sent only when it changes, so this may be the last word of a server that died.
    status = await _latched(robot, feed.topic, type_name)
    if status is None:
        feed.forget()
    return status is not None and lists_one(status)


async def _latched(robot: Robot, topic: str, type_name: str) -> Message | None:
    heard: asyncio.Queue[Message] = asyncio.Queue()
    leave = await (await robot.link.reader()).listen({topic: (type_name, heard.put_nowait)})
    try:
        return await asyncio.wait_for(heard.get(), _LATCHED_SEC)
    except TimeoutError:
        return None
    finally:
        leave()


async def driving_actions(found: Discovered) -> list[str]:
    """The base's navigation. Stopping is no guess, so if that is ambiguous, every candidate."""
    servers = await own_servers(found.survey)
    if found.survey.reader.ros_version == 1:
        return servers
    offered = await found.survey.actions()
    others = (f"{namespace(server)}/{leaf}" for server in servers for leaf in OTHER_NAV2_ACTIONS)
    return [*(name for name in others if name in offered), *servers]


async def stop_steps(robot: Robot, found: Discovered) -> Sequence[StopStep]:
    actions = await driving_actions(found)
    # The navigator comes first, since each slow step delays the next, and last, in case it was sent another.
    ordered = [actions[-1], *actions] if len(actions) > 1 else actions
    cancels = [cancel_step(action, found.survey.reader.ros_version) for action in ordered]
    # The base's own zero may come before the cancel, and not every controller sends one as it ends.
    return [*cancels, *await base.stop_steps(robot, found)] if cancels else ()


async def is_at_rest(robot: Robot, found: Discovered) -> bool | None:
    """A base that stands still may only be waiting, so this asks whether its goals have ended."""
    actions, deadline = await driving_actions(found), time.monotonic() + _CANCEL_SEC
    while True:
        running = await asyncio.gather(*(has_goal(robot, action) for action in actions))
        if not any(running) or time.monotonic() > deadline:
            return False if any(running) else None if None in running else True
        await asyncio.sleep(0.05)
