"""Moves by a distance or an angle with odometry as feedback, and small moves for a fixed time."""

import math
from typing import Any, Literal

from reins_mcp.components.base.braking import RESPONSE_SEC, UNPROVEN_MPS2
from reins_mcp.components.base.control import Axis, hold_line
from reins_mcp.components.base.drive import NO_PROGRESS_SEC, Drive
from reins_mcp.components.base.held import HeldVelocity
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.progress import ProgressTimer
from reins_mcp.errors import RobotError, SafetyStopError
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.odometry import Trip
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.limits import require_at_most

Direction = Literal["forward", "backward", "left", "right", "rotate_left", "rotate_right"]

_UNITS: dict[Direction, Velocity] = {
    "forward": Velocity(vx=1),
    "backward": Velocity(vx=-1),
    "left": Velocity(vy=1),
    "right": Velocity(vy=-1),
    "rotate_left": Velocity(wz=1),
    "rotate_right": Velocity(wz=-1),
}
CRUISE_MPS, CRUISE_RPS = 0.25, 0.8
CREEP_MPS, _CREEP_RPS = 0.02, 0.04
TOLERANCE_M, _TOLERANCE_RAD = 0.01, math.radians(1)
# In units of the tolerance: where to let go, what to accept without another try, and what is going astray.
_AIM, _GOOD, _DIVERGED = 0.25, 0.6, 15
_TRIES = 4
_STUCK_SEC = 0.6
_MAX_TIMED_SEC = 2
_TIMED_MPS, _TIMED_RPS = 0.1, 0.3


