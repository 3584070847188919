"""Moves by velocity, under the chassis' interlocks."""

from reins_mcp.errors import ReinsError, SafetyStopError
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.base.drive import Drive
from reins_mcp.robot.base.move import Move
from reins_mcp.robot.base.nudge import Nudge
from reins_mcp.robot.yunji.queries import latest_status, open_status, read_status
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.interlocks import check_direction, check_may_move, check_no_task, check_start


class _Interlocked(Drive):
    async def check(self) -> None:
        check_direction(self.cruise)
        check_start(await read_status(self.robot), self.robot.settings.safety)
        self._status = await open_status(self.robot)
        await super().check()

    async def step(self, handle: Handle, wanted: Velocity, remaining_m: float) -> None:
        try:
            status = latest_status(self._status, self.robot.settings.safety)
            check_may_move(status)
            check_no_task(status)
        except ReinsError as error:
            raise SafetyStopError(str(error), error.remediation, **error.data) from error
        await super().step(handle, wanted, remaining_m)


class ChassisMove(_Interlocked, Move):
    pass


class ChassisNudge(_Interlocked, Nudge):
    pass
