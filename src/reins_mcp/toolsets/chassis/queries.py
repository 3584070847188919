"""Each tool gives the chassis' own answer as `results`."""

from typing import Annotated, Any

from pydantic import Field

from reins_mcp.components.yunji.queries import open_session, query, read_status
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Floor = Annotated[int, Field(ge=-999, le=999)]
_NOTIFICATIONS_SHOWN = 10


async def _ask(call: Call, path: str, **parameters: Any) -> dict[str, Any]:
    return {"results": await query(call.robot, f"/api/{path}", **parameters)}


@tool("read")
async def get_chassis_status(call: Call) -> dict[str, Any]:
    """Task, emergency stops, charge, pose, floor, fault code and latest notifications."""
    status = await _ask(call, "robot_status")
    return {**status, "notifications": (await open_session(call.robot)).notified()[-_NOTIFICATIONS_SHOWN:]}


@tool("read")
async def get_robot_info(call: Call) -> dict[str, Any]:
    """The chassis' product id."""
    return await _ask(call, "robot_info")


@tool("read")
async def list_markers(call: Call, floor: Floor | None = None) -> dict[str, Any]:
    """Markers with their pose, floor and type (`key`; 11 is a charger)."""
    return {"results": await query(call.robot, "/api/markers/query_list", floor=floor) or {}}


@tool("read")
async def list_marker_brief(call: Call) -> dict[str, Any]:
    """Each marker's name, with its type and floor as "type-floor"."""
    return {"results": await query(call.robot, "/api/markers/query_brief") or {}}


@tool("read")
async def count_markers(call: Call) -> dict[str, Any]:
    """How many markers the map has."""
    return await _ask(call, "markers/count")


@tool("read")
async def get_power_status(call: Call) -> dict[str, Any]:
    """Battery charge, voltage and current (positive: charging)."""
    return await _ask(call, "get_power_status")


@tool("read")
async def get_diagnosis_result(call: Call) -> dict[str, Any]:
    """The chassis' self-test, by device."""
    return await _ask(call, "diagnosis/get_result")


@tool("read")
async def get_software_version(call: Call) -> dict[str, Any]:
    """The firmware's version."""
    return await _ask(call, "software/get_version")


@tool("read")
async def list_maps(call: Call) -> dict[str, Any]:
    """Stored maps and their floors."""
    return await _ask(call, "map/list")


@tool("read")
async def get_current_map(call: Call) -> dict[str, Any]:
    """The map in use: name, floor, size and origin."""
    return await _ask(call, "map/get_current_map")


@tool("read")
async def list_map_info(call: Call) -> dict[str, Any]:
    """The size of every floor of every map."""
    return await _ask(call, "map/list_info")


@tool("read")
async def get_planned_path(call: Call) -> dict[str, Any]:
    """The running navigation's path; empty without one."""
    return await _ask(call, "get_planned_path")


@tool("read")
async def make_plan(
    call: Call,
    goal_x: Coordinate,
    goal_y: Coordinate,
    goal_floor: Floor | None = None,
    start_x: Coordinate | None = None,
    start_y: Coordinate | None = None,
    start_floor: Floor | None = None,
) -> dict[str, Any]:
    """The length in metres of a route, without moving. The start and floors default to the chassis' own."""
    if (start_x is None) != (start_y is None):
        raise InvalidArgumentError("Give both start_x and start_y, or neither.")
    now = await read_status(call.robot)
    return await _ask(
        call,
        "make_plan",
        start_x=now.current_pose.x if start_x is None else start_x,
        start_y=now.current_pose.y if start_y is None else start_y,
        start_floor=now.current_floor if start_floor is None else start_floor,
        goal_x=goal_x,
        goal_y=goal_y,
        goal_floor=now.current_floor if goal_floor is None else goal_floor,
    )


@tool("read")
async def query_accessible_point(call: Call, x: Coordinate, y: Coordinate) -> dict[str, Any]:
    """A free point near a map point. make_plan tells whether it can be reached."""
    return await _ask(call, "map/accessible_point_query", x=x, y=y)


@tool("read")
async def probe_distance_to_obstacle(call: Call, x: Coordinate, y: Coordinate) -> dict[str, Any]:
    """Metres from a map point to the nearest sensed (`obstacle`) and mapped (`static`) thing. -1 means
    unknown."""
    return await _ask(call, "map/distance_probe", x=x, y=y)
