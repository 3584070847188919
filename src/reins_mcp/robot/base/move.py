"""A move by a measured distance or angle, closed on odometry."""

import dataclasses
import math
from typing import Literal

from reins_mcp.errors import RobotError, SafetyStopError
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.base.control import Axis, hold_line
from reins_mcp.robot.base.drive import NO_PROGRESS_SEC, Drive
from reins_mcp.robot.base.odometry import Trip
from reins_mcp.robot.base.watch import RESPONSE_SEC
from reins_mcp.robot.discovery.capability import Capability
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle

Direction = Literal["forward", "backward", "left", "right", "rotate_left", "rotate_right"]

_UNITS: dict[Direction, Velocity] = {
    "forward": Velocity(vx=1),
    "backward": Velocity(vx=-1),
    "left": Velocity(vy=1),
    "right": Velocity(vy=-1),
    "rotate_left": Velocity(wz=1),
    "rotate_right": Velocity(wz=-1),
}
_CRUISE_MPS, _CRUISE_RPS = 0.25, 0.8
_CREEP_MPS, _CREEP_RPS = 0.02, 0.04
_TOLERANCE_M, _TOLERANCE_RAD = 0.01, math.radians(1)
# In units of the tolerance: where to let go, what to accept without another try, and what is going astray.
_AIM, _GOOD, _ASTRAY = 0.25, 0.6, 15
_TRIES = 4
_STUCK_SEC = 0.6


class Move(Drive):
    """`amount` is in metres or radians, and `speed` in those per second."""

    def __init__(
        self, robot: Robot, base: Capability, direction: Direction, amount: float, speed: float | None
    ):
        safety = robot.settings.safety
        self._unit, self._amount = _UNITS[direction], amount
        self._is_turn = self._unit.wz != 0
        if self._is_turn:
            speed = speed or min(_CRUISE_RPS, safety.max_angular_rps)
            self._axis = Axis(speed, safety.max_angular_acceleration_rps2, _CREEP_RPS)
            self._tolerance = _TOLERANCE_RAD
            words = f"Turn the base {direction.removeprefix('rotate_')} by {math.degrees(amount):g}°"
        else:
            speed = speed or min(_CRUISE_MPS, safety.max_linear_mps)
            self._axis = Axis(speed, safety.max_linear_acceleration_mps2, _CREEP_MPS)
            self._tolerance = _TOLERANCE_M
            words = f"Drive the base {amount:g} m {'sideways to the ' if self._unit.vy else ''}{direction}"
        summary = f"{words} at up to {speed:g} {'rad/s' if self._is_turn else 'm/s'}, on {base.topic}."
        super().__init__(
            robot, base.topic, base.type, self._along(speed), 0 if self._is_turn else amount, summary
        )
        self.turn_rad = self._unit.wz * amount
        self.timeout_sec = math.ceil(2 * self._axis.duration(amount) + 10)

    @property
    def _trip(self) -> Trip:
        assert self.watch.trip
        return self.watch.trip

    @property
    def _error(self) -> float:
        """What is still to go; negative past the goal."""
        x, y = self._trip.offset
        return self._amount - (self._unit.vx * x + self._unit.vy * y + self._unit.wz * self._trip.turned_rad)

    async def drive(self, handle: Handle) -> None:
        for _ in range(_TRIES):
            await self._close_in(handle)
            await self._rest(handle)
            if abs(self._error) <= _GOOD * self._tolerance:
                return

    def verify(self) -> None:
        if abs(error := self._error) > self._tolerance:
            missed = f"{math.degrees(abs(error)):.1f}°" if self._is_turn else f"{abs(error):.3f} m"
            raise RobotError(
                f"The base came to rest {missed} {'short of' if error > 0 else 'past'} its goal.",
                "Move again by the difference, or more slowly.",
                stop_reason="missed_goal",
            )

    def distance_traveled_m(self) -> float:
        return math.hypot(*self._trip.offset)

    async def _close_in(self, handle: Handle) -> None:
        clock = self.watch.clock
        side, best, best_at = math.copysign(1, self._error), abs(self._error), clock.now()
        while (left := side * self._error) > _AIM * self._tolerance:
            if left < best - 0.1 * self._tolerance:
                best, best_at = left, clock.now()
            if left > best + _ASTRAY * self._tolerance:
                raise SafetyStopError("The base is moving away from its goal.", stop_reason="wrong_way")
            if (idle := clock.now() - best_at) > NO_PROGRESS_SEC:
                raise self.no_progress(" Only a holonomic base can move sideways." if self._unit.vy else "")
            # Friction can hold a real base at creeping speed, so the creep grows while nothing moves.
            axis = dataclasses.replace(
                self._axis, creep=self._axis.creep * (1 + 3 * max(0, idle - _STUCK_SEC))
            )
            handle.progress(1 - left / self._amount)
            await self.step(handle, self._steer(axis.approach(side * left)), 0 if self._is_turn else left)

    async def _rest(self, handle: Handle) -> None:
        clock = self.watch.clock
        began = moved_at = clock.now()
        while clock.now() - moved_at < RESPONSE_SEC and clock.now() - began < NO_PROGRESS_SEC:
            if any(self.sent) or self._trip.now.is_moving:
                moved_at = clock.now()
            await self.step(handle, Velocity(), 0)

    def _along(self, speed: float) -> Velocity:
        return Velocity(*(speed * share + 0.0 for share in self._unit))

    def _steer(self, speed: float) -> Velocity:
        velocity = self._along(speed)
        if self._is_turn:
            return velocity
        # Never so much that the path, which the monitors take for an arc, is unlike a straight line.
        most = min(self.robot.settings.safety.max_angular_rps, 0.5 * abs(speed))
        return velocity._replace(wz=hold_line(self._trip.turned_rad, self._trip.offset[1], velocity.vx, most))
