"""Moves by velocity, under the chassis' interlocks."""

from collections.abc import Callable

from reins_mcp.errors import ReinsError, RobotError, SafetyStopError
from reins_mcp.links.yunji.status import Status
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
        _check_during(lambda: latest_status(self._status, self.robot.settings.safety))
        try:
            await super().step(handle, wanted, remaining_m)
        except RobotError:
            # A refused velocity can come before the status that explains it.
            status = await read_status(self.robot)
            _check_during(lambda: status)
            raise


def _check_during(read: Callable[[], Status]) -> None:
    try:
        check_may_move(status := read())
        check_no_task(status)
    except ReinsError as error:
        raise SafetyStopError(str(error), error.remediation, **error.data) from error


class ChassisMove(_Interlocked, Move):
    pass


class ChassisNudge(_Interlocked, Nudge):
    pass
