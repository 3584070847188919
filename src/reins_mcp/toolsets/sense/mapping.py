"""The map."""

import asyncio
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.components.navigation.costmaps import Costmaps
from reins_mcp.components.navigation.grid import GRID_TYPE
from reins_mcp.components.navigation.map_file import write_map
from reins_mcp.components.navigation.overlay import gather_overlay
from reins_mcp.components.navigation.places import Place
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.odometry import describe_pose
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply


@tool("read", needs="map", deadline_sec=90)
async def get_map(
    call: Call, topic: str | None = None, radius_m: Annotated[float, Field(ge=0.5, le=1000)] | None = None
) -> Reply:
    """A picture of the map with axes in metres, the robot, its scan, its path, places, zones and geofence.

    Args:
        topic: Another occupancy grid, such as a costmap.
        radius_m: Show only this far round the robot.
    """
    robot = call.robot
    topic = resolve_name(topic) if topic else (await robot.discovery.require("map")).topic
    if (type_name := await robot.link.topic_type(topic)) != GRID_TYPE:
        raise InvalidArgumentError(f"{topic} is a {type_name}, not a {GRID_TYPE}.")
    grid, reading = await robot.part(Costmaps).read(topic)
    overlay = await gather_overlay(robot, grid.frame)
    picture, cells, view = await robot.worker.run(
        "reins_mcp.components.navigation.drawing:draw_map", grid, overlay, radius_m
    )
    result: dict[str, Any] = {
        "topic": topic,
        "frame": grid.frame,
        "width": grid.width,
        "height": grid.height,
        "resolution_m": round(grid.resolution, 6),
        "origin": describe_pose(grid.origin, grid.frame),
        "cells": cells,
        "shown": {"x": view[:2], "y": view[2:]},
        "pose": overlay.robot and describe_pose(Transform.planar(*overlay.robot), grid.frame),
        "places": [Place(name, *(round(v, 4) for v in pose))._asdict() for name, *pose in overlay.places],
        "zones": [name for name, _ in overlay.zones],
        "path_from": overlay.path_source,
        # A map is latched: it holds until another comes.
        "data_age_sec": round(reading.age_sec, 3),
        "stale": False,
    }
    return Reply(result | ({"warnings": overlay.warnings} if overlay.warnings else {}), Picture(picture))


@tool("local", needs="map", deadline_sec=90)
async def save_map(call: Call, output_path: str | None = None) -> dict[str, Any]:
    """Write the robot's map as map_server's YAML and PGM, on the machine that runs Reins."""
    robot = call.robot
    topic = (await robot.discovery.require("map")).topic
    grid, reading = await robot.part(Costmaps).read(topic)
    path, picture = await asyncio.to_thread(write_map, grid, robot.home, output_path)
    return {
        "output_path": str(path),
        "image_path": str(picture),
        "topic": topic,
        "width": grid.width,
        "height": grid.height,
        "resolution_m": round(grid.resolution, 6),
        "data_age_sec": round(reading.age_sec, 3),
    }
