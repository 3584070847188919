"""Looking at, checking, discarding and executing plans."""

from typing import Any

from reins_mcp.components.arm import preconditions, summary
from reins_mcp.components.arm.execution import execution_of
from reins_mcp.components.arm.manipulator import (
    ArmMemory,
    Manipulator,
    plan_arm,
    require_permitted,
)
from reins_mcp.components.arm.plans import Plan
from reins_mcp.errors import SafetyRejectedError
from reins_mcp.kinematics.trajectory import evenly
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arm.shapes import pose_of, rounded
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply

_POINTS_BYTES = 15_000


def describe_plan(arm: Manipulator, plan: Plan) -> dict[str, Any]:
    """Return a plan's summary, timing, start and goal for a tool's result, without its points."""
    trajectory, clearance = plan.motion.trajectory, plan.motion.clearance_m
    return {
        "plan_id": plan.id,
        "status": arm.memory.plans.status(plan.id),
        "kind": plan.kind,
        "backend": plan.backend,
        "planning_group": plan.group.name,
        "summary": summary.describe(plan, summary.own_speed(arm, plan)),
        "duration_sec": round(trajectory.duration, 3),
        "fraction": 1.0,
        "point_count": len(trajectory.times),
        "joint_names": list(trajectory.joints),
        "start": rounded(trajectory.state(0)),
        "goal": rounded(trajectory.state(-1)),
        **pose_of(arm, plan.link, {**plan.problem.start, **trajectory.state(-1)}),
        "velocity_scaling": plan.problem.velocity_scaling,
        "acceleration_scaling": plan.problem.acceleration_scaling,
        "scene_revision": plan.scene_revision,
        **({} if clearance is None else {"clearance_m": round(clearance, 4)}),
        **({"warnings": list(plan.warnings)} if plan.warnings else {}),
    }


async def plan_reply(arm: Manipulator, plan: Plan, plot: bool, **more: Any) -> Reply:
    """Return `describe_plan` with the keys in `more`, and with the plan's picture if `plot` is true."""
    data = describe_plan(arm, plan) | more
    return Reply(data, Picture(await summary.picture(arm, plan)) if plot else None)


@tool("read", needs="arm", deadline_sec=60)
async def get_motion_plan(
    call: Call, plan_id: str, include_points: bool = False, plot: bool = False
) -> Reply:
    """A stored plan, with its points (thinned to fit) or its picture."""
    plan = call.robot.part(ArmMemory).plans.get(plan_id)
    arm, trajectory = await plan_arm(call.robot, plan), plan.motion.trajectory
    if not include_points:
        return await plan_reply(arm, plan, plot)
    kept = evenly(len(trajectory.times), _POINTS_BYTES // (36 + 10 * len(trajectory.joints)))
    points = [
        {"time_sec": round(trajectory.times[i], 4), "positions": list(rounded(trajectory.state(i)).values())}
        for i in kept
    ]
    return await plan_reply(arm, plan, plot, points=points, thinned=len(kept) < len(trajectory.times))


@tool("read", needs="arm", deadline_sec=90)
async def validate_motion_plan(call: Call, plan_id: str) -> dict[str, Any]:
    """Whether a plan can still run: unused, same start and scene, no collision, within limits."""
    plans = call.robot.part(ArmMemory).plans
    plan = plans.get(plan_id)
    arm = await plan_arm(call.robot, plan)
    scene, now = await preconditions.current_problem(arm, plan)
    faults = preconditions.changes(arm, plan, scene, now)
    if plan.problem.model == arm.model:
        faults += await preconditions.path_faults(arm, plan, now)
    try:
        plans.require_ready(plan_id)
    except SafetyRejectedError as used:
        faults.insert(0, used)
    return {
        "plan_id": plan_id,
        "valid": not faults,
        "findings": list(map(str, faults)),
        "scene_revision": scene.revision,
    }


@tool("local", needs="arm")
async def discard_motion_plan(call: Call, plan_id: str) -> dict[str, Any]:
    """Forget a plan."""
    call.robot.part(ArmMemory).plans.discard(plan_id)
    return {"plan_id": plan_id, "discarded": True}


@tool("command", needs="arm", deadline_sec=120, is_step=True)
async def execute_motion_plan(call: Call, plan_id: str) -> dict[str, Any]:
    """Move the arm along a plan, once. Refused if the arm or the scene has changed since planning."""
    check_mode(call.robot.settings)
    await call.robot.link.reader()
    require_permitted(call.robot)
    plan = call.robot.part(ArmMemory).plans.get(plan_id)
    return await call.run(await execution_of(await plan_arm(call.robot, plan), plan))
