"""The chassis' status, and the odometry and battery messages that Reins makes from it."""

import math
import time
from collections import deque
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from reins_mcp.errors import RobotError
from reins_mcp.links.writes import Message
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.messages.velocity import TWIST, Velocity

FRAME, BASE_FRAME = "map", "base_link"
_CHARGING, _DISCHARGING = 1, 2
_VELOCITY_STALE_SEC = 0.5
_DIFFERENCE_SEC = 0.25


class Answer(BaseModel):
    """The base of the models that validate a chassis' `results`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def read(cls, results: Any) -> Self:
        """Validate `results`. Raises RobotError that names the first bad field."""
        try:
            return cls.model_validate(results)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "results"
            raise RobotError(f"The chassis' answer cannot be used: {where}: {fault['msg']}.") from None


class Pose(Answer):
    """A pose in the map frame: x and y in metres, theta in radians."""

    x: float
    y: float
    theta: float


class Speeds(Answer):
    """The reported velocity: linear in m/s, angular in rad/s."""

    linear: float
    angular: float


class Status(Answer):
    """The chassis' `robot_status`. Fields that safety checks read are required: without them
    nothing moves.
    """

    move_status: str
    estop_state: bool
    soft_estop_state: bool
    hard_estop_state: bool
    power_percent: float
    current_pose: Pose
    current_floor: int
    move_target: str = ""
    running_status: str | None = None
    charge_state: bool = False
    error_code: str | None = None
    task_id: str | None = None

    @property
    def is_navigating(self) -> bool:
        """Whether a move task is running."""
        return self.move_status == "running"

    @property
    def is_emergency_stopped(self) -> bool:
        """Whether a software or hardware emergency stop is engaged. It does not mean at rest."""
        return self.estop_state or self.soft_estop_state or self.hard_estop_state

    @property
    def has_fault(self) -> bool:
        """Whether `error_code` is anything but zeros."""
        return bool((self.error_code or "").strip("0"))

    def battery(self) -> Message:
        """Return the charge as a sensor_msgs/BatteryState, whose `percentage` is from 0 to 1."""
        charging = _CHARGING if self.charge_state else _DISCHARGING
        return {"percentage": self.power_percent / 100, "present": True, "power_supply_status": charging}


class Odometer:
    """Makes odometry from the separate pose and speed streams. Without fresh speeds, it uses pose changes."""

    def __init__(self) -> None:
        self._told = (-math.inf, Velocity())
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=64)

    def take_speeds(self, speeds: Speeds) -> None:
        """Store the reported speeds, which count as fresh for half a second."""
        self._told = (time.monotonic(), Velocity(vx=speeds.linear, wz=speeds.angular))

    def odometry(self, pose: Pose) -> Message | None:
        """Record a pose and return a nav_msgs/Odometry in the map frame, or None until the velocity
        is known.
        """
        now = time.monotonic()
        velocity = self._told[1] if now - self._told[0] < _VELOCITY_STALE_SEC else self._derive(now, pose)
        self._poses.append((now, pose))
        if velocity is None:
            return None
        position, orientation = Transform.planar(pose.x, pose.y, pose.theta)
        placed = {
            "position": dict(zip("xyz", position, strict=True)),
            "orientation": dict(zip("xyzw", orientation, strict=True)),
        }
        return {
            "header": {"frame_id": FRAME},
            "child_frame_id": BASE_FRAME,
            "pose": {"pose": placed},
            "twist": {"twist": velocity.to_message(TWIST, {})},
        }

    def _derive(self, now: float, pose: Pose) -> Velocity | None:
        for then, before in reversed(self._poses):
            if (seconds := now - then) >= _DIFFERENCE_SEC:
                ahead = (pose.x - before.x) * math.cos(pose.theta) + (pose.y - before.y) * math.sin(
                    pose.theta
                )
                return Velocity(vx=ahead / seconds, wz=wrap_angle(pose.theta - before.theta) / seconds)
        return None