class Move(Drive):
    """Drives straight or turns on the spot. `amount` is in metres or radians, `speed` in m/s or rad/s."""

    def __init__(self, base: MobileBase, direction: Direction, amount: float, speed: float | None) -> None:
        safety, (topic,) = base.robot.settings.safety, base.commands
        self._unit, self._amount, self._overshoot = _UNITS[direction], amount, 0.0
        base.check_direction(self._unit)
        self._is_turn = self._unit.wz != 0
        if self._is_turn:
            speed = speed or min(CRUISE_RPS, safety.max_angular_rps)
            self._axis = Axis(speed, safety.max_angular_acceleration_rps2, _CREEP_RPS)
            self._tolerance = _TOLERANCE_RAD
            words = f"Turn the {base.name} {direction.removeprefix('rotate_')} by {math.degrees(amount):g}°"
        else:
            speed = speed or min(CRUISE_MPS, safety.max_linear_mps)
            self._axis = Axis(speed, safety.max_linear_acceleration_mps2, CREEP_MPS)
            self._tolerance = TOLERANCE_M
            words = (
                f"Drive the {base.name} {amount:g} m {'sideways to the ' if self._unit.vy else ''}{direction}"
            )
        summary = f"{words} at up to {speed:g} {'rad/s' if self._is_turn else 'm/s'}, on {topic}."
        self._begin(base, summary)

    def _begin(self, base: MobileBase, summary: str) -> None:
        cruise, amount = base.encode(base.commands[0], self._along(self._axis.speed), {}), self._amount
        super().__init__(base, cruise, 0 if self._is_turn else amount, summary)
        self.turn_rad = self._unit.wz * amount
        self.duration_sec = self._axis.duration(amount)
        self.timeout_sec = math.ceil(2 * self.duration_sec + 10)

    @property
    def _trip(self) -> Trip:
        assert self.monitors.trip
        return self.monitors.trip

    @property
    def _error(self) -> float:
        """What is still to go; negative past the goal."""
        x, y = self._trip.offset
        return self._amount - (self._unit.vx * x + self._unit.vy * y + self._unit.wz * self._trip.turned_rad)

    async def run(self, handle: Handle) -> None:
        """Drive to the goal and come to rest, then correct any remaining error, in up to four tries."""
        for _ in range(_TRIES):
            self._overshoot = max(self._overshoot, -self._error)
            await self._close_in(handle)
            await self._rest(handle)
            if abs(self._error) <= _GOOD * self._tolerance:
                return

    def verify(self) -> None:
        """Raise RobotError if the base came to rest outside the tolerance of its goal."""
        if abs(error := self._error) > self._tolerance:
            raise RobotError(
                f"The base came to rest {self._spell(error)} {'short of' if error > 0 else 'past'} its goal.",
                "Move again by the difference, or more slowly.",
                stop_reason="missed_goal",
            )

    def distance_traveled_m(self) -> float:
        """The straight-line distance from the start, by odometry."""
        return math.hypot(*self._trip.offset)

    def report(self) -> dict[str, Any]:
        """Add the driving time, the mean speed, and a warning if the base overshot and was driven back."""
        report: dict[str, Any] = super().report() | self.timing_report()
        if self._overshoot:
            overshoot = f"The base went {self._spell(self._overshoot)} past its goal, and was driven back."
            report["warnings"] = [*report.get("warnings", ()), overshoot]
        return report

    def _spell(self, amount: float) -> str:
        return f"{math.degrees(abs(amount)):.1f}°" if self._is_turn else f"{abs(amount):.3f} m"

    @property
    def _braking(self) -> float:
        return self._axis.acceleration if self._is_turn else self.monitors.braking_mps2

    async def _close_in(self, handle: Handle) -> None:
        side, best, timer = math.copysign(1, self._error), abs(self._error), ProgressTimer(self.driven_sec)
        while (left := side * self._error) > _AIM * self._tolerance:
            if left < best - 0.1 * self._tolerance:
                best = left
                timer.restart(self.driven_sec)
            if left > best + _DIVERGED * self._tolerance:
                raise SafetyStopError("The base is moving away from its goal.", stop_reason="wrong_way")
            if (idle := timer.idle_sec(self.driven_sec)) > NO_PROGRESS_SEC:
                raise self.no_progress(" Only a holonomic base can move sideways." if self._unit.vy else "")
            # Friction can hold a real base at creeping speed, so the minimum speed grows while nothing moves.
            min_speed = self._axis.min_speed * (1 + 3 * max(0, idle - _STUCK_SEC))
            axis = Axis(self._axis.speed, self._braking, min_speed)
            handle.progress(1 - left / self._amount)
            await self.tick(handle, self._steer(axis.approach(side * left)), 0 if self._is_turn else left)

    async def _rest(self, handle: Handle) -> None:
        clock = self.monitors.clock
        began = moved_at = clock.now()
        patience_sec = NO_PROGRESS_SEC + self._trip.now.speed_mps / UNPROVEN_MPS2
        while clock.now() - moved_at < RESPONSE_SEC and clock.now() - began < patience_sec:
            if any(self.sent) or self._trip.now.is_moving:
                moved_at = clock.now()
            await self.tick(handle, Velocity(), 0)

    def _along(self, speed: float) -> Velocity:
        return Velocity(*(speed * share + 0.0 for share in self._unit))

    def _steer(self, speed: float) -> Velocity:
        velocity = self._along(speed)
        if self._is_turn:
            return velocity
        # Never so much that the path, which the monitors take for an arc, is unlike a straight line.
        most = min(self.robot.settings.safety.max_angular_rps, 0.5 * abs(speed))
        return velocity._replace(wz=hold_line(self._trip.turned_rad, self._trip.offset[1], velocity.vx, most))


class TimedMove(HeldVelocity):
    """Drives in one direction for up to 2 s, with no goal distance. `speed` is in m/s or rad/s."""

    needs_odometry = True

    def __init__(
        self, base: MobileBase, direction: Direction, duration_sec: float, speed: float | None
    ) -> None:
        require_at_most("A duration", duration_sec, _MAX_TIMED_SEC, "s", "a timed move is a short command")
        safety, unit = base.robot.settings.safety, _UNITS[direction]
        base.check_direction(unit)
        usual = min(_TIMED_RPS, safety.max_angular_rps) if unit.wz else min(_TIMED_MPS, safety.max_linear_mps)
        velocity = Velocity(*((speed or usual) * share + 0.0 for share in unit))
        super().__init__(base, base.encode(base.commands[0], velocity, {}), duration_sec)

    def report(self) -> dict[str, Any]:
        """Add the driving time and the mean speed."""
        return super().report() | self.timing_report()
