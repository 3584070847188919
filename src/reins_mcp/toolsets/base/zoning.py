"""Setting keep-out zones."""

import asyncio
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.components.base.geofence import covers
from reins_mcp.components.base.zones import Zone, Zones
from reins_mcp.errors import InvalidArgumentError, PermissionDeniedError, not_found
from reins_mcp.messages.geometry import Point
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step
from reins_mcp.settings.sections import MAX_ZONE_CORNERS
from reins_mcp.toolsets.arguments import Name
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

MAX_ZONES = 100
Corner = Annotated[list[Annotated[float, Field(ge=-1e7, le=1e7)]], Field(min_length=2, max_length=2)]
_FIXED_FRAMES = ("odom", "world")
_TF_WAIT_SEC = 2


class _Loosen(Job):
    """Remove a stored zone, or replace it with one that does not cover it."""

    needs_robot = False

    def __init__(self, zones: Zones, old: Zone, new: Zone | None) -> None:
        self._zones, self._old, self._new = zones, old, new
        change = f"Replace it with {_spell(new)}" if new else "Remove it"
        self.step = Step(
            summary=f"The keep-out zone {old.name!r} is {_spell(old)}. {change}, so that the base may enter.",
            category="changes of keep-out zones",
            plan=(old, new),
            moves=False,
            never_granted=True,
            needs_person="Only a person may remove or shrink a keep-out zone.",
            in_readonly=True,
            while_latched=True,
        )

    async def run(self, handle: Handle) -> None:
        # Not in a thread, which could go on after the command was reported as stopped.
        self._zones.change(self._old.name, self._old, self._new, wait_sec=0.1)


def _spell(zone: Zone) -> str:
    return f"{', '.join(f'({x:g}, {y:g})' for x, y in zone.polygon)} in {zone.frame}"


@tool("write", needs="base", deadline_sec=60)
async def set_keep_out_zone(
    call: Call,
    name: Name,
    polygon: Annotated[list[Corner], Field(min_length=3, max_length=MAX_ZONE_CORNERS)] | None = None,
    frame: str | None = None,
    remove: bool = False,
) -> dict[str, Any]:
    """Store an area that no part of the base may enter. Only removing or shrinking one needs a person's
    approval. With only a name, it shows the zones. The planner does not know them: go around with navigate's
    `via`.

    Args:
        polygon: Its corners in order, each [x, y].
        frame: By default the map's.
    """
    robot, zones = call.robot, call.robot.part(Zones)
    if remove and polygon:
        raise InvalidArgumentError("Give either polygon or remove, but not both.")
    new = await _fixed(robot, name, [(x, y) for x, y in polygon], frame) if polygon else None
    old, result = zones.get(name), {}
    if not (old or new):
        names = [zone.name for zone in zones.all()]
        raise not_found(
            "zone", repr(name), names, f"Give a polygon. The zones are: {', '.join(names) or 'none'}."
        )
    if old and old.path is None and (new or remove):
        raise PermissionDeniedError(
            f"The zone {old.name!r} is set by the configuration (safety.keep_out).",
            "Only the person can change or remove it, in that file. A new zone needs another name.",
        )
    if old and (remove or (new and not (new.frame == old.frame and covers(new.polygon, old.polygon)))):
        result = await call.run(_Loosen(zones, old, new))
    elif new:
        if not old and len(zones.all()) >= MAX_ZONES:
            raise InvalidArgumentError(f"There are already {MAX_ZONES} zones.", "Enlarge one of them.")
        await asyncio.to_thread(zones.change, new.name, old, new, wait_sec=8)
        robot.gate.audit.record("zone", name=new.name, frame=new.frame, polygon=new.polygon)
        result = {"note": "The zone also holds after a restart, until a person approves its removal."}
    return result | {"zones": [zone.describe() for zone in zones.all()]}


async def _fixed(robot: Robot, name: str, corners: list[Point], frame: str | None) -> Zone:
    """A polygon in a frame that may move with the robot is put on the map, where that frame is now."""
    (ax, ay), (bx, by) = corners[0], max(corners, key=lambda corner: corner != corners[0])
    if all(abs((bx - ax) * (y - ay) - (by - ay) * (x - ax)) < 1e-9 for x, y in corners):
        raise InvalidArgumentError("The polygon's corners are all on one line, so it has no area.")
    on_map = robot.settings.navigation.frame
    frame = frame_name(frame or on_map)
    if frame in (on_map, *_FIXED_FRAMES):
        return Zone(name, frame, tuple(corners))
    async with robot.transforms() as tree:
        pose = await tree.wait(on_map, frame, _TF_WAIT_SEC, _TF_WAIT_SEC)
    placed = (pose.apply((x, y, 0)) for x, y in corners)
    return Zone(name, on_map, tuple((round(x, 3), round(y, 3)) for x, y, _ in placed))
