"""What the lidar sees."""

import math
from collections import Counter
from typing import Any

from reins_mcp.errors import InvalidArgumentError, ReinsError, SensorStaleError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.scan import Beam, Echo, beams
from reins_mcp.robot.discovery.common_capabilities import SCAN_TYPE
from reins_mcp.robot.odometry import Odometry
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import MAX_TEXT_BYTES, TEXT_BYTES, Reply

SECTORS = ("front", "front_left", "left", "back_left", "back", "back_right", "right", "front_right")
_TF_WAIT_SEC = 1


@tool("read", needs="laser_scan")
async def get_laser_scan(call: Call, topic: str | None = None, include_raw_ranges: bool = False) -> Reply:
    """The nearest and farthest obstacle, and the nearest in each of eight sectors. Ranges are from the lidar;
    angles are counter-clockwise from the base's front. Do not treat an unknown sector as free."""
    robot = call.robot
    feed = await robot.feeds.open(
        resolve_name(topic) if topic else (await robot.discovery.require("laser_scan")).topic
    )
    if feed.type != SCAN_TYPE:
        raise InvalidArgumentError(
            f"{feed.topic} is a {feed.type}, not a LaserScan.", "Read it with echo_topic."
        )
    reading = await robot.feeds.read(feed.topic, FIRST_MESSAGE_SEC)
    if reading is None:
        raise SensorStaleError(f"The scan on {feed.topic} is silent.")
    frame, mount, unplaced = await _mount(robot, reading.message.get("header", {}).get("frame_id", ""))
    reading = feed.latest or reading  # The wait for TF is not the scan's age.
    scan = reading.message
    result = {
        "topic": feed.topic,
        "frame": frame,
        **describe_scan([beam._replace(angle_rad=_bearing(mount, beam)) for beam in beams(scan)]),
        "range_min_m": scan["range_min"],
        "range_max_m": scan["range_max"],
        **reading.freshness(robot.settings.safety.sensor_stale_sec),
    }
    if unplaced:
        result.setdefault("warnings", []).append(unplaced)
    if result["stale"]:
        result.setdefault("warnings", []).append("The scan is stale: it does not show what is there now.")
    if include_raw_ranges:
        ranges = [value if value is None else round(value, 3) for value in scan["ranges"]]
        result |= {
            "angle_min": scan["angle_min"],
            "angle_increment": scan["angle_increment"],
            "ranges": ranges,
        }
    return Reply(result, text_bytes=MAX_TEXT_BYTES if include_raw_ranges else TEXT_BYTES)


def describe_scan(scan: list[Beam]) -> dict[str, Any]:
    """Summarize beams as the nearest and farthest hit, eight sectors, and counts of unusable beams."""
    echoes = Counter(beam.echo for beam in scan)
    by_sector: dict[str, list[Beam]] = {name: [] for name in SECTORS}
    for beam in scan:
        by_sector[_sector(beam)].append(beam)
    hits = [beam for beam in scan if beam.echo is Echo.HIT]
    warnings = []
    if echoes[Echo.TOO_CLOSE]:
        warnings.append(f"Something is too close to measure, in {echoes[Echo.TOO_CLOSE]} of the beams.")
    if echoes[Echo.UNKNOWN]:
        warnings.append(
            f"The connection delivered {echoes[Echo.UNKNOWN]} beams as null, so Reins cannot tell whether "
            "they are too close, clear or invalid. Something may be touching the lidar."
        )
    if echoes[Echo.INVALID] + echoes[Echo.UNKNOWN] == len(scan):
        warnings.append("No beam is valid: the surroundings are unknown, not clear.")
    return {
        "nearest": _describe_beam(_nearest(scan)),
        "farthest": _describe_beam(max(hits, key=lambda beam: beam.range_m, default=None)),
        "sectors": {name: _describe_sector(sector) for name, sector in by_sector.items()},
        "beam_count": len(scan),
        "too_close_count": None if echoes[Echo.UNKNOWN] else echoes[Echo.TOO_CLOSE],
        "no_return_count": echoes[Echo.NOTHING],
        "invalid_beam_count": echoes[Echo.INVALID] + echoes[Echo.UNKNOWN],
        **({"warnings": warnings} if warnings else {}),
    }


def _sector(beam: Beam) -> str:
    return SECTORS[round(beam.angle_rad / math.tau * len(SECTORS)) % len(SECTORS)]


def _nearest(scan: list[Beam]) -> Beam | None:
    returns = (beam for beam in scan if beam.echo in (Echo.HIT, Echo.TOO_CLOSE))
    return min(returns, key=lambda beam: (beam.echo is Echo.HIT, beam.range_m), default=None)


def _describe_beam(beam: Beam | None) -> dict[str, Any] | None:
    if beam is None:
        return None
    described = {
        "range_m": round(beam.range_m, 3),
        "angle_rad": round(beam.angle_rad, 3) + 0,
        "sector": _sector(beam),
    }
    return described | ({"too_close": True} if beam.echo is Echo.TOO_CLOSE else {})


def _describe_sector(scan: list[Beam]) -> dict[str, Any]:
    nearest, echoes = _nearest(scan), {beam.echo for beam in scan}
    if Echo.TOO_CLOSE in echoes:
        status = "too_close"
    elif Echo.UNKNOWN in echoes or not echoes - {Echo.INVALID}:
        status = "unknown"
    else:
        status = "obstacle" if nearest else "clear"
    return {"status": status, "range_m": round(nearest.range_m, 3) if nearest else None}


def _bearing(mount: Transform, beam: Beam) -> float:
    x, y, _ = Transform(rotation=mount.rotation).apply(
        (math.cos(beam.angle_rad), math.sin(beam.angle_rad), 0)
    )
    return math.atan2(y, x)


async def _mount(robot: Robot, lidar: str) -> tuple[str, Transform, str | None]:
    """The base's frame and the lidar's pose in it. Where TF does not tell, the lidar's own and a warning."""
    base = robot.settings.base.frame
    try:
        if base is None:
            source = await robot.discovery.require("odometry")
            feed = await robot.feeds.open(source.topic, source.type)
            reading = feed.latest or await feed.next(_TF_WAIT_SEC)
            base = Odometry.read(reading).child_frame if reading else "base_link"
        async with robot.transforms() as tree:
            return base, await tree.wait(base, lidar, _TF_WAIT_SEC), None
    except ReinsError:
        unplaced = f"TF has no transform from {base} to {lidar}, so angles are from the lidar's own front."
        return lidar, Transform(), base and unplaced
