"""The arm's share of stopping everything."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import StopStep
from reins_mcp.robot.arm.arm import Memory, open_arm
from reins_mcp.robot.arm.joints import watching
from reins_mcp.robot.arm.stop_steps import stop_all, stop_event
from reins_mcp.robot.discovery.arm import ArmWiring, read_arm_wiring
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.robot import Robot

_PATIENCE_SEC = 5
_AGAIN_SEC = 0.05
_LOOK_SEC = 0.5
# For each ROS: an action's status topic, its type, and the states of a goal that has not ended.
_STATUS = {
    1: ("status", "actionlib_msgs/msg/GoalStatusArray", (0, 1, 6, 7)),
    2: ("_action/status", "action_msgs/msg/GoalStatusArray", (1, 2, 3)),
}


async def stop_steps(robot: Robot, found: Discovered) -> Sequence[StopStep]:
    return stop_all(await read_arm_wiring(found.survey), found.survey.reader.ros_version)


async def is_at_rest(robot: Robot, found: Discovered) -> bool | None:
    wiring = await read_arm_wiring(found.survey)
    suffix, kind, living = _STATUS[found.survey.reader.ros_version]
    planners = [action for action in wiring.actions if action not in wiring.controllers]
    repeating = asyncio.create_task(_repeat_events(robot, wiring))
    try:
        feeds = [await robot.feeds.open(f"{action}/{suffix}", kind) for action in planners]

        def is_planner_idle() -> bool:
            latest = (feed.latest.message["status_list"] for feed in feeds if feed.latest)
            return not any(goal["status"] in living for goals in latest for goal in goals)

        return await _measure(robot, wiring, is_planner_idle)
    finally:
        repeating.cancel()


async def _repeat_events(robot: Robot, wiring: ArmWiring) -> None:
    """MoveIt loses a stop that comes before its motion begins."""
    while wiring.move_groups:
        with suppress(ReinsError):
            await robot.gate.send_stop(list(map(stop_event, wiring.move_groups)))
        await asyncio.sleep(_AGAIN_SEC)


async def _measure(robot: Robot, wiring: ArmWiring, is_planner_idle: Callable[[], bool]) -> bool | None:
    """With no description, every joint is looked at, and one that moves may not be the arm's."""
    if (model := robot.part(Memory).model) is None:
        with suppress(ReinsError):
            model = (await open_arm(robot)).model
    deadline = time.monotonic() + _PATIENCE_SEC
    async with watching(robot, wiring) as watch:
        joints = {name for group in model.groups.values() for name in group.joints} if model else set()
        # A gripper that is never published must not leave every stop unmeasured, but a silent arm must.
        arms = {name for group in model.longest_chains() for name in group.joints} if model else set()
        arms -= set(robot.settings.arm.assumed_positions)
        while True:
            was_idle, published = is_planner_idle(), set(watch.positions)
            rest = await watch.comes_to_rest(
                model, arms | (joints & published) if model else published, _LOOK_SEC
            )
            if rest is not False and was_idle and is_planner_idle():
                return rest
            if time.monotonic() > deadline:
                return False if rest is False and model else None
