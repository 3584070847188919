"""The kind `joint_controller`: finding the controllers, and what commands and signals may do with one."""

import asyncio
from collections.abc import Sequence
from typing import Any

from reins_mcp.components.joint_controller.actuator import JointActuator
from reins_mcp.components.joint_controller.command import JointCommand, caveat, ending
from reins_mcp.components.joint_controller.identity import (
    COMMAND_TYPES,
    SCALAR,
    Identities,
    JointControllerOptions,
    is_candidate,
)
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.writes import Publish, Write
from reins_mcp.messages.names import namespace
from reins_mcp.messages.paths import leaves
from reins_mcp.robot.component import Component
from reins_mcp.robot.discovery.survey import Survey, acting_nodes
from reins_mcp.robot.injection import DrivenField, Span, Template
from reins_mcp.robot.joint_states import JOINT_STATE, JointTopics, find_joint_topics, open_joint_states
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC, quote
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job


class JointController(JointActuator):
    """A forward or PID joint controller, with support for raw commands and test signals."""

    kind = "joint_controller"
    precedence = 30
    options_type = JointControllerOptions

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """Find the configured controllers, and subscribed command topics that prove to be a controller's."""
        configured = survey.configured(cls.kind, JointControllerOptions)
        given = {options.topic: (name, options) for name, options in configured.items()}
        topics = [
            t for t in survey.of_type(COMMAND_TYPES) if t in given or (is_candidate(t) and survey.is_free(t))
        ]
        sides = await survey.endpoints_of(topics)

        async def find(topic: str) -> Component | None:
            name, options = given.get(topic, (namespace(topic).strip("/").replace("/", "_"), None))
            if (identity := await robot.part(Identities).read(survey, topic, options)) is None:
                return None
            blank = Publish(topic, await survey.wanted_type(topic), {})
            return cls(robot, name, blank, identity, await _joint_topics(survey, topic))

        return list(filter(None, await asyncio.gather(*(find(t) for t in topics if acting_nodes(sides[t])))))

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job that holds a raw message for `duration_sec`. Any other write is refused."""
        if not isinstance(write, Publish):
            return await super().prepare(write, duration_sec)
        return JointCommand(self, write, duration_sec or DEFAULT_HOLD_SEC)

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """The limits for a waveform on one joint's value. Every other joint's value must be given too."""
        if self.type != SCALAR and self.joints:
            self._require_whole(template)
        controller = await self.sensed(template.write(rest))
        others = {path: value for path, value in leaves(template.fields) if path != template.path and value}

        def check(span: Span) -> None:
            for value in span.extremes:
                controller.check(template.write(value))
            # The varied joint goes as far as the signal's integral, and the others at their steady rates.
            steady, unit = (controller.values(template.write(value).message) for value in (0, 1))
            for travel in span.integrals:
                controller.check_travel(
                    [a * span.seconds + (b - a) * travel for a, b in zip(steady, unit, strict=True)]
                )

        unlimited = caveat(controller, template.write(rest))
        sentences = (others and f"The other fields are {quote(others)}.", ending(controller), unlimited)
        text = " ".join(str(s) for s in sentences if s)
        unit, before = controller.unit_and_value(template)
        return DrivenField(controller, template, text, not unlimited, check, unit=unit, before=before)

    def _require_whole(self, template: Template) -> None:
        """Raise unless every joint has a value, since one that is left out would be sent a zero."""
        key = "values" if "values" in self.message([0.0]) else "data"
        given = (template.path, *template.given)
        if missing := [name for index, name in enumerate(self.joints) if f"{key}[{index}]" not in given]:
            raise InvalidArgumentError(
                f"{template.topic} also commands {', '.join(missing)}.",
                f"Give all {len(self.joints)} values as extra_fields.{key}.",
            )

    async def state(self, frame: str | None) -> dict[str, Any]:
        """Add the commanded quantity and the measured positions of its joints."""
        state: dict[str, Any] = await super().state(frame) | {"quantity": self.quantity, "positions": {}}
        if self._topics:
            with (await open_joint_states(self.robot, self._topics)).following() as states:
                state["positions"] = {
                    n: round(at, 5) + 0.0 for n, at in states.positions.items() if n in self.joints
                }
        return state


async def _joint_topics(survey: Survey, command: str) -> JointTopics | None:
    """The joint states in the innermost namespace that holds the controller, or the only ones."""
    published = [topic for topic in await survey.published([JOINT_STATE]) if topic.endswith("/joint_states")]
    above = [topic for topic in published if command.startswith(f"{namespace(topic)}/")]
    nearest = max(above, key=len, default=None) or survey.settings.arm.joint_states_topic
    topic = nearest or (published[0] if len(published) == 1 else None)
    return await find_joint_topics(survey, topic) if topic else None
