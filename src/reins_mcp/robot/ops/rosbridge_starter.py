"""Bringing rosbridge up when a call finds it down, where that needs nobody's approval."""

import asyncio
import math
import time

from reins_mcp.errors import ReinsError, UnreachableError
from reins_mcp.links.launches import host_of
from reins_mcp.robot.ops.infrastructure import StartInfrastructure, is_bridged
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.policy import decide

COOL_DOWN_SEC = 30


class RosbridgeStarter:
    """Starts rosbridge on the robot's host after a failed call, with `COOL_DOWN_SEC` between attempts."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._attempt: asyncio.Task[str | None] | None = None
        self._ended = -math.inf

    async def try_start(self, error: UnreachableError) -> bool:
        """Try to start rosbridge, and return whether the failed call should be repeated.

        If an attempt failed or was not allowed, the reason is added to the error as `self_heal`.
        """
        robot = self._robot
        was_simulator = robot.discovery.last and robot.discovery.last.survey.reader.is_simulator
        is_down = is_bridged(robot) and not robot.link.connected and not was_simulator
        if not is_down or host_of(robot.settings.target) is None:
            return False
        if self._attempt is None or self._attempt.done():
            if why_not := self._obstacle():
                error.data["self_heal"] = f"Not tried: {why_not}"
                return False
            self._attempt = asyncio.create_task(self._try())
        failure = await asyncio.shield(self._attempt)
        if failure:
            error.data["self_heal"] = f"Reins tried to start rosbridge, and failed: {failure}"
        return failure is None

    def _obstacle(self) -> str | None:
        robot = self._robot
        if (left := self._ended + COOL_DOWN_SEC - time.monotonic()) > 0:
            return f"the last attempt to start rosbridge was too recent; the next is in {left:.0f} s."
        try:
            decision = decide(self._job().step, robot.settings, latched=robot.gate.latch.is_set)
        except ReinsError as refusal:
            return str(refusal)
        return None if decision.needs == "nothing" else "it needs approval. Call ensure_infrastructure."

    def _job(self) -> StartInfrastructure:
        return StartInfrastructure(self._robot, ["rosbridge_websocket"])

    async def _try(self) -> str | None:
        try:
            command = await self._robot.gate.submit([self._job()], Caller("self_heal", {}))
            await command.done.wait()
            result = command.result()
        except ReinsError as error:
            result = error.result()
        finally:
            self._ended = time.monotonic()
        return None if result["success"] else f"{result['error']} {result.get('log_tail', '')[-300:]}".strip()
