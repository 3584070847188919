"""Navigating, and named places."""

import dataclasses
import math
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.components.base.predicted_motion import PredictedMotion
from reins_mcp.components.navigation.approach import Approach
from reins_mcp.components.navigation.backend import Backend, Destination, open_backend
from reins_mcp.components.navigation.docking import Dock, Undock
from reins_mcp.components.navigation.navigate import Navigate
from reins_mcp.components.navigation.places import Place, Places
from reins_mcp.components.navigation.route import yaw_warnings
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.geometry import wrap_angle
from reins_mcp.robot.odometry import describe_pose
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import Name, Positive, Strict
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_PATH_POINTS = 40
_MOST_WAYPOINTS = 20
_STAND_OFF_M = 0.8
_DOCKING = "/docking_server/get_parameters"


class Waypoint(Strict):
    """A point to pass through, in metres in the call's `frame`."""

    x: float
    y: float


@tool("command", needs="navigation", deadline_sec=120, is_step=True)
async def navigate(
    call: Call,
    x: float | None = None,
    y: float | None = None,
    yaw: float | None = None,
    frame: str | None = None,
    place: Name | None = None,
    dry_run: bool = False,
    component: str | None = None,
    via: Annotated[list[Name | Waypoint], Field(max_length=_MOST_WAYPOINTS)] | None = None,
    object: Name | None = None,  # noqa: A002
    stand_off_m: Positive | None = None,
) -> dict[str, Any]:
    """Go to (x, y), a named place or an object with the robot's own navigation, avoiding obstacles.

    Args:
        yaw: The final heading in radians. By default the place's, or any.
        frame: By default the map's. With base_link, x is ahead of the robot and y to its left.
        dry_run: Give the path and do not move.
        via: Places or points to pass first.
        object: A label of detect_objects. The base ends facing the nearest one.
        stand_off_m: From that object to the base's centre (default 0.8).
    """
    robot = call.robot
    if object is not None and (x, y, yaw, frame, place, via) != (None,) * 6:
        raise InvalidArgumentError("With object, give no place, pose or via.")
    if object is None and stand_off_m:
        raise InvalidArgumentError("stand_off_m goes with object.")
    if place is not None and (x, y, frame) != (None, None, None):
        raise InvalidArgumentError("Give either place, or x and y with their frame, but not both.")
    if place is None and object is None and (x is None or y is None):
        raise InvalidArgumentError("Give both x and y, or a place.")
    if not dry_run:
        check_mode(robot.settings)
    backend = await open_backend(robot, component)
    if object is not None:
        job: Navigate = Approach(robot, backend, object, stand_off_m or _STAND_OFF_M)
    else:
        frame = frame_name(frame or backend.frame)
        goal = await backend.to_place(place, yaw) if place else Destination(x or 0.0, y or 0.0, yaw, frame)
        wanted = [*[await _waypoint(backend, each, frame) for each in via or ()], goal]
        job = (
            Dock(robot, backend, await backend.docks(), wanted)
            if goal.manoeuvre
            else Navigate(robot, backend, wanted)
        )
    return await (_preview(job) if dry_run else call.run(job))


async def _waypoint(backend: Backend, given: str | Waypoint, frame: str) -> Destination:
    if isinstance(given, Waypoint):
        return Destination(given.x, given.y, None, frame)
    return dataclasses.replace(await backend.to_place(given), yaw=None, manoeuvre=None)


async def _preview(job: Navigate) -> dict[str, Any]:
    await job.plan(PredictedMotion())
    backend, start, routes = job.backend, job.routes[0].start, job.routes
    result = {
        "dry_run": True,
        "backend": backend.name,
        "start": describe_pose(start, backend.frame),
        "goal": routes[-1].describe_goal(),
        "distance_m": round(math.dist(start.translation[:2], (job.goal.x, job.goal.y)), 3),
        "path": None,
    }
    warnings = job.warnings
    if job.goal.manoeuvre == "dock":
        warnings.append("The goal is a charger, so the base will dock there.")
    if path := job.path:
        kept = sorted({round(step * (len(path) - 1) / (_PATH_POINTS - 1)) for step in range(_PATH_POINTS)})
        result["path"] = [[round(value, 2) for value in path[index]] for index in kept]
    if all(route.path_length_m is not None for route in routes):
        result["path_length_m"] = round(sum(route.length_m for route in routes), 3)
    else:
        warnings.append(f"{backend.name} gave no path beforehand, so the goal may be unreachable.")
    return result | ({"warnings": warnings} if warnings else {})


