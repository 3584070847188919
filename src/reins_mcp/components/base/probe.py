"""Obstacle detection for a base that has no scan, but reports a point's distance to the nearest obstacle."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from reins_mcp.components.base.sweep import path_ahead
from reins_mcp.errors import ReinsError, SafetyRejectedError, SensorStaleError
from reins_mcp.messages.geometry import Point
from reins_mcp.messages.velocity import Velocity
from reins_mcp.settings.sections import Settings

DELAY_SEC = 0.6
"""From an obstacle's appearing until an answer shows it: the pose's age, and the pause between answers."""
_PAUSE_SEC = 0.15


class Probe:
    """Polls the base for the obstacle distance at points along the path ahead.

    `distance_from` takes a point in the base's frame, and returns metres: inf if nothing is near.
    """

    def __init__(self, distance_from: Callable[[Point], Awaitable[float]], settings: Settings) -> None:
        self._distance_from = distance_from
        self._radius_m, self._safety = settings.base.radius_m, settings.safety
        self._way, self._braking_m = Velocity(), 0.0
        self._answered = time.monotonic()
        self._obstacle: SafetyRejectedError | None = None

    async def look(self, velocity: Velocity, braking_m: float) -> None:
        """Ask the base now. Raise if an obstacle is within `braking_m` plus the required clearance."""
        self._way, self._braking_m = velocity, braking_m
        await self._ask()
        self.check(velocity, braking_m)

    def check(self, velocity: Velocity, braking_m: float) -> None:
        """Raise if the latest answers show an obstacle or are stale. Later polls use these arguments."""
        self._way, self._braking_m = velocity if velocity.linear else self._way, braking_m
        if self._obstacle and velocity.linear:
            raise self._obstacle
        if (age := time.monotonic() - self._answered) > self._safety.sensor_stale_sec + _PAUSE_SEC:
            raise SensorStaleError(
                f"The base has sent no obstacle distance for {age:.1f} s.", stop_reason="scan_stale"
            )

    @contextmanager
    def following(self) -> Iterator[None]:
        """Poll the base in the background inside the block."""
        self._answered, asking = time.monotonic(), asyncio.create_task(self._keep_asking())
        try:
            yield
        finally:
            asking.cancel()

    async def _keep_asking(self) -> None:
        while True:
            with suppress(ReinsError):  # `check` raises if the answers stop.
                await self._ask()
            await asyncio.sleep(_PAUSE_SEC)

    async def _ask(self) -> None:
        gap_m, braking_m = self._safety.obstacle_stop_distance_m, self._braking_m
        count = math.ceil((gap_m + braking_m) / self._radius_m) if self._way.linear else 0
        way, obstacle = self._way, None
        for travel_m in ((gap_m + braking_m) * (index + 1) / count for index in range(count)):
            distance_m = await self._distance_from(path_ahead(way, travel_m)[-1])
            if distance_m < self._radius_m:
                obstacle = _obstacle_error(max(travel_m + distance_m - self._radius_m, 0), braking_m, gap_m)
                break
        self._obstacle, self._answered = obstacle, time.monotonic()


def _obstacle_error(free_m: float, braking_m: float, gap_m: float) -> SafetyRejectedError:
    return SafetyRejectedError(
        f"An obstacle is about {free_m:.2f} m from the edge of the base, in its path. The base needs "
        f"{braking_m:.2f} m to stop, and then {gap_m:g} m must stay clear (safety.obstacle_stop_distance_m).",
        "Choose another direction, or navigate.",
        rule="safety.obstacle_stop_distance_m",
        value=round(free_m, 3),
        limit=round(gap_m + braking_m, 3),
        braking_distance_m=round(braking_m, 3),
        bearing_deg=None,
        stop_reason="obstacle",
    )
