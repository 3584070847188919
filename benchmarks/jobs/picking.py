"""Pick and place at the workbench."""

from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.arm import tool_position
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig

WORKBENCH = (-2.08, 1.2, 3.1416)
ARM_MOUNT_M = 0.16


class PickUpBlock(Job):
    """Pick up the block, and hold it clear of the workbench."""

    start = WORKBENCH

    async def solve(self, tools: Tools) -> None:
        await tools.call("pick", label="block", wait_sec=150)

    async def judge(self, outcome: Outcome) -> None:
        lifted = outcome.after["block"][2] - outcome.before["block"][2]
        checks.require(lifted > 0.03, f"the block is {lifted:.3f} m above where it lay")


class BlockToTray(Job):
    """Put the block on the tray."""

    start = WORKBENCH

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("workbench", seed=7)

    async def solve(self, tools: Tools) -> None:
        await tools.call("pick", label="block", wait_sec=150)
        await tools.call("place", on="tray", wait_sec=150)

    async def judge(self, outcome: Outcome) -> None:
        checks.require(outcome.after["block_in_tray"], "the block is not in the tray")
        hand, block = tool_position(outcome.after)[2], outcome.after["block"][2]
        is_open = outcome.after["arm"]["positions"]["gripper_left_joint"] > 0.01
        checks.require(is_open or ARM_MOUNT_M + hand > block + 0.05, "the gripper has not let go")
