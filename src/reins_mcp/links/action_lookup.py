"""Looking up an action's type, and running read-only actions such as path planning."""

import asyncio
from contextlib import suppress

from reins_mcp.errors import DeadlineError, PermissionDeniedError, ReinsError
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.link import Link
from reins_mcp.links.reads import READ_ACTIONS
from reins_mcp.links.writes import Goal


async def action_type(link: Link, action: str) -> str | None:
    """An action's type, or None if the carrier cannot tell. Raises if no server offers the action."""
    reader = await link.reader()
    await link.require("action", action, reader.actions)
    if reader.ros_version == 2:
        return await reader.action_type(action)
    goal_type = (await link.topics()).get(f"{action}/goal", "")
    return goal_type.replace("/msg/", "/action/").removesuffix("ActionGoal") or None


async def query_action(link: Link, goal: Goal, timeout_sec: float) -> Outcome:
    """Run a goal of one of `READ_ACTIONS`, which move nothing and so need no gate."""
    if goal.type not in READ_ACTIONS:
        raise PermissionDeniedError(f"{goal.type} is not known to be read-only.")
    session = await link._connect()
    await link.require("action", goal.name, session.actions)
    running = RunningGoal(session, GoalState(await (await link.types()).conform(goal), "", lambda: None))
    try:
        async with asyncio.timeout(timeout_sec):
            await running.send()
            return await running.wait()
    except TimeoutError:
        with suppress(ReinsError):
            await session.send_stop([running.cancel])
        raise DeadlineError(f"{goal.name} gave no result in {timeout_sec:g} s.") from None
    finally:
        running.close()
