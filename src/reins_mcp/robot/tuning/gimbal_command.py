"""A raw message for the gimbal."""

import asyncio
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import Publish
from reins_mcp.robot.base.held import MAX_DURATION_SEC
from reins_mcp.robot.discovery.gimbal import COMMAND_TYPE, DIRECT, RATE, TRAJ, quiet
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.tuning.gimbal import AXES
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most

MAX_FREE_AMPLITUDE = 1.0
_DEFAULT_HOLD_SEC = 1.0
_REPEAT_SEC = 0.1


def token_for(amplitude: float) -> str | None:
    """Why a signal of this size needs a token even in `sim` mode, if it does."""
    too_large = abs(amplitude) > MAX_FREE_AMPLITUDE
    return f"An amplitude of {abs(amplitude):g} is over {MAX_FREE_AMPLITUDE:g}." if too_large else None


async def gimbal_job(robot: Robot, write: Publish, duration_sec: float | None) -> Job | None:
    return (
        GimbalCommand(robot, write, duration_sec or _DEFAULT_HOLD_SEC) if write.type == COMMAND_TYPE else None
    )


class GimbalCommand(Job):
    def __init__(self, robot: Robot, write: Publish, duration_sec: float) -> None:
        require_at_most("A duration", duration_sec, MAX_DURATION_SEC, "s", "a raw message is a short command")
        mode = write.message.get("mode", RATE)
        kind, unit = ("traj", "rad") if mode == TRAJ else ("rate", "rad/s")
        values = {name: write.message.get(f"{kind}_{name}", 0.0) for name in AXES}
        amounts = " and ".join(f"{name} {value:g} {unit}" for name, value in values.items())
        what = {
            RATE: f"Turn the gimbal at {amounts}",
            TRAJ: f"Point the gimbal at {amounts}, at full speed,",
            DIRECT: f"Point the gimbal at {write.message.get('target_pos', {}).get('point', 'the origin')}",
        }.get(mode, "Let the gimbal follow its tracker's target")
        self.intent = Intent(
            summary=f"{what} through {write.name} for {duration_sec:g} s, then hold it with zero rates.",
            kind="gimbal moves",
            names=(write.name,),
            writes=(write,),
            actuators=frozenset({write.name}),
            needs_token=token_for(max(values.values(), key=abs)),
        )
        self.timeout_sec = duration_sec + 15
        self.stop = (quiet(write.name),)
        self._robot, self._write = robot, write
        self._stopped: bool | None = None
        self._duration_sec = duration_sec
        self._sent = 0

    async def check(self) -> None:
        states = await gimbal.read_axes(self._robot, self._write.name)
        gimbal.check_command(self._write.message, states, self._duration_sec)

    async def run(self, handle: Handle) -> None:
        loop = asyncio.get_running_loop()
        await handle.publish(self._write)
        self._sent, until = 1, loop.time() + self._duration_sec
        while (left := until - loop.time()) > 0:
            handle.progress(1 - left / self._duration_sec)
            await asyncio.sleep(min(left, _REPEAT_SEC))
            await handle.publish(self._write)
            self._sent += 1

    async def settle(self, error: ReinsError | None) -> None:
        self._stopped = await gimbal.measure_rest(self._robot, self._write.name)
        gimbal.require_rest(self._stopped, error)

    def report(self) -> dict[str, Any]:
        return {
            "published": self._sent > 0,
            "topic": self._write.name,
            "type": COMMAND_TYPE,
            "messages_sent": self._sent,
            "stopped": self._stopped,
        }
