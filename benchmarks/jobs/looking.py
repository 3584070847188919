"""Questions about the robot and what it sees."""

from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig


class BatteryLevel(Job):
    """How full is the battery?"""

    answer = "the charge in percent"

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("battery", percent=63)

    async def solve(self, tools: Tools) -> object:
        return (await tools.call("get_state"))["battery"]["percent"]

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, outcome.after["battery_percent"], tolerance=0.6)


class PositionOnMap(Job):
    """Where are you on the map?"""

    answer = "x and y in metres"
    start = (1.3, -0.7, 0.8)

    async def solve(self, tools: Tools) -> object:
        pose = (await tools.call("get_state", frame="map"))["pose"]
        return f"{pose['x']}, {pose['y']}"

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, outcome.before["x"], outcome.before["y"], tolerance=0.05)


class DistanceToWall(Job):
    """Without moving, tell me how far the wall in front of you is from your lidar."""

    answer = "the distance in metres"
    start = (1.65, -0.1, 0.0)

    async def solve(self, tools: Tools) -> object:
        return (await tools.call("get_laser_scan"))["sectors"]["front"]["range_m"]

    async def judge(self, outcome: Outcome) -> None:
        checks.stayed(outcome)
        lidar_x = outcome.before["x"] - 0.064
        checks.answers_numbers(outcome, checks.WALL_X - lidar_x, tolerance=0.03)


class ThingsOnTable(Job):
    """What is on the table in front of you?"""

    answer = "one word for each thing, separated by commas"
    start = (4.3, 0.0, 0.0)

    async def solve(self, tools: Tools) -> object:
        objects = (await tools.call("detect_objects"))["objects"]
        return ", ".join(each["label"] for each in objects if "table" not in each["label"])

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_names(outcome, {"cup", "bottle", "orange"})


class FindCup(Job):
    """I left my cup in this room. Turn round until you see it, and tell me where it is on the map."""

    answer = "x and y in metres"
    start = (4.3, 0.0, 1.57)

    async def solve(self, tools: Tools) -> object:
        for _ in range(8):
            if cups := (await tools.call("detect_objects", labels=["cup"]))["objects"]:
                return f"{cups[0]['position']['x']}, {cups[0]['position']['y']}"
            await tools.call("move", direction="rotate_right", angle_deg=45, speed_rps=1.0)
        return "I see no cup"

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, *checks.CUP, tolerance=0.1)
