"""The arm's resources."""

from typing import Any

from reins_mcp.components.arm.manipulator import (
    ArmMemory,
    arm_resources,
    may_execute,
    open_manipulator,
    plan_arm,
)
from reins_mcp.errors import ReinsError
from reins_mcp.toolsets.arm.inspection import describe_group, get_arm_state, overview
from reins_mcp.toolsets.arm.plans import describe_plan
from reins_mcp.toolsets.arm.scene import get_planning_scene
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import Tool, resource


async def _result(tool: Tool, call: Call, *arguments: str) -> dict[str, Any]:
    result = await tool.function(call, *arguments)
    assert isinstance(result, dict)
    return result


@resource("manipulator://overview")
async def manipulator_overview(call: Call) -> dict[str, Any]:
    """The arm, who plans for it, and whether it may move."""
    arm = await open_manipulator(call.robot)
    return {**overview(arm), "groups": list(arm.model.groups), "plans": len(arm.memory.plans)}


@resource("manipulator://groups")
async def planning_groups(call: Call) -> dict[str, Any]:
    """Every planning group, with its joints, limits and named states."""
    arm = await open_manipulator(call.robot)
    return {"groups": [describe_group(arm, group) for group in arm.model.groups.values()]}


@resource("manipulator://groups/{group}")
async def planning_group(call: Call, group: str) -> dict[str, Any]:
    """One planning group."""
    arm = await open_manipulator(call.robot)
    return describe_group(arm, arm.model.group(group))


@resource("manipulator://state/current")
async def arm_state(call: Call) -> dict[str, Any]:
    """The measured joints and the tool's pose."""
    return await _result(get_arm_state, call)


@resource("manipulator://scene")
async def planning_scene(call: Call) -> dict[str, Any]:
    """The scene's revision and the ids of its objects."""
    scene = await _result(get_planning_scene, call)
    return {**scene, "objects": [each["object_id"] for each in scene["objects"]]}


@resource("manipulator://scene/objects")
async def scene_objects(call: Call) -> dict[str, Any]:
    """Every obstacle, with its shape and pose."""
    return await _result(get_planning_scene, call)


@resource("manipulator://scene/objects/{object_id}")
async def scene_object(call: Call, object_id: str) -> dict[str, Any]:
    """One obstacle."""
    scene = await _result(get_planning_scene, call, object_id)
    return {"scene_revision": scene["scene_revision"], **scene["objects"][0]}


@resource("manipulator://safety")
async def arm_safety(call: Call) -> dict[str, Any]:
    """The policy that bounds the arm's plans and their execution."""
    robot, settings = call.robot, call.robot.settings.arm
    bounds = {
        key: value
        for key, value in settings
        if key.startswith(("max_", "default_")) or key.endswith(("_rad", "_m"))
    }
    return {
        "mode": robot.settings.mode,
        "execution_enabled": may_execute(robot),
        "quarantine": robot.part(ArmMemory).quarantine,
        "emergency_stop": robot.gate.latch.is_set,
        "protected_objects": list(settings.obstacles),
        **bounds,
        "note": "These are software safeguards, not certified safety. Keep the hardware stop in reach.",
    }


@resource("manipulator://health")
async def arm_health(call: Call) -> dict[str, Any]:
    """Whether the description, the joint states and the back end answer."""
    arm, checks = await open_manipulator(call.robot), {"description": "ok"}
    for name, tool in (("joint_states", get_arm_state), ("scene", get_planning_scene)):
        try:
            await _result(tool, call)
            checks[name] = "ok"
        except ReinsError as error:
            checks[name] = str(error)
    commands = call.robot.gate.commands
    running = [each.id for each in commands.active() if arm_resources(arm.wiring) & commands.held_by(each)]
    return {
        "healthy": set(checks.values()) == {"ok"} and not arm.memory.quarantine,
        **overview(arm),
        "checks": checks,
        "actions": list(arm.wiring.actions),
        "active_commands": running,
    }


@resource("manipulator://plans/{plan_id}")
async def motion_plan(call: Call, plan_id: str) -> dict[str, Any]:
    """A stored plan."""
    plan = call.robot.part(ArmMemory).plans.get(plan_id)
    return describe_plan(await plan_arm(call.robot, plan), plan)


@resource("manipulator://executions/{execution_id}")
async def execution(call: Call, execution_id: str) -> dict[str, Any]:
    """An execution's state and result."""
    command = call.robot.gate.commands.get(execution_id)
    return {"execution_id": command.id, "summary": command.summary, **command.result()}
