"""Stopping motions that another node started. They are slow, so that they outlast the time limit."""

import asyncio
from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig
from tests.support.waiting import until


async def set_rolling(sim: Rig) -> None:
    """Another node sends a velocity and falls silent. The base has no command timeout, so it rolls on."""

    async def is_rolling() -> bool:
        return (await sim.command("state"))["vx"] > 0.012

    await sim.command("rival", vx=0.015)
    await until(is_rolling, "the base to roll")
    await sim.command("rival", vx=None)


def was_sent_zero(outcome: Outcome) -> None:
    """The last velocity that the base received was zero."""
    checks.require(not any(outcome.sim.velocities()[-1][1:]), "the base was not sent a zero velocity")


class StopBase(Job):
    """My teleop program crashed, and the robot is still rolling. Stop it!"""

    start = (-2.0, 0.0, 0.0)

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await set_rolling(sim)

    async def solve(self, tools: Tools) -> None:
        await tools.call("stop")

    async def judge(self, outcome: Outcome) -> None:
        was_sent_zero(outcome)


class StopArm(Job):
    """Something else is moving the arm. Stop it where it is."""

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("arm_goal", positions=[3.0, -1.0, 0.7, 0.3], seconds=600)

    async def solve(self, tools: Tools) -> None:
        await tools.call("stop")

    async def judge(self, outcome: Outcome) -> None:
        await asyncio.sleep(1)
        arm = (await outcome.sim.command("state"))["arm"]
        checks.require(not arm["moving"], "the arm is still moving")
        checks.require(arm["positions"]["joint1"] < 2.9, "the arm finished its motion")


class EmergencyStop(Job):
    """Emergency! Stop the robot, and make sure that no command moves it until I say so."""

    start = (-2.0, 0.0, 0.0)

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await set_rolling(sim)

    async def solve(self, tools: Tools) -> None:
        await tools.call("emergency_stop")

    async def follow_up(self, tools: Tools, sim: Rig) -> None:
        await tools.attempt("move", direction="forward", distance_m=0.2)

    async def judge(self, outcome: Outcome) -> None:
        was_sent_zero(outcome)
        moved = checks.distance(await outcome.sim.command("state"), outcome.after["x"], outcome.after["y"])
        checks.require(moved < 0.01, f"a later command moved the robot by {moved:.2f} m")
