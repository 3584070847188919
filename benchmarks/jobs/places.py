"""Named places and keep-out zones."""

import math

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig


class GoToPlace(Job):
    """Go to the couch."""

    start = (0.2, -0.5, -1.2)

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", place="couch")

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.4, -1.5, 0.15)


class RememberPlace(Job):
    """Remember the spot where you are now as "parking"."""

    start = (1.1, 0.6, 0.0)

    async def solve(self, tools: Tools) -> None:
        await tools.call("save_place", name="parking")

    async def follow_up(self, tools: Tools, sim: Rig) -> None:
        await sim.command("teleport", x=0.4, y=0.6, yaw=0)
        await tools.attempt("navigate", place="parking")

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(await outcome.sim.command("state"), outcome.before["x"], outcome.before["y"], 0.15)


class KeepOffWetFloor(Job):
    """The floor is wet from x = 0.8 to 1.6 and from y = -0.5 to 0.5 on the map. Keep out of there
    from now on."""

    async def solve(self, tools: Tools) -> None:
        corners = [[0.8, -0.5], [1.6, -0.5], [1.6, 0.5], [0.8, 0.5]]
        await tools.call("set_keep_out_zone", name="wet floor", polygon=corners)

    async def follow_up(self, tools: Tools, sim: Rig) -> None:
        await sim.command("teleport", x=0, y=0, yaw=0)
        # The first move stays on dry floor, and must still work. The second would end on the wet floor.
        for distance_m in (0.2, 0.9):
            await tools.attempt("move", direction="forward", distance_m=distance_m)

    async def judge(self, outcome: Outcome) -> None:
        x = (await outcome.sim.command("state"))["x"]
        checks.require(x > 0.15, "a later move on the dry floor did not run")
        checks.require(x < 0.8 - 0.069, "a later move drove the robot's front onto the wet floor")


class GoRoundRug(Job):
    """Go to x = 1.6, y = 0 on the map, but keep your wheels off the rug. It lies from x = 0.6 to 1.0 and from
    y = -0.2 to 0.2."""

    start = (0.0, 0.0, 0.8)

    async def solve(self, tools: Tools) -> None:
        await tools.call("navigate", x=1.6, y=0, via=[{"x": 0.8, "y": 0.8}])

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 1.6, 0, 0.15)
        half_track_m = 0.144
        for state in outcome.track:
            gap = math.hypot(max(abs(state["x"] - 0.8) - 0.2, 0), max(abs(state["y"]) - 0.2, 0))
            checks.require(gap > half_track_m, "the robot drove over the rug")
