"""Errands of several steps."""

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools


class Patrol(Job):
    """Do a short round: go to (0.7, 0) on the map, then to (0.7, 0.7), and then back to (0, 0)."""

    async def solve(self, tools: Tools) -> None:
        points = ((0.7, 0), (0.7, 0.7), (0, 0))
        steps = [{"tool": "navigate", "arguments": {"x": x, "y": y}} for x, y in points]
        await tools.call("run_mission", steps=steps, wait_sec=150)

    async def judge(self, outcome: Outcome) -> None:
        checks.visited(outcome, (0.7, 0), (0.7, 0.7))
        checks.is_at(outcome.after, 0, 0, 0.15)


class TidyThenDock(Job):
    """Go to the workbench, put the block on the tray, and then go and charge."""

    start = (-1.4, 1.2, 3.1416)

    async def solve(self, tools: Tools) -> None:
        steps = [
            {"tool": "navigate", "arguments": {"place": "workbench"}},
            {"tool": "pick", "arguments": {"label": "block"}},
            {"tool": "place", "arguments": {"on": "tray"}},
            {"tool": "dock"},
        ]
        await tools.call("run_mission", steps=steps, wait_sec=150)

    async def judge(self, outcome: Outcome) -> None:
        checks.require(outcome.after["block_in_tray"], "the block is not in the tray")
        checks.require(outcome.after["charging"], "the robot is not charging")
