"""A waveform on a base's velocity, under all the limits and monitors of a move."""

import dataclasses
import itertools
import math
from typing import Any

from reins_mcp.components.base.drive import Drive
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.geometry import Point
from reins_mcp.messages.paths import get_path
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.injection import Injection, SignalJob, other_publishers, velocity_unit
from reins_mcp.safety.handle import Handle

MAX_RATE_HZ = 50
_SAMPLES, _DRAWN = 4000, 200


class VelocitySignal(Drive, SignalJob):
    """Sends a waveform on one field of a base's velocity command, at no more than 50 Hz."""

    needs_odometry = False

    def __init__(self, base: MobileBase, injection: Injection) -> None:
        if injection.rate_hz > MAX_RATE_HZ:
            injection.warnings.append(f"A base is commanded at {MAX_RATE_HZ} Hz at most.")
            injection.rate_hz = MAX_RATE_HZ
            injection.wave.check_rate(MAX_RATE_HZ)
        self.base, self.injection = base, injection
        template, wave = injection.template, injection.wave
        if self._velocity(0) == self._velocity(1):
            raise InvalidArgumentError(
                f"{template.path} is not a velocity, or moves nothing by itself.",
                "Use a field such as linear.x or angular.z. A steering angle needs a speed in extra_fields.",
            )
        lowest, highest, whole = injection.sweep()
        self._steady_m = self._velocity(0).linear * wave.duration_sec
        along = self._velocity(0)[:3] != self._velocity(1)[:3]
        self._reaches = [(min(wave.extremes), -lowest * along), (max(wave.extremes), highest * along)]
        self._path, self.turn_rad = self._follow()
        distance_m = whole * along + self._steady_m
        beside = f" on top of {self._velocity(0)}" if any(self._velocity(0)) else ""
        summary = (
            f"{injection.describe()}{beside}, within the acceleration limit, then zero. That drives the "
            f"{base.name} up to {distance_m:.2f} m in all, and turns it by "
            f"{math.degrees(self.turn_rad):.0f}°."
        )
        super().__init__(base, template.write(max(wave.extremes, key=abs)), distance_m, summary)
        writes = tuple(map(template.write, wave.extremes))
        self.step = self._plain = dataclasses.replace(
            self.step, writes=writes, needs_token=injection.needs_token
        )
        self.frame_id = template.fields.get("header", {}).get("frame_id")
        self.duration_sec = wave.duration_sec
        self.timeout_sec = 3 * wave.duration_sec + 15
        self.quiet_message = base.zeros(template.topic)[-1].message
        self._slewed = False
        self._others: list[str] = []

    def _velocity(self, value: float) -> Velocity:
        template = self.injection.template
        return self.base.decode(template.type, template.write(value).message)

    def _follow(self) -> tuple[list[Point], float]:
        """The path in metres and the whole turn in radians, if the base followed the signal exactly."""
        wave = self.injection.wave
        low, high, dt = min(wave.extremes), max(wave.extremes), wave.duration_sec / _SAMPLES
        ends = list(zip(self._velocity(low), self._velocity(high), strict=True))

        def advance(pose: tuple[float, float, float], k: int) -> tuple[float, float, float]:
            # An irrational stride, so that the samples cannot all fall on one phase.
            share = (wave.at((k + k * math.e % 1) * dt) - low) / (high - low or 1)
            vx, vy, *_, wz = (first + share * (last - first) for first, last in ends)
            (x, y, yaw), cos, sin = pose, math.cos(pose[2]), math.sin(pose[2])
            return x + (vx * cos - vy * sin) * dt, y + (vx * sin + vy * cos) * dt, yaw + wz * dt

        poses = list(itertools.accumulate(range(_SAMPLES), advance, initial=(0.0, 0.0, 0.0)))
        return [pose[:2] for pose in poses[:: _SAMPLES // _DRAWN]], poses[-1][2]

    def path(self) -> list[Point]:
        """The path that results from integrating the waveform."""
        return self._path

    def end(self) -> Point:
        """The last point of the integrated path."""
        return self._path[-1]

    def check_course(self) -> None:
        """Check the path at the waveform's lowest velocity and at its highest.

        Each is checked for as far as the waveform drives the base in that direction.
        """
        for value, reach in self._reaches:
            self.monitors.check_course(self._velocity(value), reach + self._steady_m)

    async def check(self) -> None:
        """Also add the waveform's trace to the step, and list the topic's other publishers."""
        await super().check()
        trace = self.injection.trace(velocity_unit(self.injection.template.path), 0)
        self.step = dataclasses.replace(self.step, trace=trace)
        # Planners and joysticks stay registered while they are silent. A monitor stops for one that is not.
        self._others = await other_publishers(self.robot, self.injection.template.topic)

    def note_lead(self, ago_sec: float) -> None:
        """Record that the field was zero before the signal, since the base starts at rest."""
        self.injection.note(self.monitors.clock.now(), 0.0, ago_sec)

    async def run(self, handle: Handle) -> None:
        """Send each sample within the acceleration limits, and record the value that was really sent."""
        injection, template, clock = self.injection, self.injection.template, self.monitors.clock
        farthest, began = sum(reach for _, reach in self._reaches) + self._steady_m, clock.now()
        async for now, value in injection.samples(clock, handle):
            like = template.write(value).message
            wanted = self.base.decode(template.type, like)
            left_m = max(self.cruise.linear * (began + injection.wave.duration_sec - now), 0)
            sent = await self.send(handle, wanted, min(farthest, left_m) + 0.3 * self.cruise.linear, like)
            self._slewed |= self.sent != wanted
            injection.note(now, get_path(sent.message, template.path))
        injection.note(clock.now(), 0.0)

    def report(self) -> dict[str, Any]:
        """The reports of the signal and of the drive, with a warning if the signal was rate-limited."""
        report, drive = self.injection.report(), super().report()
        warnings = [*report["warnings"], *drive.get("warnings", ())]
        if self._slewed:
            warnings.append("The acceleration limit rounded the signal's edges.")
        return report | drive | {"warnings": warnings, "other_publishers": self._others}
