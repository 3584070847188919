"""Odometry: reading it, following it through a motion, and telling rest from it."""

import math
import time
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.messages.velocity import TWIST, Velocity
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.transforms import frame_name

REST_MPS = 0.01
REST_RPS = 0.02
# Longer than a base takes to respond, or one that is about to start would pass for being at rest.
_REST_WINDOW_SEC = 0.3


@dataclass(frozen=True)
class Odometry:
    x: float
    y: float
    yaw: float
    velocity: Velocity
    frame: str
    child_frame: str
    reading: Reading

    @classmethod
    def read(cls, reading: Reading) -> "Odometry":
        """From a nav_msgs/Odometry or a turtlesim/Pose. Raises SensorStaleError if it is not usable."""
        message = reading.message
        try:
            if "theta" in message:
                pose = Transform.planar(message["x"], message["y"], message["theta"])
                velocity = Velocity(vx=message["linear_velocity"], wz=message["angular_velocity"])
                frames = ("world", "turtle")
            else:
                pose = Transform.from_message(message["pose"]["pose"])
                velocity = Velocity.from_message(TWIST, message["twist"]["twist"])
                frames = (frame_name(message["header"]["frame_id"]), frame_name(message["child_frame_id"]))
            if not math.isfinite(sum(pose.translation) + pose.yaw + sum(velocity)):
                raise ValueError("a number in it is not finite")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise SensorStaleError(f"The odometry is not usable: {error}.") from error
        return cls(*pose.translation[:2], pose.yaw, velocity, *frames, reading)

    @property
    def pose(self) -> Transform:
        return Transform.planar(self.x, self.y, self.yaw)

    @property
    def speed_mps(self) -> float:
        return math.hypot(self.velocity.vx, self.velocity.vy)

    @property
    def is_moving(self) -> bool:
        return self.speed_mps >= REST_MPS or abs(self.velocity.wz) >= REST_RPS

    def step_from(self, before: "Odometry") -> tuple[float, float, float]:
        """The distance, the turn and the seconds since an earlier reading."""
        stamps = stamp_of(self.reading.message), stamp_of(before.reading.message)
        stamped = stamps[0] - stamps[1] if stamps[0] and stamps[1] else 0
        seconds = max(stamped, self.reading.received - before.reading.received)
        return math.hypot(self.x - before.x, self.y - before.y), wrap_angle(self.yaw - before.yaw), seconds


def describe_pose(pose: Transform, frame: str) -> dict[str, Any]:
    x, y, _ = pose.translation
    return {"x": round(x, 4) + 0, "y": round(y, 4) + 0, "yaw": round(pose.yaw, 4) + 0, "frame": frame}


class Trip:
    """The way travelled since a first reading. Its heading is unwrapped, so a full turn counts."""

    def __init__(self, start: Odometry, max_mps: float, max_rps: float) -> None:
        self.start = self.now = start
        self.turned_rad = 0.0
        self.path_m = 0.0
        self.fault: tuple[str, str] | None = None
        """The stop reason and the sentence, once the odometry can no longer be trusted."""
        self._max_mps, self._max_rps = max_mps, max_rps

    def take(self, reading: Reading) -> None:
        try:
            odometry = Odometry.read(reading)
        except SensorStaleError as error:
            self.fault = ("odometry_invalid", str(error))
            return
        distance, turn, seconds = odometry.step_from(self.now)
        self.now = odometry
        if (
            distance > 0.05 + 1.5 * self._max_mps * seconds
            or abs(turn) > 0.15 + 1.5 * self._max_rps * seconds
        ):
            sentence = (
                f"The odometry jumped by {distance:.2f} m and {math.degrees(turn):.0f}° in {seconds:.2f} s."
            )
            self.fault = ("odometry_jump", sentence)
        else:
            self.path_m += distance
            self.turned_rad += turn

    @property
    def offset(self) -> tuple[float, float]:
        """Where the base is now, in the frame that it started in."""
        x, y, _ = self.start.pose.inverse().apply((self.now.x, self.now.y, 0))
        return x, y


async def comes_to_rest(feed: Feed, timeout_sec: float, stale_sec: float) -> bool | None:
    """Whether new readings show the base still, by speed and by pose. None if there are none to tell."""
    began = time.monotonic()
    still_since: Odometry | None = None
    while time.monotonic() - began < timeout_sec:
        reading = await feed.next(max(stale_sec, 1))
        if reading is None or reading.age_sec > stale_sec:
            return None
        try:
            now = Odometry.read(reading)
        except SensorStaleError:
            return None
        distance, turn, _ = now.step_from(still_since or now)
        if now.is_moving:
            still_since = None
        elif (
            still_since is None
            or distance > REST_MPS * _REST_WINDOW_SEC
            or abs(turn) > REST_RPS * _REST_WINDOW_SEC
        ):
            still_since = now
        elif reading.fresh_since - max(still_since.reading.received, began) >= _REST_WINDOW_SEC:
            return True
    return False
