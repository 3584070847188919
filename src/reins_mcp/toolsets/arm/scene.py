"""The obstacles that plans avoid."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from reins_mcp.components.arm import objects
from reins_mcp.components.arm.manipulator import Manipulator, open_manipulator
from reins_mcp.errors import not_found
from reins_mcp.kinematics.scene import Obstacle
from reins_mcp.safety.job import Job, LocalChange
from reins_mcp.toolsets.arm.shapes import PoseArgument
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

ObjectId = Annotated[str, Field(max_length=100), WithJsonSchema({"type": "string"})]


def _describe(arm: Manipulator, obstacle: Obstacle) -> dict[str, Any]:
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
async def get_planning_scene(
    call: Call, object_id: str | None = None, component: str | None = None
) -> dict[str, Any]:
    """The obstacles that plans avoid. None come from sensors, so add whatever is near the arm."""
    arm = await open_manipulator(call.robot, component)
    scene = await arm.backend.scene_for_planning()
    if object_id is not None and object_id not in scene.ids:
        raise not_found("object", object_id, scene.ids, "Leave object_id out to list them.")
    return {
        "scene_revision": scene.revision,
        "objects": [_describe(arm, each) for each in scene.obstacles if object_id in (None, each.id)],
        **({"attached": scene.attached} if scene.attached else {}),
        **({"configured_but_missing": scene.lacking} if scene.lacking else {}),
    }


@tool("write", needs="arm", deadline_sec=60, is_step=True)
async def apply_collision_object(
    call: Call,
    object_id: ObjectId,
    primitive_type: Literal["box", "sphere", "cylinder", "cone", "mesh"],
    dimensions: list[float],
    pose: PoseArgument,
    replace: bool = False,
    mesh: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """Add an obstacle, centred at pose. Existing plans become void.

    Args:
        dimensions: In m. box [x,y,z]; sphere [radius]; cylinder, cone [height,radius]; mesh: scale [x,y,z].
        mesh: A file's path or package:// address. Its origin goes to pose.
    """
    arm = await open_manipulator(call.robot, component)
    job = await objects.put_object(arm, object_id, primitive_type, dimensions, mesh, pose.place(), replace)
    return await _changed(call, object_id, job)


@tool("write", needs="arm", deadline_sec=60, is_step=True)
async def remove_collision_object(
    call: Call, object_id: ObjectId, component: str | None = None
) -> dict[str, Any]:
    """Remove an obstacle, unless it is from the configuration."""
    arm = await open_manipulator(call.robot, component)
    return await _changed(call, object_id, await objects.remove_object(arm, object_id))


@tool("write", needs="arm", deadline_sec=60)
async def attach_object(
    call: Call,
    object_id: ObjectId,
    detach: bool = False,
    target_link: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """Attach a scene object to the tool for planning, or detach it. Moves nothing."""
    arm = await open_manipulator(call.robot, component)
    return await _changed(
        call, object_id, await objects.attach_object(arm, object_id, target_link, detach=detach)
    )


async def _changed(call: Call, object_id: str, job: Job) -> dict[str, Any]:
    """MoveIt's scene is on the robot, so its change passes the gate. Reins' own does not."""
    return {
        "object_id": object_id,
        **await (call.change(job) if isinstance(job, LocalChange) else call.run(job)),
    }