@tool("command", needs="navigation", deadline_sec=60, is_step=True, service=_DOCKING)
async def dock(call: Call, dock: Name | None = None, component: str | None = None) -> dict[str, Any]:
    """Drive onto a charger, also on a low battery. The battery state must confirm it.

    Args:
        dock: Its name, if there are several.
    """
    check_mode(call.robot.settings)
    backend = await open_backend(call.robot, component)
    docks = await backend.docks()
    return await call.run(Dock(call.robot, backend, docks, [await docks.find(dock)]))


@tool("command", needs="navigation", deadline_sec=60, is_step=True, service=_DOCKING)
async def undock(call: Call, component: str | None = None) -> dict[str, Any]:
    """Drive off the charger."""
    check_mode(call.robot.settings)
    backend = await open_backend(call.robot, component)
    docks = await backend.docks()
    return await call.run(Undock(call.robot, backend, docks, await docks.known()))


@tool("read", needs="navigation")
async def list_places(call: Call, component: str | None = None) -> dict[str, Any]:
    """The named places on the robot's present map, for navigate."""
    backend = await open_backend(call.robot, component)
    places = await backend.places()
    return {"places": [place._asdict() for place in await places.all()], **_whose(backend, places)}


@tool("local", needs="navigation")
async def save_place(
    call: Call,
    name: Name,
    forget: bool = False,
    component: str | None = None,
    x: float | None = None,
    y: float | None = None,
    yaw: float | None = None,
    rename_to: Name | None = None,
) -> dict[str, Any]:
    """Remember where the robot is now, or (x, y) on the map, under a name. It replaces a place of that name.

    Args:
        forget: Remove the place instead.
        yaw: In radians. By default the robot's, or 0 with x and y.
    """
    if sum((forget, rename_to is not None, (x, y, yaw) != (None, None, None))) > 1:
        raise InvalidArgumentError("Give only one of forget, rename_to, and a pose.")
    if (x is None) != (y is None):
        raise InvalidArgumentError("Give both x and y, or neither.")
    backend = await open_backend(call.robot, component)
    places = await backend.places()
    if forget:
        place = await places.require(name)
        await places.forget(place.name)
        return {"forgotten": place._asdict(), **_whose(backend, places)}
    if rename_to:
        place = await places.require(name)
        await places.rename(place.name, rename_to)
        renamed = place._replace(name=rename_to)._asdict()
        return {"place": renamed, "renamed_from": place.name, **_whose(backend, places)}
    if x is None or y is None:
        await backend.prepare()
        with backend.following():
            pose = describe_pose(backend.locate(backend.frame), backend.frame)
        x, y, yaw = pose["x"], pose["y"], pose["yaw"] if yaw is None else yaw
    warnings = yaw_warnings(yaw)
    if places.is_on_map and not places.is_on_map(x, y):
        warnings.append(f"({x:g}, {y:g}) is outside the map. x and y are in metres: get_map shows the axes.")
    place, before = Place(name, x, y, round(wrap_angle(yaw or 0.0), 4)), await places.get(name)
    await places.save(place)
    saved = {"place": place._asdict(), "replaced": before and before._asdict()}
    return saved | _whose(backend, places, *warnings)


def _whose(backend: Backend, places: Places, *more_warnings: str) -> dict[str, Any]:
    warnings = list(filter(None, (places.warning, *more_warnings)))
    return {"map": places.map_name, "frame": backend.frame} | ({"warnings": warnings} if warnings else {})
