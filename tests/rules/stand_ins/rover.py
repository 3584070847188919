"""A base with what a real one has: brakes, wheels that can slip, and a lidar that sees a room."""

import math

from tests.rules.stand_ins.vehicles import Base

ROOM = [(-2, -2.5), (4, -2.5), (4, 1), (3.2, 1), (3.2, 2), (-2, 2)]
CORRIDOR = [(-99, -0.8), (99, -0.8), (99, 0.8), (-99, 0.8)]
_BEAMS, _RANGE_M = 120, 8.0


class Rover(Base):
    """`x`, `y` and `yaw` are its odometry's, and `truth` is where it is. `rate` gives it a /clock."""

    def __init__(self, site, braking=math.inf, walls=ROOM, rate=None, noise_m=0.005, has_scan=True):
        super().__init__(site, has_scan=True)
        if not has_scan:
            self.graph.remove(self.sheet.scan)
        self.truth, self.walls, self.braking, self._noise_m = [0.0, 0.0, 0.0], list(walls), braking, noise_m
        self.held_beyond_m, self.grip = math.inf, 1.0
        self.rate, self.seconds = 1.0 if rate is None else rate, 1.0
        if rate is not None:
            wall_stamp = self.graph.stamp
            self.graph.stamp = lambda seconds=None: wall_stamp(self.seconds if seconds is None else seconds)
            self.graph.stream(
                "/gazebo", "/clock", "rosgraph_msgs/msg/Clock", lambda: {"clock": self.graph.stamp()}
            )

    def advance(self, seconds):
        seconds, command = seconds * self.rate, self.command
        self.seconds += seconds
        forward, _, _, turning = self.velocity
        x, y, yaw = self.truth
        step = self.grip * forward * seconds
        if x + step * math.cos(yaw) <= self.held_beyond_m:
            self.truth = [
                x + step * math.cos(yaw),
                y + step * math.sin(yaw),
                yaw + self.grip * turning * seconds,
            ]
        if command[0] < forward and self.braking < math.inf:
            self.command = (max(command[0], forward - self.braking * seconds), *command[1:])
        is_moving = super().advance(seconds)
        self.command = command
        return is_moving

    def _scan(self):
        step, (x, y, yaw), noise = math.tau / _BEAMS, self.truth, self.site.random.gauss
        ranges = [
            _cast(self.walls, x, y, yaw + beam * step) + noise(0, self._noise_m) for beam in range(_BEAMS)
        ]
        limits = {"angle_max": math.tau - step, "angle_increment": step, "range_max": _RANGE_M}
        return (
            super()._scan() | limits | {"ranges": [each if each < _RANGE_M else math.inf for each in ranges]}
        )


def _cast(corners, x, y, angle):
    cos, sin, nearest = math.cos(angle), math.sin(angle), math.inf
    for (ax, ay), (bx, by) in zip(corners, [*corners[1:], corners[0]], strict=True):
        if across := cos * (by - ay) - sin * (bx - ax):
            reach = ((ax - x) * (by - ay) - (ay - y) * (bx - ax)) / across
            if reach > 0 and 0 <= ((ax - x) * sin - (ay - y) * cos) / across <= 1:
                nearest = min(nearest, reach)
    return nearest
