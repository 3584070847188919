"""Stopping a chassis. Its emergency stop only pauses a task, so a cancel and a zero precede either flag."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.links.writes import StopStep
from reins_mcp.links.yunji.api import CANCEL, ENGAGE, HALT, JOY, RELEASE
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.yunji.queries import is_without_task, read_status, status_shows
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.interlocks import check_release
from reins_mcp.safety.job import Job

FREE_WHEELING = "Tell the person: this emergency stop frees the motors, so the chassis will roll on a slope."


async def stop_steps(robot: Robot, found: Discovered) -> Sequence[StopStep]:
    return HALT if robot.settings.target.is_yunji else ()


async def has_no_task(robot: Robot, found: Discovered) -> bool:
    return await is_without_task(robot)


async def engage(robot: Robot) -> None:
    """Raises unless the chassis then says that its emergency stop is on."""
    with suppress(ReinsError):  # Then the stop is owed, and sent first on reconnecting.
        await robot.link.reader()
    await robot.gate.send_stop((*HALT, ENGAGE))
    if not await status_shows(robot, lambda status: status.soft_estop_state):
        raise RobotError("The chassis took the emergency stop, but does not show it as on.")


class ChassisRelease(Job):
    """Releases the chassis' software stop, whoever set it, and only then Reins' latch."""

    intent = Intent(
        summary="Cancel any paused navigation and release the chassis' software emergency stop, so that its "
        "motors hold again and the agent can command it.",
        kind="releases of the emergency stop",
        names=(CANCEL.name, JOY, RELEASE.name),
        actuators=frozenset({"the base"}),
        moves=False,
        singly=True,
        while_latched=True,
        needs_token="The emergency stop is released only on a person's word.",
    )

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._released = False

    async def check(self) -> None:
        check_release(await read_status(self._robot), self._robot.settings.safety)

    async def run(self, handle: Handle) -> None:
        robot = self._robot
        await robot.gate.send_stop(HALT)
        if not await is_without_task(robot):
            raise RobotError("The chassis still has a task, which would resume, so its stop was left on.")
        await self.check()
        await handle.call(RELEASE, self.timeout_sec)
        if not await status_shows(robot, lambda status: not status.soft_estop_state):
            raise RobotError("The chassis took the release, but still shows its emergency stop as on.")
        if not handle.command.ending.done():  # A new emergency stop may have come meanwhile.
            robot.gate.latch.release()
            self._released = True

    def report(self) -> dict[str, Any]:
        return {"latched": self._robot.gate.latch.is_set, "released": self._released}
