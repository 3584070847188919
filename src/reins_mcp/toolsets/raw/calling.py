"""Services, actions and parameters."""

from typing import Annotated, Any

from pydantic import Field

from reins_mcp.links.action_lookup import query_action
from reins_mcp.links.goal_state import describe_goal
from reins_mcp.links.reads import READ_ACTIONS, READ_SERVICES
from reins_mcp.robot.component import kinds
from reins_mcp.robot.raw import calling, goals
from reins_mcp.robot.raw.routing import prepare_write
from reins_mcp.robot.raw.setting import SetParameter
from reins_mcp.safety.limits import check_write
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import JsonObject, JsonValue, Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

Timeout = Annotated[Positive, Field(le=3600)]


@tool("command", is_step=True)
async def call_service(
    call: Call,
    service: str,
    args: JsonObject | None = None,
    duration_sec: Positive | None = None,
    timeout_sec: Timeout | None = None,
) -> dict[str, Any]:
    """Call a service. Known read-only ones work in every mode.

    Args:
        duration_sec: Send its stop from safety.bounds, if any, after this long (default 1).
        timeout_sec: By default 10.
    """
    robot = call.robot
    request = await calling.resolve_request(robot, service, args or {})
    if request.type not in READ_SERVICES:
        return await call.run(await prepare_write(robot, request, duration_sec))
    for kind in kinds():
        await kind.check_query(robot, request)
    with call.deadline_paused():
        values = await robot.link.query(request, timeout_sec or calling.DEFAULT_TIMEOUT_SEC)
    return calling.describe_call(request, values)


@tool("command", is_step=True)
async def send_action_goal(
    call: Call,
    action_name: str,
    goal: JsonObject | None = None,
    action_type: str | None = None,
    timeout_sec: Timeout | None = None,
) -> dict[str, Any]:
    """Send an action goal and follow it. stop and cancel_command cancel it.

    Args:
        timeout_sec: Cancel it after this long (default 120).
    """
    robot = call.robot
    write = await goals.resolve_goal(robot, action_name, goal or {}, action_type)
    if write.type not in READ_ACTIONS:
        return await call.run(await prepare_write(robot, write))
    with call.deadline_paused():
        outcome = await query_action(robot.link, write, timeout_sec or call.wait_sec or 1)
    goals.require_succeeded(write, outcome)
    return describe_goal(write, outcome, None)


@tool("write", is_step=True)
async def set_param(
    call: Call, param_name: str, value: JsonValue, node: str | None = None, dry_run: bool = False
) -> dict[str, Any]:
    """Set a parameter and read it back. One that is refused, clamped or ignored is a failure.

    Args:
        dry_run: Only check it, and give the present value.
    """
    robot = call.robot
    if not dry_run:
        check_mode(robot.settings)
    job = SetParameter(robot, param_name, node, value)
    await job.check()
    if not dry_run:
        return await call.run(job)
    job.require_in_range()
    for write in job.step.writes:
        check_write(write, robot.settings.safety)
    return {"dry_run": True, **job.report()}
