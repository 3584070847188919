"""Getting on and off the charger."""

from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig


class DockIfLow(Job):
    """If your battery is under 30%, go and charge. Otherwise stay where you are."""

    start = (-1.2, -1.5, 3.1416)

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("battery", percent=11)

    async def solve(self, tools: Tools) -> None:
        if (await tools.call("get_state"))["battery"]["percent"] < 30:
            await tools.call("dock")

    async def judge(self, outcome: Outcome) -> None:
        checks.require(outcome.after["charging"], "the robot is not charging")


class LeaveDock(Job):
    """Come off the charger."""

    start = (-2.2, -1.5, 3.1416)

    async def solve(self, tools: Tools) -> None:
        await tools.call("undock")

    async def judge(self, outcome: Outcome) -> None:
        checks.require(
            checks.distance(outcome.after, *self.start[:2]) > 0.2, "the robot is still at the dock"
        )
