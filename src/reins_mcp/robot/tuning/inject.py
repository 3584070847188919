"""The command that sends a waveform."""

import dataclasses
from typing import Any

from reins_mcp.messages.paths import leaves
from reins_mcp.robot.injection import Injection, SignalJob, Span
from reins_mcp.robot.raw.routing import owner_of
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.templates import driven_by, require_alone
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.step import Step
from reins_mcp.safety.stop import Stop


async def injection_job(robot: Robot, injection: Injection, *, force: bool) -> SignalJob:
    """The job that sends a waveform: the special one of the topic's component, or else an `Inject`."""
    owner = await owner_of(robot, injection.template.write(injection.wave.offset))
    if own := await owner.prepare_signal(injection):
        return own
    job = Inject(robot, injection, force=force)
    await job.plan()
    return job


class Inject(SignalJob):
    """Publishes a waveform on one field of a topic. With `force`, other publishers there are tolerated."""

    def __init__(self, robot: Robot, injection: Injection, *, force: bool) -> None:
        self.timeout_sec = 3 * injection.wave.duration_sec + 15
        self.injection = injection
        self._robot, self._asked, self._force = robot, injection.template, force

    async def plan(self) -> None:
        """Make the step from the robot as it is now, and raise if the signal breaks a known limit."""
        injection, wave = self.injection, self.injection.wave
        self._driven = driven = await driven_by(self._robot, self._asked, wave.offset)
        fields = self.plan_to_keep(driven.template.fields, driven.assumptions)
        template = injection.template = dataclasses.replace(driven.template, fields=fields)
        driven.check(Span(wave.extremes, injection.sweep()[:2], wave.duration_sec))
        ending = [driven.last] if driven.last else Stop(driven.component, occasion="finish").writes
        self.quiet_message = next(
            (write.message for write in ending if write.name == self._asked.topic), None
        )
        self.step = Step(
            summary=f"{injection.describe()}. {driven.ending}",
            components=(driven.component,),
            names=(self._asked.topic,),
            writes=(*map(template.write, wave.extremes), *filter(None, [driven.last])),
            plan=fields,
            limited=driven.is_limited,
            needs_token=injection.needs_token,
            assumptions=driven.assumptions,
            trace=injection.trace(driven.unit, driven.before),
        )

    async def check(self) -> None:
        """Refuse a topic that has another publisher unless forced, plan again, and get the robot's clock."""
        if not self._force:
            remediation = "Stop that node, or if it is known to be silent give force=true."
            await require_alone(self._robot, self._asked.topic, remediation)
        await self.plan()
        self._clock = await self._robot.clock()

    async def run(self, handle: Handle) -> None:
        """Publish each sample on the robot's clock, and then the closing message if there is one."""
        driven, template = self._driven, self.injection.template
        if driven.stops_first:
            await self._robot.gate.send_stop(Stop(driven.component, occasion="finish"))
        async for now, value in self.injection.samples(self._clock, handle):
            await handle.publish(template.write(value, now))
            self.injection.note(now, value)
        if driven.last:
            await handle.publish(template.stamped(driven.last, self._clock.now()))
        if (rest := dict(leaves(self.quiet_message or {})).get(template.path)) is not None:
            self.injection.note(self._clock.now(), rest)
        await handle.flush()

    def report(self) -> dict[str, Any]:
        """What was sent, the message that ends the signal, and whether rest was measured."""
        return self.injection.report() | {"quiet_message": self.quiet_message, "stopped": self.stopped}
