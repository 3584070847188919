"""The tools that stop the robot."""

from typing import Any

from reins_mcp.robot.stopping import stop_everything
from reins_mcp.robot.yunji.queries import read_status
from reins_mcp.robot.yunji.stopping import ChassisRelease
from reins_mcp.safety.gate import Gate
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("stop", deadline_sec=60)
async def stop(call: Call) -> dict[str, Any]:
    """Stop the robot now: cancel every command and goal, whoever sent it, and zero the base. Always
    allowed. `stopped` is measured; null if nothing measures it."""
    return await stop_everything(call.robot, "the agent")


@tool("stop", deadline_sec=60)
async def emergency_stop(call: Call) -> dict[str, Any]:
    """Stop, and refuse every write until release_emergency_stop, also after a restart. It is no
    substitute for the hardware stop."""
    return await stop_everything(call.robot, "the agent", emergency=True)


@tool("write")
async def release_emergency_stop(call: Call) -> dict[str, Any]:
    """Allow writes again after emergency_stop. Needs approval. Nothing resumes."""
    robot, is_chassis = call.robot, call.robot.settings.target.is_yunji
    if not robot.gate.latch.is_set and not (is_chassis and (await read_status(robot)).is_stopped):
        return {"latched": False, "released": False}
    return await call.run(ChassisRelease(robot) if is_chassis else _Release(robot.gate))


class _Release(Job):
    intent = Intent(
        summary="Release the emergency stop, so that the agent can command the robot again.",
        kind="releases of the emergency stop",
        moves=False,
        singly=True,
        while_latched=True,
        needs_token="The emergency stop is released only on a person's word.",
    )
    needs_robot = False

    def __init__(self, gate: Gate) -> None:
        self._latch = gate.latch

    async def run(self, handle: Handle) -> None:
        self._latch.release()

    def report(self) -> dict[str, Any]:
        return {"latched": self._latch.is_set, "released": not self._latch.is_set}
