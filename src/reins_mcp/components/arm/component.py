"""The kind `arm`: finding arms, and the jobs for what is written to them."""

from collections.abc import Sequence
from typing import Any

from reins_mcp.components.arm import health, jog, raw
from reins_mcp.components.arm.actuator import ArmActuator
from reins_mcp.components.arm.manipulator import joint_states_of, require_permitted
from reins_mcp.components.arm.wiring import JOG_TYPES, TRAJECTORY, ArmOptions, find_arm, read_arms
from reins_mcp.links.writes import Goal, Publish, Write
from reins_mcp.robot.component import Check, Component
from reins_mcp.robot.discovery.capability import Finding
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.injection import DrivenField, Span, Template, velocity_unit
from reins_mcp.robot.joint_states import JOINT_STATE
from reins_mcp.robot.raw.goals import ActionGoal
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC, MAX_HOLD_SEC, quote
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.step import Step


class Arm(ArmActuator):
    """A manipulator with trajectory controllers, MoveIt or jog topics."""

    kind = "arm"
    precedence = 20
    options_type = ArmOptions
    topic_types = (JOINT_STATE, TRAJECTORY, *JOG_TYPES)

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """One component for each arm that has an action, a jog topic or MoveIt."""
        arms = (cls(robot, wiring) for wiring in await read_arms(survey))
        return [arm for arm in arms if arm.commands or arm.wiring.move_groups]

    @classmethod
    async def capabilities(cls, survey: Survey) -> Sequence[Finding]:
        """The `arm` capability."""
        return [await find_arm(survey)]

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The check that each arm can be planned for and is measured."""
        return [health.arm]

    @classmethod
    async def check_query(cls, robot: Robot, request: Write) -> None:
        """Refuse a MoveIt request that names an unknown joint, which would crash move_group."""
        await raw.require_known_joints(robot, request)

    @classmethod
    async def prepare_unclaimed(cls, robot: Robot, write: Write, duration_sec: float | None) -> Job | None:
        """Apply the arm's rules to an unowned write that would move an arm or change its scene."""
        return await raw.raw_job(robot, write)

    def check(self, write: Write) -> None:
        """Refuse a Twist over the tool's speed limits. Trajectories are checked by their job."""
        jog.check_tool_speed(self.robot, write)

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job for a raw jog message, trajectory or goal, or for a MoveGroup goal that only plans."""
        if isinstance(write, Publish) and write.type == self.wiring.jog_topics.get(write.name):
            require_permitted(self.robot)
            return jog.Jog(self, write, duration_sec or DEFAULT_HOLD_SEC)
        if job := await raw.raw_job(self.robot, write, self.wiring):
            return job
        if isinstance(write, Goal) and raw.only_plans(write):
            summary = f"Have {write.name} plan, and not execute, {quote(write.message)}."
            step = Step(
                summary=summary,
                components=(self,),
                category=f"goals for {write.name}",
                names=(write.name,),
                writes=(write,),
                moves=False,
                limited=False,
            )
            return ActionGoal(step, write)
        return await super().prepare(write, duration_sec)

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """The limits for a waveform on a jog topic. The arm's other topics refuse waveforms."""
        if template.topic not in self.wiring.jog_topics:
            return await super().drive_field(template, rest)
        jogged = await jog.JoggedArm.open(self.robot, self.wiring, template.topic)

        def check(span: Span) -> None:
            require_at_most("A duration", span.seconds, MAX_HOLD_SEC, "s", "a jog is a short command")
            for value in span.extremes:
                jogged.check(template.write(value))

        ending = (
            f"That jogs the {self.name}. Then Reins sends zero velocity. "
            f"{jog.WATCHED if jogged.arm else jog.UNWATCHED}"
        )
        unit = velocity_unit(template.path) if "Twist" in template.type else ""
        return DrivenField(jogged, template, ending, jogged.arm is not None, check, unit=unit, before=0)

    async def state(self, frame: str | None) -> dict[str, Any]:
        """The position of every joint in the arm's joint states, and whether the arm is moving."""
        with (await joint_states_of(self.robot, self.wiring)).following() as states:
            moving = await super().state(frame)
            return {
                "positions": {name: round(value, 5) + 0.0 for name, value in states.positions.items()},
                **moving,
            }
