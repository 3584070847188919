"""The kind `bounded`. Its limits and its stop come from the settings, and nothing measures it."""

from collections.abc import Sequence

from reins_mcp.errors import ReinsError, SafetyRejectedError
from reins_mcp.links.parameters import assignments
from reins_mcp.links.writes import Goal, Publish, Request, StopStep, Write
from reins_mcp.messages.paths import leaves
from reins_mcp.robot.component import Component
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.injection import DrivenField, Template
from reins_mcp.robot.raw.unknown import UnknownTarget
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import check_bounds


class Bounded(UnknownTarget):
    """A topic, service or action whose allowed values and stop message are given in `safety.bounds`."""

    kind = "bounded"
    precedence = 90
    why_no_stop = "it has no stop in safety.bounds"
    _fault: ReinsError | None = None
    """Why its configured stop cannot be sent."""

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """One component for each name in `safety.bounds` that is in the graph and that no other kind owns."""
        found = []
        for name, bound in survey.settings.safety.bounds.items():
            if (blank := await _blank(survey, name)) is None or survey.claimant(name):
                continue
            stop, fault = None, None
            if bound.stop is not None and isinstance(blank, Publish | Request):
                try:
                    stop = await _conformed(robot, type(blank)(name, blank.type, bound.stop))
                except ReinsError as error:
                    fault = error
            found.append(component := cls(robot, blank, stop))
            component._fault, component.is_own = fault, component.can_move or stop is not None
        return found

    def claims(self, write: Write) -> bool:
        """Whether the write goes to this name and sets no parameter.

        A call of a parameter service is judged by the names of the parameters that it sets.
        """
        return write.name in self.commands and not assignments(write)

    def check(self, write: Write) -> None:
        """Also refuse values outside the configured bounds. A message of all zeros is exempt."""
        super().check(write)
        # A stop of all zeros may lie outside the range of the commands.
        if any(value for _, value in leaves(write.message)):
            check_bounds(write, self.robot.settings.safety)

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job for a raw write. It is refused if the configured stop message is not valid."""
        self._require_stop()
        return await super().prepare(write, duration_sec)

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """The limits for a waveform. It is refused if the configured stop message is not valid."""
        self._require_stop()
        return await super().drive_field(template, rest)

    def _require_stop(self) -> None:
        if self._fault:
            raise SafetyRejectedError(
                f"The stop of {self.name} in safety.bounds cannot be sent, so nothing is written there. "
                f"{self._fault}",
                "Ask the person to correct that stop.",
                rule="safety.bounds",
            )


async def _conformed(robot: Robot, stop: StopStep) -> StopStep:
    types = await robot.link.types()
    return await types.conform(stop) if isinstance(stop, Publish) else await types.conform_if_defined(stop)


async def _blank(survey: Survey, name: str) -> Write | None:
    """An empty write to a name. None if nothing in the graph takes one, as for a parameter."""
    if name in survey.topics:
        has_subscriber = (await survey.endpoints(name)).subscribers
        return Publish(name, await survey.wanted_type(name), {}) if has_subscriber else None
    if name in await survey.services():
        type_name = await survey.reader.service_type(name)
        return Request(name, type_name, {}) if type_name else None
    return Goal(name, "", {}) if name in await survey.actions() else None
