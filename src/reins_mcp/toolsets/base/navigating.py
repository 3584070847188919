"""Navigating, and named places."""

from typing import Annotated, Any

from pydantic import StringConstraints

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.robot.base.odometry import describe_pose
from reins_mcp.robot.navigation.backend import Backend, Destination
from reins_mcp.robot.navigation.backends import open_backend
from reins_mcp.robot.navigation.course import plot_course
from reins_mcp.robot.navigation.journey import Journey, LastCourse
from reins_mcp.robot.navigation.places import Place, Places
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_PATH_POINTS = 40


@tool("command", needs="navigation", deadline_sec=60)
async def navigate(
    call: Call,
    x: float | None = None,
    y: float | None = None,
    yaw: float | None = None,
    frame: str | None = None,
    place: Name | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Go to (x, y), or to a place of list_places, round obstacles, by the robot's own navigation.

    Args:
        yaw: The final heading in radians. By default the place's, or any.
        frame: By default the map's. With base_link, x is ahead of the robot and y to its left.
        dry_run: Give the path and do not move.
    """
    if place is not None and (x, y, frame) != (None, None, None):
        raise InvalidArgumentError("Give either place, or x and y with their frame, but not both.")
    if place is None and (x is None or y is None):
        raise InvalidArgumentError("Give both x and y, or a place.")
    if not dry_run:
        check_mode(call.robot.settings)
    backend = await open_backend(call.robot)
    if place is None:
        wanted = Destination(x or 0.0, y or 0.0, yaw, frame_name(frame or backend.frame))
    else:
        found = await (await backend.places()).require(place)
        wanted = Destination(found.x, found.y, found.yaw if yaw is None else yaw, backend.frame, found.name)
    if dry_run:
        return await _preview(call.robot, backend, wanted)
    return await call.run(Journey(call.robot, backend, wanted))


async def _preview(robot: Robot, backend: Backend, wanted: Destination) -> dict[str, Any]:
    course = robot.part(LastCourse).course = await plot_course(backend, wanted, robot.settings.safety)
    result = {
        "dry_run": True,
        "backend": backend.name,
        "start": describe_pose(course.start, backend.frame),
        "goal": course.describe_goal(),
        "distance_m": round(course.distance_m, 3),
        "path": None,
    }
    warnings = list(backend.warnings)
    if path := course.path:
        kept = sorted({round(step * (len(path) - 1) / (_PATH_POINTS - 1)) for step in range(_PATH_POINTS)})
        result["path"] = [[round(value, 2) for value in path[index]] for index in kept]
    if course.path_length_m is not None:
        result["path_length_m"] = round(course.path_length_m, 3)
    else:
        warnings.append(f"{backend.name} gave no path beforehand, so the goal may be unreachable.")
    return result | ({"warnings": warnings} if warnings else {})


@tool("read", needs="navigation")
async def list_places(call: Call) -> dict[str, Any]:
    """The named places on the robot's present map, for navigate."""
    backend = await open_backend(call.robot)
    places = await backend.places()
    return {"places": [place._asdict() for place in await places.all()], **_whose(backend, places)}


@tool("local", needs="navigation")
async def save_place(call: Call, name: Name, forget: bool = False) -> dict[str, Any]:
    """Remember where the robot is now under a name, for this map. It replaces a place of that name.

    Args:
        forget: Remove the place instead.
    """
    backend = await open_backend(call.robot)
    places = await backend.places()
    if forget:
        place = await places.require(name)
        await places.forget(place.name)
        return {"forgotten": place._asdict(), **_whose(backend, places)}
    await backend.prepare()
    with backend.following():
        pose = describe_pose(backend.locate(backend.frame), backend.frame)
    place, before = Place(name, pose["x"], pose["y"], pose["yaw"]), await places.get(name)
    await places.save(place)
    return {"place": place._asdict(), "replaced": before and before._asdict(), **_whose(backend, places)}


def _whose(backend: Backend, places: Places) -> dict[str, Any]:
    warnings = {"warnings": [places.warning]} if places.warning else {}
    return {"map": places.map_name, "frame": backend.frame, **warnings}
