"""Measuring and tuning the gimbal's control loops."""

import asyncio
import time

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig

GIMBAL = "/controllers/gimbal_controller"
_POSITION_MODE = 3


async def step_errors(sim: Rig, step: float) -> list[tuple[float, float]]:
    """Step the yaw as another node would. Returns 1.5 s of samples: the time, and the true error in rad."""
    goal = (await sim.command("gimbal"))["yaw"]["setpoint"] + step
    await sim.command("gimbal_rival", mode=_POSITION_MODE, traj_yaw=goal)
    began, errors = time.monotonic(), []
    while (elapsed := time.monotonic() - began) < 1.5:
        errors.append((elapsed, (await sim.command("gimbal"))["yaw"]["angle"] - goal))
        await asyncio.sleep(0.005)
    return errors


class MeasureSteadyError(Job):
    """Step the yaw of the gimbal at /controllers/gimbal_controller to 0.1 rad for 2 s, and leave it
    there. How far from 0.1 rad does it settle?"""

    answer = "the size of the error in radians"

    async def solve(self, tools: Tools) -> object:
        state = f"{GIMBAL}/yaw/pos_state"
        capture = await tools.call(
            "capture_inject_sync",
            capture_topic=state,
            inject_topic=f"{GIMBAL}/command",
            field="traj_yaw",
            waveform="step",
            amplitude=0.1,
            duration_sec=2,
            fields=["set_point", "process_value"],
        )
        analysis = await tools.call(
            "analyze_step_response",
            bag_path=capture["capture_id"],
            setpoint_field=f"{state}.set_point",
            feedback_field=f"{state}.process_value",
        )
        return abs(analysis["step_info"]["steady_state_error"])

    async def judge(self, outcome: Outcome) -> None:
        yaw = (await outcome.sim.command("gimbal"))["yaw"]
        checks.near("the setpoint", yaw["setpoint"], 0.1, 0.001)
        # The encoder's step is 0.00077 rad.
        checks.answers_numbers(outcome, abs(yaw["setpoint"] - yaw["angle"]), tolerance=0.001)


class TuneYaw(Job):
    """The gimbal's yaw overshoots badly. Tune it, so that a step of 0.1 rad either way overshoots by less
    than 20% and is within 0.006 rad after a second."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("tune_pid", axis="yaw", wait_sec=150)

    async def judge(self, outcome: Outcome) -> None:
        # The axis bears a load, so it overshoots more in one direction than in the other.
        for step in (0.1, -0.1):
            errors = await step_errors(outcome.sim, step)
            overshoot = max(error / step for _, error in errors)
            checks.require(overshoot < 0.2, f"a step of {step} rad overshoots by {overshoot:.0%}")
            late = [error for elapsed, error in errors if elapsed >= 1] or [errors[-1][1]]
            checks.near("the error after a second", max(map(abs, late)), 0, 0.006)
