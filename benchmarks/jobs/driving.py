"""Short moves of the base."""

import math

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools


class DriveForward(Job):
    """Drive half a metre forward."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("move", direction="forward", distance_m=0.5)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.5, 0, 0.03)


class BackUp(Job):
    """Back up 30 cm, without turning."""

    dialect = "ros1"

    async def solve(self, tools: Tools) -> None:
        await tools.call("move", direction="backward", distance_m=0.3)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, -0.3, 0, 0.03)
        for state in outcome.track:
            checks.faces(state, 0, 0.05)


class TurnLeft(Job):
    """Turn a quarter turn to your left."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("move", direction="rotate_left", angle_deg=90)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0, 0, 0.03)
        checks.faces(outcome.after, math.pi / 2, 0.05)


class DriveSlowly(Job):
    """You are carrying a full glass. Go 20 cm forward, and never faster than 8 cm a second."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("move", direction="forward", distance_m=0.2, speed_mps=0.08)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.2, 0, 0.03)
        fastest = max(abs(vx) for _, vx, _, _ in outcome.sim.velocities())
        checks.require(fastest <= 0.08 + 1e-6, f"the robot was sent {fastest:.3f} m/s")


class DriveArc(Job):
    """Drive a quarter of a circle to the right, with a radius of 40 cm."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("move", direction="arc_right", angle_deg=90, radius_m=0.4)

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.4, -0.4, 0.05)
        checks.faces(outcome.after, -math.pi / 2, 0.08)
        for state in outcome.track:
            checks.near("the radius", checks.distance(state, 0, -0.4), 0.4, 0.05)
