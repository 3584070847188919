"""The rules for changing the scene, whichever back end keeps it and whichever tool asks."""

from collections.abc import Collection
from contextlib import suppress

from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.frames import Place, link_named, transform_of
from reins_mcp.components.arm.hands import load_hand
from reins_mcp.components.arm.manipulator import Manipulator, arm_resources
from reins_mcp.components.arm.scene_meshes import mesh_shape
from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, SafetyRejectedError, not_found
from reins_mcp.kinematics.poses import Pose, link_pose
from reins_mcp.kinematics.scene import AttachedObject, Obstacle, moved, primitive
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most


def require_changeable(robot: Robot, object_id: str) -> None:
    """Refuse an empty id, and the id of an obstacle in `arm.obstacles`."""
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
    """Refuse new ids that would take the scene over `arm.max_objects`. Configured ones do not count."""
    settings = robot.settings.arm
    if not set(new) <= set(scene.ids):
        count = len({*scene.ids, *new} - set(settings.obstacles))
        require_at_most("A scene", count, settings.max_objects, "objects", "arm.max_objects")


async def put_object(
    arm: Manipulator,
    object_id: str,
    kind: str,
    dimensions: list[float],
    mesh: str | None,
    place: Place,
    replace: bool,
) -> Job:
    """The job that adds a primitive or a mesh file to the scene. For a mesh, `dimensions` is its scale."""
    robot, model = arm.robot, arm.model
    require_changeable(robot, object_id)
    if object_id in model.urdf.links:
        raise InvalidArgumentError(f"{object_id} is a link of the robot.", "Give the object another id.")
    if (kind == "mesh") != bool(mesh):
        raise InvalidArgumentError(
            "The argument mesh is required when primitive_type is mesh, and not allowed otherwise."
        )
    pose = Pose(place.position, place.orientation or Pose().orientation)
    shape = (
        await mesh_shape(robot, model, mesh, dimensions, pose) if mesh else primitive(kind, dimensions, pose)
    )
    if link := link_named(model, place.frame):
        frame = link_pose(model.urdf, link, await arm.state(arm.carrying(link)))
    else:
        frame = await transform_of(robot, model, str(place.frame))
    scene = await arm.backend.scene()
    if object_id in scene.ids and not replace:
        raise InvalidArgumentError(f"The scene already has {object_id}.", "Pass replace: true to replace it.")
    if object_id in scene.attached:
        raise InvalidArgumentError(f"The arm holds {object_id}.", "Detach it first, with attach_object.")
    require_room(robot, scene, [object_id])
    robot.gate.commands.check_free(arm_resources(arm.wiring))
    return await arm.backend.put(object_id, shape, None if link else place.frame, frame)


async def remove_object(arm: Manipulator, object_id: str) -> Job:
    """The job that removes an object. Raises if it is configured or unknown, or the arm is busy."""
    require_changeable(arm.robot, object_id)
    if object_id not in (known := (await arm.backend.scene()).ids):
        raise not_found("object", object_id, known, "get_planning_scene lists the objects.")
    arm.robot.gate.commands.check_free(arm_resources(arm.wiring))
    return await arm.backend.remove(object_id)


def require_object(scene: Scene, object_id: str) -> Obstacle:
    """The scene's obstacle with this id. Raises NotFoundError if there is none."""
    if object_id not in scene.ids:
        raise not_found("object", object_id, scene.ids, "get_planning_scene lists the objects.")
    return scene.obstacles[scene.ids.index(object_id)]


async def attach_object(arm: Manipulator, object_id: str, link: str | None, *, detach: bool) -> Job:
    """The job that attaches an object, where it is now, to `link` or the tool, or that detaches it."""
    require_changeable(arm.robot, object_id)
    arm.robot.gate.commands.check_free(arm_resources(arm.wiring))
    scene, urdf = await arm.backend.scene(), arm.model.urdf
    if detach:
        if object_id not in scene.attached:
            raise not_found("attached object", object_id, scene.attached, "get_planning_scene lists them.")
        held = scene.held[scene.attached.index(object_id)]
        return arm.backend.detach(held, link_pose(urdf, held.link, await arm.state(arm.carrying(held.link))))
    thing, link = require_object(scene, object_id), link or arm.tip(arm.group(None))
    pose, touching = link_pose(urdf, link, await arm.state(arm.carrying(link))), [link]
    with suppress(CapabilityUnavailableError):
        touching += (await load_hand(arm, None, link)).links
    return arm.backend.attach(
        AttachedObject(object_id, link, moved(thing.shapes, pose.inverse()), tuple(touching)), is_new=False
    )
