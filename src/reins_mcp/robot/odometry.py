"""Odometry: reading it, following it through a motion, and telling rest from it."""

import dataclasses
import itertools
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.messages.velocity import TWIST, Velocity
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.transforms import frame_name

ODOMETRY_TYPES = ("nav_msgs/msg/Odometry", "turtlesim/msg/Pose", "turtlesim_msgs/msg/Pose")
REST_MPS = 0.01
# The height of a legged robot, and of a filter's estimate, is noisier than its place on the ground.
_REST_VERTICAL_MPS = 0.05
REST_RPS = 0.02
# Longer than a base takes to respond, or one that is about to start would pass for being at rest.
_REST_WINDOW_SEC = 0.3
_LONGEST_REST_SEC = 20
_RESET_SEC = 1.0
_SLOWING = 5
"""The least fall in speed that is not noise, in multiples of `REST_MPS` and `REST_RPS`."""


@dataclass(frozen=True)
class Odometry:
    """One odometry reading: the pose in `frame`, in metres and radians, and the twist in `child_frame`."""

    x: float
    y: float
    yaw: float
    velocity: Velocity
    frame: str
    child_frame: str
    reading: Reading
    z: float = 0.0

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
        return cls(*pose.translation[:2], pose.yaw, velocity, *frames, reading, pose.translation[2])

    def with_motion(self, recent: Sequence[Reading]) -> "Odometry":
        """Estimate the velocity from the recent poses, if the driver leaves the twist at zero."""
        if any(self.velocity):
            return self
        window = [each for each in recent if 0 <= self.reading.received - each.received <= _REST_WINDOW_SEC]
        if len(window) < 4:
            window = list(recent)[-4:]
        try:
            marks = [Odometry.read(window[part * (len(window) - 1) // 3]) for part in range(4)]
        except (SensorStaleError, IndexError):
            return self
        if any(any(mark.velocity) for mark in marks):
            return self
        # A jump of the pose shows in one part only, and noise hardly shows over the whole.
        parts = sorted(itertools.starmap(_velocity_between, itertools.pairwise(marks)), key=_size)
        return dataclasses.replace(
            self, velocity=min(parts[1], _velocity_between(marks[0], marks[3]), key=_size)
        )

    @property
    def pose(self) -> Transform:
        """The planar pose in `frame`, without height, roll or pitch."""
        return Transform.planar(self.x, self.y, self.yaw)

    @property
    def speed_mps(self) -> float:
        """The speed over the ground, from the twist's x and y."""
        return math.hypot(self.velocity.vx, self.velocity.vy)

    @property
    def is_moving(self) -> bool:
        """Whether the speed over the ground, the vertical speed or the yaw rate is too high for rest."""
        climbs = abs(self.velocity.vz) >= _REST_VERTICAL_MPS
        return self.speed_mps >= REST_MPS or abs(self.velocity.wz) >= REST_RPS or climbs

    def step_from(self, before: "Odometry") -> tuple[float, float, float]:
        """The distance in metres, the turn in radians and the seconds since an earlier reading."""
        stamps = stamp_of(self.reading.message), stamp_of(before.reading.message)
        stamped = stamps[0] - stamps[1] if stamps[0] and stamps[1] else 0
        seconds = max(stamped, self.reading.received - before.reading.received)
        return math.hypot(self.x - before.x, self.y - before.y), wrap_angle(self.yaw - before.yaw), seconds


def _velocity_between(first: Odometry, last: Odometry) -> Velocity:
    _, turn, seconds = last.step_from(first)
    x, y, _ = first.pose.inverse().apply((last.x, last.y, 0))
    return (
        Velocity(*(change / seconds for change in (x, y, last.z - first.z, 0, 0, turn)))
        if seconds
        else Velocity()
    )


def _size(velocity: Velocity) -> float:
    return velocity.linear / REST_MPS + velocity.angular / REST_RPS


def describe_pose(pose: Transform, frame: str) -> dict[str, Any]:
    """A pose as `x` and `y` in metres, `yaw` in radians, and `frame`, rounded for a tool's result."""
    x, y, _ = pose.translation
    return {"x": round(x, 4) + 0, "y": round(y, 4) + 0, "yaw": round(pose.yaw, 4) + 0, "frame": frame}


class Trip:
    """The distance and the turn since a first odometry reading. The turn is unwrapped, so full
    turns count.
    """

    def __init__(self, start: Odometry, max_mps: float, max_rps: float) -> None:
        self.start = self.now = self._trusted = start
        self.turned_rad = 0.0
        self.path_m = 0.0
        self.fault: tuple[str, str] | None = None
        """The stop reason and the sentence, once the odometry can no longer be trusted."""
        self._max_mps, self._max_rps = max_mps, max_rps
        self._recent = deque([start.reading], maxlen=64)

    def take(self, reading: Reading) -> None:
        """Add a reading. One that is invalid, or jumps in pose or time, sets `fault` and freezes
        the totals.
        """
        self._recent.append(reading)
        try:
            odometry = Odometry.read(reading).with_motion(self._recent)
        except SensorStaleError as error:
            self.fault = self.fault or ("odometry_invalid", str(error))
            return
        distance, turn, seconds = odometry.step_from(self.now)
        early, late = stamp_of(self.now.reading.message), stamp_of(reading.message)
        self.now = odometry
        if (
            distance > 0.05 + 1.5 * self._max_mps * seconds
            or abs(turn) > 0.15 + 1.5 * self._max_rps * seconds
        ):
            sentence = (
                f"The odometry jumped by {distance:.2f} m and {math.degrees(turn):.0f}° in {seconds:.2f} s."
            )
            self.fault = self.fault or ("odometry_jump", sentence)
        elif early and late and late < early - _RESET_SEC:
            self.fault = self.fault or ("clock_jump", f"The odometry's time jumped by {late - early:+.1f} s.")
        if not self.fault:
            self.path_m += distance
            self.turned_rad += turn
            self._trusted = odometry

    @property
    def offset(self) -> tuple[float, float]:
        """The base's x and y in metres, in its starting frame. After a fault, the last trusted position."""
        x, y, _ = self.start.pose.inverse().apply((self._trusted.x, self._trusted.y, 0))
        return x, y


async def comes_to_rest(feed: Feed, timeout_sec: float, stale_sec: float) -> bool | None:
    """Whether new readings show the robot still, by speed and by pose. None if there are none to tell.

    The timeout is on the robot's clock. It starts again while the robot is still slowing down.
    """
    began = time.monotonic()
    slowest: Odometry | None = None
    still_since: Odometry | None = None
    while time.monotonic() - began < _LONGEST_REST_SEC:
        reading = await feed.next(max(stale_sec, 1))
        if reading is None or reading.age_sec > stale_sec:
            return None
        try:
            now = Odometry.read(reading)
        except SensorStaleError:
            return None
        if slowest is None or _size(now.velocity) < _size(slowest.velocity) - _SLOWING:
            slowest = now
        if now.is_moving:
            still_since = None
        elif still_since is None or _has_drifted(still_since, now):
            still_since = now
        elif _seconds_seen(still_since.reading, reading) >= _REST_WINDOW_SEC:
            return True
        if _seconds_seen(slowest.reading, reading) > timeout_sec:
            break
    return False


def _has_drifted(first: Odometry, last: Odometry) -> bool:
    distance, turn, _ = last.step_from(first)
    return (
        distance > REST_MPS * _REST_WINDOW_SEC
        or abs(turn) > REST_RPS * _REST_WINDOW_SEC
        or abs(last.z - first.z) > _REST_VERTICAL_MPS * _REST_WINDOW_SEC
    )


def _seconds_seen(first: Reading, last: Reading) -> float:
    """The lesser of real time and the robot's: a simulation may be slow, and a backlog comes in a burst."""
    early, late, real = stamp_of(first.message), stamp_of(last.message), last.fresh_since - first.received
    return min(real, late - early) if early and late and late > early else real
