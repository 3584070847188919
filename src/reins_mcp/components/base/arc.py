"""A forward move along a circle, with odometry as feedback."""

import math
from typing import Literal

from reins_mcp.components.base.control import Axis, hold_line
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.move import CREEP_MPS, CRUISE_MPS, CRUISE_RPS, TOLERANCE_M, Move
from reins_mcp.errors import RobotError, SafetyStopError
from reins_mcp.messages.geometry import wrap_angle
from reins_mcp.messages.velocity import Velocity

ArcDirection = Literal["arc_left", "arc_right"]

_TOLERANCE_RAD = math.radians(2)
"""The goal tolerance as an angle along the arc. On a small circle it is stricter than the one in metres."""
_BESIDE_M, _ASKEW_RAD = 0.02, math.radians(5)
"""How far from its circle, and from that circle's heading, the base may end."""
_MAX_OFF_CIRCLE_M = 0.15


class Arc(Move):
    """Drives forward by `angle_rad` along a circle of `radius_m`. Its distances are arc lengths in metres."""

    def __init__(
        self,
        base: MobileBase,
        direction: ArcDirection,
        radius_m: float,
        angle_rad: float,
        speed_mps: float | None,
    ) -> None:
        safety = base.robot.settings.safety
        self._side, self._radius_m = 1 if direction == "arc_left" else -1, radius_m
        self._unit, self._is_turn = Velocity(vx=1, wz=self._side / radius_m), False
        self._amount, self._overshoot = radius_m * angle_rad, 0.0
        base.check_radius(radius_m)
        turning_rps = min(CRUISE_RPS, 0.8 * safety.max_angular_rps)  # The rest is for steering.
        speed = speed_mps or min(CRUISE_MPS, safety.max_linear_mps, turning_rps * radius_m)
        acceleration = min(
            safety.max_linear_acceleration_mps2, safety.max_angular_acceleration_rps2 * radius_m
        )
        self._axis = Axis(speed, acceleration, CREEP_MPS)
        self._tolerance = min(TOLERANCE_M, _TOLERANCE_RAD * radius_m)
        self._begin(
            base,
            f"Drive the {base.name} {self._amount:.2f} m forward, turning {direction.removeprefix('arc_')} "
            f"by {math.degrees(angle_rad):g}° on a radius of {radius_m:g} m, at up to {speed:g} m/s, on "
            f"{base.commands[0]}.",
        )

    @property
    def _swept_rad(self) -> float:
        """The angle travelled about the circle's centre. The base's heading tells which lap it is on."""
        (x, y), turned = self._trip.offset, self._side * self._trip.turned_rad
        return turned + wrap_angle(math.atan2(x, self._radius_m - self._side * y) - turned)

    @property
    def _left_of_circle_m(self) -> float:
        x, y = self._trip.offset
        return self._side * (self._radius_m - math.hypot(x, self._radius_m - self._side * y))

    @property
    def _heading_error_rad(self) -> float:
        return self._trip.turned_rad - self._side * self._swept_rad

    @property
    def _error(self) -> float:
        return self._amount - self.distance_traveled_m()

    @property
    def _braking(self) -> float:
        return min(self._axis.acceleration, self.monitors.braking_mps2)

    def distance_traveled_m(self) -> float:
        """The arc length covered so far, measured along the planned circle."""
        return self._radius_m * self._swept_rad

    def verify(self) -> None:
        """Also raise RobotError if the base ended beside the circle, or with the wrong heading."""
        super().verify()
        beside, askew = abs(self._left_of_circle_m), abs(self._heading_error_rad)
        if beside > _BESIDE_M or askew > _ASKEW_RAD:
            raise RobotError(
                f"The base came to rest {beside:.3f} m beside its arc, and {math.degrees(askew):.1f}° off "
                "its heading.",
                "Try a lower speed or a wider radius. final_pose has where it is.",
                stop_reason="missed_goal",
            )

    def _steer(self, speed: float) -> Velocity:
        if abs(beside := self._left_of_circle_m) > _MAX_OFF_CIRCLE_M:
            raise SafetyStopError(f"The base is {abs(beside):.2f} m beside its arc.", stop_reason="wrong_way")
        most = self.robot.settings.safety.max_angular_rps
        correction = hold_line(self._heading_error_rad, beside, speed, 0.5 * abs(speed))
        return Velocity(vx=speed, wz=min(max(speed * self._unit.wz + correction, -most), most))
