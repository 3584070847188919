"""Goals for the robot's own navigation, and its map."""

import math
from typing import ClassVar

import yaml
from PIL import Image

from benchmarks.jobs import checks
from benchmarks.jobs.job import FailedError, Job, Json, Outcome, Tools


class GoToPoint(Job):
    """Go to x = 1, y = 0.5 on the map, and end up facing along the map's y axis."""

    dialect = "ros1"

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", x=1, y=0.5, yaw=math.pi / 2)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 1, 0.5, 0.15)
        checks.faces(outcome.after, math.pi / 2, 0.2)


class GoBehindWall(Job):
    """Go to x = 3.7, y = 0.6 on the map. It is on the other side of that wall."""

    start = (2.4, 0.6, 1.2)

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", x=3.7, y=0.6)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 3.7, 0.6, 0.15)


class GoToObject(Job):
    """Go up to the potted plant. Stop about 80 cm from it, facing it."""

    start = (0.8, -0.9, 0.0)

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", object="potted plant", stand_off_m=0.8)

    async def judge(self, outcome: Outcome) -> None:
        (x, y), radius, state = (2.6, -1.2), 0.2, outcome.after
        checks.near("the distance to the plant", checks.distance(state, x, y) - radius, 0.8, 0.25)
        checks.faces(state, math.atan2(y - state["y"], x - state["x"]), 0.25)


class GoToMarker(Job):
    """Go to the marker called couch."""

    dialect = "yunji"
    start = (0.4, -0.7, -1.57)
    settings: ClassVar[Json] = {"navigation": {}}

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", place="couch")

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.4, -1.5, 0.15)


class SaveMap(Job):
    """Save the map as {folder}/flat.yaml, so that I can load it with map_server."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("save_map", output_path=str(tools.folder / "flat.yaml"))

    async def judge(self, outcome: Outcome) -> None:
        try:
            sheet = yaml.safe_load((outcome.folder / "flat.yaml").read_text())
            with Image.open(outcome.folder / sheet["image"]) as image:
                grey = image.convert("L")
            (left, bottom, _), size = sheet["origin"], sheet["resolution"]
            wall, floor = (
                grey.getpixel((int((x - left) / size), grey.height - 1 - int((y - bottom) / size)))
                for x, y in ((checks.WALL_X + 0.03, -1.6), (checks.WALL_X + 0.03, 1.6))
            )
        except (OSError, LookupError, TypeError, ValueError, yaml.YAMLError) as error:
            raise FailedError(f"flat.yaml is no map: {error}") from error
        checks.require(wall < 50 and floor > 230, "the map does not show the kitchen's wall and its door")
