"""How hard a base really brakes, measured whenever Reins slows it down."""

import math
from collections import deque

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.odometry import REST_MPS, Odometry
from reins_mcp.robot.robot import Robot

RESPONSE_SEC = 0.2
"""The time allowed for a command to reach the wheels."""
UNPROVEN_MPS2 = 0.1
"""The braking that is counted on to avoid a contact, until a base has shown more."""
_LEAST_DROP_MPS = 0.08
_BEHIND_MPS = 0.04


class BrakingEstimate:
    """The measured deceleration of one base, in m/s². It is kept until the server exits."""

    def __init__(self) -> None:
        self.limit: float | None = None
        """The weakest deceleration measured while it lagged its commands. A far better one resets it."""
        self.proven = UNPROVEN_MPS2
        """The deceleration that it is known to reach."""

    def note(self, deceleration: float, *, was_its_hardest: bool) -> None:
        """Record one measured deceleration, in m/s².

        `was_its_hardest` means that the base lagged behind its commands, so it cannot brake harder.
        """
        if was_its_hardest:
            self.limit = self.proven = min(deceleration, self.limit or math.inf)
        elif deceleration > 1.5 * (self.limit or 0):
            self.limit, self.proven = None, max(deceleration, self.proven)


class AllBrakes:
    """The braking measurements of every base of one robot."""

    def __init__(self, robot: Robot) -> None:
        self._by_base: dict[str, BrakingEstimate] = {}

    def of(self, base_name: str) -> BrakingEstimate:
        """The measurements of the named base, created on first use."""
        return self._by_base.setdefault(base_name, BrakingEstimate())


class BrakingMeter:
    """Measures deceleration during one command, by comparing odometry with the commanded speed.

    Each slowdown is evaluated once the base is at rest. A base that lags its commands by more than the
    response time is braking as hard as it can. One that keeps up shows only that it can brake at least that
    hard.
    """

    def __init__(self, brakes: BrakingEstimate) -> None:
        self._brakes = brakes
        self.commanded_mps = 0.0
        self._commands = deque[tuple[float, float]]()
        self._falling: list[tuple[float, float, bool]] = []
        """Since the commanded speed began to fall: the time, the speed, and whether it was behind."""

    def take(self, reading: Reading) -> None:
        """Add one odometry reading. An unusable one is ignored."""
        try:
            speed = Odometry.read(reading).speed_mps
        except SensorStaleError:
            return
        now = stamp_of(reading.message) or reading.received
        self._commands.append((now, self.commanded_mps))
        while len(self._commands) > 1 and not 0 <= now - self._commands[1][0] < RESPONSE_SEC:
            self._commands.popleft()
        if self.commanded_mps > self._commands[0][1] and speed < self.commanded_mps:
            self._falling.clear()
        is_behind = speed > max(commanded for _, commanded in self._commands) + _BEHIND_MPS
        if self._falling and speed >= 0.98 * self._falling[0][1] and not is_behind:
            self._falling.clear()
        self._falling.append((now, speed, is_behind))
        if speed < REST_MPS:
            self._judge()
            self._falling.clear()

    def _judge(self) -> None:
        """Compute the deceleration from the fast part of the slowdown, since many bases creep at the end."""
        top = max(speed for _, speed, _ in self._falling)
        began = max(time for time, speed, _ in self._falling if speed >= 0.9 * top)
        fall = [sample for sample in self._falling if sample[0] >= began]
        if not fall or top < _LEAST_DROP_MPS / 0.6:
            return
        end = next((index for index, sample in enumerate(fall) if sample[1] <= 0.3 * top), len(fall) - 1)
        if (seconds := fall[end][0] - began) > 0:
            was_behind = sum(is_behind for _, _, is_behind in fall[: end + 1]) > max(end / 3, 1)
            self._brakes.note((fall[0][1] - fall[end][1]) / seconds, was_its_hardest=was_behind)
