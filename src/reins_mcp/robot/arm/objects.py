"""The rules for changing the scene, whichever back end keeps it and whichever tool asks."""

from collections.abc import Collection

from reins_mcp.errors import InvalidArgumentError, SafetyRejectedError, not_found
from reins_mcp.kinematics.poses import Pose, link_pose
from reins_mcp.kinematics.scene import primitive
from reins_mcp.robot.arm.arm import Arm
from reins_mcp.robot.arm.backend import ACTUATOR, Scene
from reins_mcp.robot.arm.frames import Place, link_named, transform_of
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most


def require_changeable(robot: Robot, object_id: str) -> None:
    if not object_id.strip():
        raise InvalidArgumentError("An object's id cannot be empty: to MoveIt that means every object.")
    if object_id in robot.settings.arm.obstacles:
        raise SafetyRejectedError(
            f"{object_id} is an obstacle from the configuration, which cannot be removed or replaced.",
            "Only the person who runs Reins can change arm.obstacles.",
            rule="arm.obstacles",
            value=object_id,
        )


def require_room(robot: Robot, scene: Scene, new: Collection[str]) -> None:
    settings = robot.settings.arm
    if not set(new) <= set(scene.ids):
        count = len({*scene.ids, *new} - set(settings.obstacles))
        require_at_most("A scene", count, settings.max_objects, "objects", "arm.max_objects")


async def put_object(
    arm: Arm, object_id: str, kind: str, dimensions: list[float], place: Place, replace: bool
) -> Job | None:
    """Add a primitive, or give the job that does."""
    robot, model = arm.robot, arm.model
    require_changeable(robot, object_id)
    if object_id in model.urdf.links:
        raise InvalidArgumentError(f"{object_id} is a link of the robot.", "Give the object another id.")
    shape = primitive(kind, dimensions, Pose(place.position, place.orientation or Pose().orientation))
    if link := link_named(model, place.frame):
        frame = link_pose(model.urdf, link, await arm.state(arm.carrying(link)))
    else:
        frame = await transform_of(robot, model, str(place.frame))
    scene = await arm.backend.scene()
    if object_id in scene.ids and not replace:
        raise InvalidArgumentError(f"The scene already has {object_id}.", "Pass replace: true to replace it.")
    require_room(robot, scene, [object_id])
    robot.gate.commands.check_free(frozenset({ACTUATOR}))
    return await arm.backend.put(object_id, shape, None if link else place.frame, frame)


async def remove_object(arm: Arm, object_id: str) -> Job | None:
    require_changeable(arm.robot, object_id)
    if object_id not in (known := (await arm.backend.scene()).ids):
        raise not_found("object", object_id, known, "get_planning_scene lists the objects.")
    arm.robot.gate.commands.check_free(frozenset({ACTUATOR}))
    return await arm.backend.remove(object_id)
