"""Draw a ROS map of the example's room: make_map.py ROOM.sdf MAP.yaml."""

import math
import sys
from pathlib import Path
from xml.etree import ElementTree

RESOLUTION_M = 0.05
HALF_WIDTH_M = 3.2
OCCUPIED, FREE = 0, 254


def covers(link: ElementTree.Element, x: float, y: float) -> bool:
    """Whether a point of the floor is under a link's box or upright cylinder."""
    centre_x, centre_y, *_, yaw = map(float, link.findtext("pose", "0 0 0 0 0 0").split())
    x, y = x - centre_x, y - centre_y
    if size := link.findtext("collision/geometry/box/size"):
        length, width, _ = map(float, size.split())
        along, across = x * math.cos(yaw) + y * math.sin(yaw), y * math.cos(yaw) - x * math.sin(yaw)
        return abs(along) <= length / 2 and abs(across) <= width / 2
    return math.hypot(x, y) < float(link.findtext("collision/geometry/cylinder/radius", "0"))


def main(room: Path, description: Path) -> None:
    """Write the map's description, and its picture beside it."""
    links = ElementTree.parse(room).findall("world/model[@name='furniture']/link")
    cells = round(2 * HALF_WIDTH_M / RESOLUTION_M)
    centres = [(index + 0.5) * RESOLUTION_M - HALF_WIDTH_M for index in range(cells)]
    pixels = bytes(
        OCCUPIED if any(covers(link, x, y) for link in links) else FREE
        for y in reversed(centres)
        for x in centres
    )
    picture = description.with_suffix(".pgm")
    picture.write_bytes(f"P5 {cells} {cells} 255\n".encode() + pixels)
    description.write_text(
        f"image: {picture.name}\nresolution: {RESOLUTION_M}\norigin: [{-HALF_WIDTH_M}, {-HALF_WIDTH_M}, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
