"""The kind `gripper`. Its goals are planned, checked and followed as its arm's are."""

from collections.abc import Sequence
from contextlib import suppress

from reins_mcp.components.arm.interface import (
    ArmActuator,
    ArmWiring,
    arm_resources,
    joint_states_of,
    joints_of,
    raw_job,
    read_arms,
)
from reins_mcp.errors import ReinsError
from reins_mcp.links.goal_state import cancel_step
from reins_mcp.links.writes import StopStep, Write
from reins_mcp.robot.component import Component, names_for
from reins_mcp.robot.discovery.options import ActionOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.goal_status import goals_end, status_topic
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job

_REST_SEC = 3


class Gripper(Component):
    """One gripper action server, and the arm that it belongs to."""

    kind = "gripper"
    precedence = 25
    options_type = ActionOptions
    rest_groups = ("arm",)
    grant_class = "arm moves"

    def __init__(self, robot: Robot, name: str, action: str, arm: ArmWiring) -> None:
        super().__init__(robot, name, [action])
        self._action, self._arm = action, arm
        self.measured_by = arm.joint_topics.measuring if arm.joint_topics else ()
        self.measured_by += (status_topic(action, arm.ros_version),)

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """One component for each gripper action of each arm."""
        given = {each.action: name for name, each in survey.configured(cls.kind, ActionOptions).items()}
        arms = {action: arm for arm in reversed(await read_arms(survey)) for action in arm.grippers}
        named = zip(sorted(arms), names_for(cls.kind, sorted(arms)), strict=True)
        return [cls(robot, given.get(action, name), action, arms[action]) for action, name in named]

    @property
    def resources(self) -> frozenset[str]:
        """Its action and its arm's resources, so that two commands never move both at once."""
        return arm_resources(self._arm) | {self._action}

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job for a raw gripper goal, which is checked and run like an arm's trajectory."""
        return await raw_job(self.robot, write, self._arm) or await super().prepare(write, duration_sec)

    def stop_writes(self) -> Sequence[StopStep]:
        """Cancel every goal of its action."""
        return (cancel_step(self._action, self._arm.ros_version),)

    def finish_writes(self) -> Sequence[StopStep]:
        """Nothing: a goal that has ended needs no cancel."""
        return ()

    async def measure_rest(self) -> bool | None:
        """Whether its joints come to rest.

        Many grippers never publish their joints. Then the action's status must show that its goals have
        ended.
        """
        with suppress(ReinsError):
            joints, model = (
                await joints_of(self.robot, self._action),
                await ArmActuator(self.robot, self._arm).model(),
            )
            with (await joint_states_of(self.robot, self._arm)).following() as states:
                if joints and all(map(states.sample, joints)):
                    known = model if model and set(joints) <= model.limits.keys() else None
                    return await states.comes_to_rest(known, joints, _REST_SEC)
        return await goals_end(self.robot, self.commands)

    async def is_reporting(self) -> bool:
        """Whether its action server is in the graph."""
        return self._action in await (await self.robot.link.reader()).actions()
