"""A raw velocity message, held for a time."""

import math
from typing import Any

from reins_mcp.components.base.drive import NO_PROGRESS_SEC, Drive
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.progress import ProgressTimer
from reins_mcp.errors import RobotError
from reins_mcp.links.writes import Publish
from reins_mcp.robot.raw.publishing import MAX_HOLD_SEC
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.limits import require_at_most

# A command this large and this long must show in the odometry.
_VISIBLE_M, _VISIBLE_RAD = 0.02, 0.05


class HeldVelocity(Drive):
    """Ramps up to a velocity at the acceleration limit, and holds it. `duration_sec` includes the ramp."""

    needs_odometry = False

    def __init__(self, base: MobileBase, write: Publish, duration_sec: float) -> None:
        require_at_most("A duration", duration_sec, MAX_HOLD_SEC, "s", "a raw velocity is a short command")
        velocity = base.decode(write.type, write.message)
        axes = ", ".join(
            f"linear.{name[1]} {value:g} m/s" if name[0] == "v" else f"angular.{name[1]} {value:g} rad/s"
            for name, value in velocity._asdict().items()
            if value
        )
        summary = f"Send {write.name} a velocity of {axes or 'zero'} for {duration_sec:g} s, then zero."
        super().__init__(base, write, velocity.linear * duration_sec, summary)
        self.frame_id = write.message.get("header", {}).get("frame_id")
        self.turn_rad = velocity.wz * duration_sec
        self.timeout_sec = 2 * duration_sec + 10
        self.duration_sec = duration_sec
        self._count = 0
        self._asked_m = self._asked_rad = 0.0

    async def run(self, handle: Handle) -> None:
        """Publish the velocity until the time is up. Raises SafetyStopError if the base does not move."""
        clock, trip = self.monitors.clock, self.monitors.trip
        began = before = clock.now()
        timer = ProgressTimer(self.driven_sec)
        mark = trip.now if trip else None
        while (elapsed := (now := clock.now()) - began) < self.duration_sec or not self._count:
            self._asked_m += math.hypot(self.sent.vx, self.sent.vy) * (now - before)
            self._asked_rad += abs(self.sent.wz) * (now - before)
            before = now
            if trip and mark:
                distance, turn, _ = trip.now.step_from(mark)
                if distance > 0.1 * _VISIBLE_M or abs(turn) > 0.1 * _VISIBLE_RAD:
                    mark = trip.now
                    timer.restart(self.driven_sec)
                elif timer.idle_sec(self.driven_sec) > NO_PROGRESS_SEC and self._is_visible:
                    raise self.no_progress()
            handle.progress(elapsed / self.duration_sec)
            remaining_m = self.cruise.linear * (self.duration_sec - elapsed + 0.3)
            await self.tick(handle, self.cruise, remaining_m, self.step.writes[0].message)
            self._count += 1
        clock.check(math.inf)  # A jump ahead also ends the loop.

    @property
    def _is_visible(self) -> bool:
        return self._asked_m > _VISIBLE_M or self._asked_rad > _VISIBLE_RAD

    def verify(self) -> None:
        """Raise RobotError if the odometry shows no motion, although the command was large enough to show."""
        trip = self.monitors.trip
        if (
            trip
            and self._is_visible
            and trip.path_m < 0.1 * _VISIBLE_M
            and abs(trip.turned_rad) < 0.1 * _VISIBLE_RAD
        ):
            raise RobotError(
                "The velocity was published, but the odometry shows no motion.",
                "Check that the motors are on, and that this topic and these axes drive the base.",
                stop_reason="no_progress",
            )

    def report(self) -> dict[str, Any]:
        """Add the number of messages sent, and whether the ramp reached the full velocity."""
        return {
            "published": self._count > 0,
            "type": self.step.writes[0].type,
            "messages_sent": self._count,
            "velocity_reached": self.sent == self.cruise,
            **super().report(),
        }
