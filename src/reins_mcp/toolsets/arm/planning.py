"""Making plans."""

from typing import Annotated

from pydantic import Field

from reins_mcp.components.arm import planning
from reins_mcp.components.arm.manipulator import open_manipulator
from reins_mcp.components.arm.planning import Options
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.arm.plans import plan_reply
from reins_mcp.toolsets.arm.shapes import Joints, PoseArgument, Scaling
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Reply

# The longest planning time that can be configured, twice, and the worker's start.
_DEADLINE_SEC = 180


@tool("local", needs="arm", deadline_sec=_DEADLINE_SEC)
async def plan_to_joint_goal(
    call: Call,
    positions: Joints | None = None,
    named_state: str | None = None,
    planning_group: str | None = None,
    start: Joints | None = None,
    velocity_scaling: Scaling | None = None,
    acceleration_scaling: Scaling | None = None,
    planning_time_sec: Positive | None = None,
    plot: bool = False,
    component: str | None = None,
) -> Reply:
    """Plan a collision-free move to joint positions or a named state, such as a gripper's `open`.
    Moves nothing: pass `plan_id` to execute_motion_plan.

    Args:
        start: Joint positions; by default as measured.
    """
    if bool(positions) == bool(named_state):
        raise InvalidArgumentError("Give either positions or named_state.")
    arm = await open_manipulator(call.robot, component)
    if named_state:
        group, goal = arm.model.named_state(named_state, planning_group)
    else:
        group, goal = arm.model.group(planning_group, positions or ()), positions or {}
    options = Options(start, velocity_scaling, acceleration_scaling, planning_time_sec)
    return await plan_reply(arm, await planning.plan_to_joints(arm, group, goal, options), plot)


@tool("local", needs="arm", deadline_sec=_DEADLINE_SEC)
async def plan_to_pose_goal(
    call: Call,
    pose: PoseArgument,
    relative: bool = False,
    planning_group: str | None = None,
    target_link: str | None = None,
    start: Joints | None = None,
    velocity_scaling: Scaling | None = None,
    acceleration_scaling: Scaling | None = None,
    planning_time_sec: Positive | None = None,
    plot: bool = False,
    component: str | None = None,
) -> Reply:
    """Plan a collision-free move of the tool to a pose. Leave orientation out unless it matters.
    frame_id may be any link or TF frame. Moves nothing.

    Args:
        relative: The pose is an offset from the tool, along frame_id's axes.
    """
    arm = await open_manipulator(call.robot, component)
    group = arm.group(planning_group)
    options = Options(start, velocity_scaling, acceleration_scaling, planning_time_sec)
    plan = await planning.plan_to_pose(
        arm, group, arm.tip(group, target_link), pose.place(), relative, options
    )
    return await plan_reply(arm, plan, plot)


@tool("local", needs="arm", deadline_sec=_DEADLINE_SEC)
async def compute_cartesian_path(
    call: Call,
    waypoints: Annotated[list[PoseArgument], Field(min_length=1)],
    relative: bool = False,
    planning_group: str | None = None,
    target_link: str | None = None,
    start: Joints | None = None,
    velocity_scaling: Scaling | None = None,
    acceleration_scaling: Scaling | None = None,
    plot: bool = False,
    component: str | None = None,
) -> Reply:
    """Plan straight lines of the tool through waypoints. A partial path fails, with its `fraction`.

    Args:
        relative: Each is an offset from the one before.
    """
    arm = await open_manipulator(call.robot, component)
    group, places = arm.group(planning_group), [waypoint.place() for waypoint in waypoints]
    options = Options(start, velocity_scaling, acceleration_scaling)
    plan = await planning.plan_line(arm, group, arm.tip(group, target_link), places, relative, options)
    return await plan_reply(arm, plan, plot)
