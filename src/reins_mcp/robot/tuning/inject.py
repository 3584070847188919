"""The commands that send a waveform."""

import asyncio
import dataclasses
from typing import Any

from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.links.writes import Message
from reins_mcp.messages.paths import get_path, leaves
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.robot.base.drive import Drive
from reins_mcp.robot.discovery.gimbal import COMMAND_TYPE
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.tuning.drives import driven_by, other_publishers, require_alone
from reins_mcp.robot.tuning.gimbal_command import token_for
from reins_mcp.robot.tuning.injection import Injection, Span
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job

MAX_BASE_RATE_HZ = 50


async def injection_job(robot: Robot, injection: Injection, *, force: bool) -> "Inject | InjectVelocity":
    if injection.template.type in VELOCITY_TYPES:
        return InjectVelocity(robot, injection)
    job = Inject(robot, injection, force=force)
    await job.plan()
    return job


def _size(injection: Injection) -> float:
    others = (value for key, value in injection.template.fields.items() if key.startswith("rate_"))
    return float(max((*injection.wave.extremes, *others), key=abs))


class Inject(Job):
    def __init__(self, robot: Robot, injection: Injection, *, force: bool) -> None:
        self.timeout_sec = 3 * injection.wave.duration_sec + 15
        self.injection = injection
        self._robot, self._asked, self._force = robot, injection.template, force
        self._stopped: bool | None = None

    @property
    def quiet_message(self) -> Message | None:
        return self._driven.stop.message if self._driven.stop else None

    async def plan(self) -> None:
        """Make the intent from the robot as it is now, and raise if the signal breaks a known limit."""
        injection, wave, topic = self.injection, self.injection.wave, self._asked.topic
        self._driven = driven = await driven_by(self._robot, self._asked, wave.offset)
        injection.template = driven.template
        driven.check(Span(wave.extremes, injection.sweep()[:2], wave.duration_sec))
        self.intent = Intent(
            summary=f"{injection.describe()}. {driven.ending}",
            kind="gimbal moves" if driven.template.type == COMMAND_TYPE else f"signals on {topic}",
            names=(topic,),
            writes=tuple(map(driven.template.write, wave.extremes)),
            actuators=frozenset({topic}),
            limited=driven.is_limited,
            needs_token=token_for(_size(injection)),
            basis=driven.basis,
            trace=injection.trace(),
        )

    async def check(self) -> None:
        if not self._force:
            remediation = "Stop that node, or if it is known to be silent give force=true."
            await require_alone(self._robot, self._asked.topic, remediation)
        await self.plan()
        self._clock = await self._robot.clock()
        stop = self._driven.stop
        self.stop = (self._driven.template.stamped(stop, self._clock.now()),) if stop else ()

    async def run(self, handle: Handle) -> None:
        template, stop = self._driven.template, self._driven.stop
        if template.type == COMMAND_TYPE and template.path.startswith("traj_"):
            # The controller keeps the last rate as a feed-forward, whatever the mode.
            await self._robot.gate.send_stop(self.stop)
        async for now, value in self.injection.samples(self._clock, handle):
            await handle.publish(template.write(value, now))
            self.injection.note(now, value)
        if stop:
            last = template.stamped(stop, self._clock.now())
            if (rest := dict(leaves(last.message)).get(template.path)) is not None:
                self.injection.note(self._clock.now(), rest)
            await asyncio.gather(self._robot.gate.send_stop([last]), handle.arm([last]))
        await handle.flush()

    async def settle(self, error: ReinsError | None) -> None:
        if self._asked.type == COMMAND_TYPE:
            self._stopped = await gimbal.measure_rest(self._robot, self._asked.topic)
            gimbal.require_rest(self._stopped, error)

    def report(self) -> dict[str, Any]:
        return self.injection.report() | {"quiet_message": self.quiet_message, "stopped": self._stopped}


class InjectVelocity(Drive):
    """A base's velocity, under all the limits and monitors of a move."""

    needs_odometry = False

    def __init__(self, robot: Robot, injection: Injection) -> None:
        if injection.rate_hz > MAX_BASE_RATE_HZ:
            injection.warnings.append(f"A base is commanded at {MAX_BASE_RATE_HZ} Hz at most.")
            injection.rate_hz = MAX_BASE_RATE_HZ
            injection.wave.check_rate(MAX_BASE_RATE_HZ)
        self.injection = injection
        template, wave = injection.template, injection.wave
        if template.path.split(".")[-2:-1] not in (["linear"], ["angular"]):
            raise InvalidArgumentError(
                f"{template.path} is not a velocity.", "Use such as linear.x or angular.z."
            )
        lowest, highest, whole = injection.sweep()
        self._steady_m = self._velocity(0).linear * wave.duration_sec
        along = "linear" in template.path
        self._reaches = [(min(wave.extremes), -lowest * along), (max(wave.extremes), highest * along)]
        cruise = self._velocity(max(wave.extremes, key=abs))
        beside = f" on top of {self._velocity(0)}" if any(self._velocity(0)) else ""
        summary = f"{injection.describe()}{beside}, within the acceleration limit, then zero."
        super().__init__(
            robot, template.topic, template.type, cruise, whole * along + self._steady_m, summary
        )
        self.frame_id = template.fields.get("header", {}).get("frame_id")
        self.timeout_sec = 3 * wave.duration_sec + 15
        self._slewed = False
        self._others: list[str] = []
        self.quiet_message = Velocity().to_message(template.type, {})

    def _velocity(self, value: float) -> Velocity:
        template = self.injection.template
        return Velocity.from_message(template.type, template.write(value).message)

    def check_course(self) -> None:
        for value, reach in self._reaches:
            self.watch.check_course(self._velocity(value), reach + self._steady_m)

    async def check(self) -> None:
        await super().check()
        self.intent = dataclasses.replace(
            self.intent, needs_token=token_for(_size(self.injection)), trace=self.injection.trace()
        )
        # Planners and joysticks stay registered while they are silent. The watch stops for one that is not.
        self._others = await other_publishers(self.robot, self.injection.template.topic)

    async def drive(self, handle: Handle) -> None:
        injection, template = self.injection, self.injection.template
        farthest = sum(reach for _, reach in self._reaches) + self._steady_m
        began = self.watch.clock.now()
        async for now, value in injection.samples(self.watch.clock, handle):
            wanted = self._velocity(value)
            left_m = max(self.cruise.linear * (began + injection.wave.duration_sec - now), 0)
            await self.send(handle, wanted, min(farthest, left_m) + 0.3 * self.cruise.linear)
            self._slewed |= self.sent != wanted
            injection.note(now, get_path(self.sent.to_message(template.type, {}), template.path))
        injection.note(self.watch.clock.now(), 0.0)
        await self.robot.gate.send_stop(self.stop)

    def report(self) -> dict[str, Any]:
        report, drive = self.injection.report(), super().report()
        warnings = [*report["warnings"], *drive.get("warnings", ())]
        if self._slewed:
            warnings.append("The acceleration limit rounded the signal's edges.")
        return report | drive | {"warnings": warnings, "other_publishers": self._others}
