"""The obstacles that plans avoid."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from reins_mcp.errors import not_found
from reins_mcp.kinematics.scene import Obstacle
from reins_mcp.robot.arm import objects
from reins_mcp.robot.arm.arm import Arm, open_arm
from reins_mcp.safety.job import Job
from reins_mcp.toolsets.arm.shapes import PoseArgument
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

ObjectId = Annotated[str, Field(max_length=100), WithJsonSchema({"type": "string"})]


def _describe(arm: Arm, obstacle: Obstacle) -> dict[str, Any]:
    frame = {"frame_id": arm.model.urdf.root}
    shapes = [
        {"primitive_type": shape.kind, "dimensions": shape.dimensions, "pose": shape.pose.message(6) | frame}
        for shape in obstacle.shapes
    ]
    protected = obstacle.id in arm.robot.settings.arm.obstacles
    return {
        "object_id": obstacle.id,
        "protected": protected,
        **(shapes[0] if len(shapes) == 1 else {"shapes": shapes}),
    }


@tool("read", needs="arm")
async def get_planning_scene(call: Call, object_id: str | None = None) -> dict[str, Any]:
    """The obstacles that plans avoid. Sensors add none: put there whatever is near the arm."""
    arm = await open_arm(call.robot)
    scene = await arm.backend.scene_for_planning()
    if object_id is not None and object_id not in scene.ids:
        raise not_found("object", object_id, scene.ids, "Leave object_id out to list them.")
    return {
        "scene_revision": scene.revision,
        "objects": [_describe(arm, each) for each in scene.obstacles if object_id in (None, each.id)],
        **({"attached": scene.attached} if scene.attached else {}),
        **({"configured_but_missing": scene.lacking} if scene.lacking else {}),
    }


@tool("write", needs="arm", deadline_sec=60)
async def apply_collision_object(
    call: Call,
    object_id: ObjectId,
    primitive_type: Literal["box", "sphere", "cylinder", "cone"],
    dimensions: list[float],
    pose: PoseArgument,
    replace: bool = False,
) -> dict[str, Any]:
    """Add an obstacle, centred at pose. Existing plans become void.

    Args:
        dimensions: Metres. box [x,y,z]; sphere [radius]; cylinder, cone [height,radius].
    """
    arm = await open_arm(call.robot)
    job = await objects.put_object(arm, object_id, primitive_type, dimensions, pose.place(), replace)
    return await _changed(call, arm, object_id, job)


@tool("write", needs="arm", deadline_sec=60)
async def remove_collision_object(call: Call, object_id: ObjectId) -> dict[str, Any]:
    """Remove an obstacle, unless it is from the configuration."""
    arm = await open_arm(call.robot)
    return await _changed(call, arm, object_id, await objects.remove_object(arm, object_id))


async def _changed(call: Call, arm: Arm, object_id: str, job: Job | None) -> dict[str, Any]:
    """MoveIt's scene is on the robot, so its change is a job. Reins' own is already made."""
    if job:
        return {"object_id": object_id, **await call.run(job)}
    call.robot.gate.audit.record("scene_change", tool=call.caller.tool, arguments=call.caller.arguments)
    return {"object_id": object_id, "scene_revision": (await arm.backend.scene()).revision}
