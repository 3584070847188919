"""The kind `gimbal`: finding gimbals, and what commands, signals and tunings may do with one."""

import dataclasses
from collections.abc import Sequence

from reins_mcp.components.gimbal import health
from reins_mcp.components.gimbal.actuator import GimbalActuator
from reins_mcp.components.gimbal.axes import AXES, COMMAND_TYPE, RATE, TRAJ, axes_of, direction_of, joint_of
from reins_mcp.components.gimbal.command import GimbalCommand
from reins_mcp.components.gimbal.limits import check_turns
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.writes import Publish, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Check, Component, names_for
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.options import TopicOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.injection import DrivenField, Span, Template
from reins_mcp.robot.joint_limits import available_effort, known_joints, robot_namespace
from reins_mcp.robot.loop_wiring import LoopWiring
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.signals.gimbal_names import find_axis
from reins_mcp.signals.trial import Signals

_CYCLE_SEC = 0.001


class Gimbal(GimbalActuator):
    """A two-axis rm-controls gimbal, with support for raw commands, test signals and PID tuning."""

    kind = "gimbal"
    precedence = 40
    options_type = TopicOptions
    topic_types = (COMMAND_TYPE,)
    has_loops = True

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """One gimbal for each GimbalCmd topic that has a subscriber and no other owner."""
        given = {each.topic: name for name, each in survey.configured(cls.kind, TopicOptions).items()}
        topics = [
            topic
            for topic in await survey.subscribed([COMMAND_TYPE])
            if topic in given or survey.is_free(topic)
        ]
        names = names_for(cls.kind, topics)
        return [
            cls(robot, given.get(t, name), t, survey.topics) for t, name in zip(topics, names, strict=True)
        ]

    @classmethod
    async def capabilities(cls, survey: Survey) -> Sequence[Finding]:
        """The `gimbal` capability.

        In its details, `topics` has every gimbal's command topic, and `axes` the layout of each axis by its
        namespace.
        """
        if not (topics := [each.topic for each in survey.components if isinstance(each, cls)]):
            return [
                Absent("gimbal", "No node subscribes to rm_msgs/GimbalCmd.", "Load the gimbal's controller.")
            ]
        found = {axis.namespace: axis.layout for topic in topics for axis in axes_of(survey.topics, topic)}
        details = {"topic": topics[0], "type": COMMAND_TYPE, "topics": topics, "axes": found}
        if found:
            return [Capability("gimbal", "CONFIRMED", "It takes commands and reports its axes.", details)]
        return [Capability("gimbal", "LIKELY", "It takes commands, but has no state topics.", details)]

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The checks of the gimbal's transforms, effort limits and soft limits."""
        return health.gimbal_tf_chain, health.gimbal_effort, health.gimbal_soft_limits

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job that holds a raw GimbalCmd for `duration_sec`."""
        self.check(write)
        return GimbalCommand(
            self, Publish(write.name, write.type, write.message), duration_sec or DEFAULT_HOLD_SEC
        )

    def is_angle(self, path: str) -> bool:
        """True for `traj_yaw` and `traj_pitch`."""
        return path.startswith("traj_")

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """The limits for a waveform on one axis's `rate_` or `traj_` field.

        It fills in the matching mode. For angles in `odom`, the other axis keeps its setpoint unless one is
        given.
        """
        kind, _, direction = template.path.partition("_")
        if kind not in ("rate", "traj") or direction not in AXES:
            raise InvalidArgumentError(
                f"A gimbal's signal goes to rate_ or traj_ yaw or pitch, not {template.path}."
            )
        mode = TRAJ if kind == "traj" else RATE
        fields = {"mode": mode, **template.fields}
        if fields["mode"] != mode:
            raise InvalidArgumentError(f"The gimbal ignores {template.path} unless mode is {mode}.")
        gimbal, clock, (other,) = await self.sensed(), await self.robot.clock(), set(AXES) - {direction}
        # TRAJ sets both axes, and would send one that is left out to zero.
        if kind == "traj" and not fields.get("traj_frame_id"):
            fields.setdefault(f"traj_{other}", gimbal.states[other].setpoint or 0.0)
        template = dataclasses.replace(template, fields=fields)
        gimbal.stamp = lambda write: template.stamped(write, clock.now())
        beside = fields.get(f"{kind}_{other}", 0.0)
        frame = f" Angles are relative to {fields['traj_frame_id']}." if fields.get("traj_frame_id") else ""

        def check(span: Span) -> None:
            for value in span.extremes:
                gimbal.check(template.write(value))
            if mode == RATE:
                check_turns({direction: span.integrals, other: [beside * span.seconds]}, gimbal.states)

        ending = f"{kind}_{other} is {beside:.3g}.{frame} Then hold the gimbal with zero rates."
        # The controller keeps the last rate as a feed-forward, whatever the mode.
        driven = DrivenField(
            gimbal, template, ending, True, check, {"beside": beside}, stops_first=mode == TRAJ
        )
        unit, before = ("rad", gimbal.states[direction].setpoint) if mode == TRAJ else ("rad/s", 0.0)
        return dataclasses.replace(driven, unit=unit, before=None if frame else before)

    async def loop(self, axis: str) -> LoopWiring:
        """The topics, the gains and the effort limit of the position loop of the yaw or the pitch axis."""
        topics = await self.robot.link.topics()
        found = find_axis([topic for topic in topics if topic.startswith(f"{namespace(self.topic)}/")], axis)
        if not (direction := direction_of(found)):
            raise InvalidArgumentError(
                f"{found.namespace} is named neither yaw nor pitch.", "Give it as `loop`."
            )
        space = await robot_namespace(self.robot, self.topic)
        joint = joint_of(await known_joints(self.robot, space), direction)
        signals = Signals(
            f"{found.position_topic}.set_point",
            f"{found.position_topic}.process_value",
            f"{found.effort_topic}.command",
            f"{found.effort_topic}.process_value" if found.cascade else None,
            angle=True,
        )
        gains = [(node, "") for node in dict.fromkeys((found.effort_gains, found.position_gains))]
        effort = available_effort(joint) if joint else None
        return LoopWiring(
            self.topic, f"traj_{direction}", None, signals, gains, effort, _CYCLE_SEC, is_motor=True
        )
