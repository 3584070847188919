"""An arm as the gate sees it: its stop, and whether it is at rest."""

import time
from collections.abc import Sequence
from contextlib import suppress

from reins_mcp.components.arm.controllers import own_joints
from reins_mcp.components.arm.manipulator import ArmMemory, arm_resources, joint_states_of, manipulator_of
from reins_mcp.components.arm.wiring import EXECUTE, FOLLOW, JOINT_JOG, STOP_EVENT, ArmWiring
from reins_mcp.errors import ReinsError
from reins_mcp.kinematics.model import Model
from reins_mcp.links.goal_state import cancel_step
from reins_mcp.links.writes import Publish, RepeatedStop, StopStep, Write
from reins_mcp.messages.names import namespace
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.component import Component
from reins_mcp.robot.goal_status import lists_a_goal, open_status
from reins_mcp.robot.robot import Robot

_TIMEOUT_SEC = 5
_LOOK_SEC = 0.5


def stop_event(space: str) -> RepeatedStop:
    """The `stop` event for the MoveIt in a namespace.

    It is sent repeatedly, because MoveIt loses one that comes before its motion begins.
    """
    return RepeatedStop(f"{space}/{STOP_EVENT}", "std_msgs/msg/String", {"data": "stop"})


class ArmActuator(Component):
    """An arm with its trajectory actions and jog topics. Its grippers are separate components."""

    rest_groups = ("arm",)
    grant_class = "arm moves"

    def __init__(self, robot: Robot, wiring: ArmWiring) -> None:
        self.actions = {name: kind for name, kind in wiring.actions.items() if name not in wiring.grippers}
        super().__init__(robot, wiring.name, [*self.actions, *wiring.jog_topics])
        self.wiring = wiring
        self.measured_by = wiring.joint_topics.measuring if wiring.joint_topics else ()

    @property
    def resources(self) -> frozenset[str]:
        """The arm, its planning scene, and all its actions and jog topics."""
        return arm_resources(self.wiring) | set(self.commands)

    def claims(self, write: Write) -> bool:
        """Whether the write goes to one of its commands, or to a trajectory controller's command topic."""
        space, _, leaf = write.name.rpartition("/")
        by_topic = (
            leaf in ("command", "joint_trajectory")
            and self.actions.get(f"{space}/follow_joint_trajectory") == FOLLOW
        )
        return write.name in self.commands or by_topic

    def stop_writes(self) -> Sequence[StopStep]:
        """Stop MoveIt, zero the jog topics and cancel every goal, whoever sent it.

        The controllers' goals are cancelled too, because MoveIt may have died. On ROS 2, `execute_trajectory`
        is not cancelled: MoveIt 2 handles that cancel only after the motion has ended, and waiting for its
        answer would delay the repeats of the stop event.
        """
        wiring = self.wiring
        spaces = {
            *wiring.move_groups,
            *(namespace(name) for name, kind in self.actions.items() if kind == EXECUTE),
        }
        actions = [name for name, kind in self.actions.items() if wiring.ros_version == 1 or kind != EXECUTE]
        # MoveIt's own actions may answer late.
        actions.sort(key=lambda name: name not in wiring.controllers)
        return [
            *map(stop_event, sorted(spaces)),
            *map(self.zero_jog, wiring.jog_topics),
            *(cancel_step(action, wiring.ros_version) for action in actions),
        ]

    def zero_jog(self, topic: str) -> Publish:
        """The zero velocity for a jog topic. Servo reads a JointJog with no joints as zero for all."""
        kind = self.wiring.jog_topics[topic]
        return Publish(topic, kind, {"header": {}} if kind == JOINT_JOG else Velocity().to_message(kind, {}))

    def finish_writes(self) -> Sequence[StopStep]:
        """Nothing: a trajectory that has ended leaves the arm at rest."""
        return ()

    async def measure_rest(self) -> bool | None:
        """Whether the joints come to rest and MoveIt has no active goal. None if that is not known.

        Without a robot description every published joint is watched. One that moves may not be the arm's, so
        the result is then None instead of False.
        """
        robot, model = self.robot, await self.model()
        planners = [
            await open_status(robot, name) for name in self.actions if name not in self.wiring.controllers
        ]

        def is_planner_idle() -> bool:
            statuses = (feed.latest.message for feed in planners if feed.latest)
            return not any(lists_a_goal(status, self.wiring.ros_version) for status in statuses)

        deadline = time.monotonic() + _TIMEOUT_SEC
        with (await joint_states_of(robot, self.wiring)).following() as states:
            joints = {name for group in model.groups.values() for name in group.joints} if model else set()
            # A joint that is never published must not leave every stop unmeasured, but a silent arm must.
            arms = {name for group in model.longest_chains() for name in group.joints} if model else set()
            if own := await own_joints(robot, self.wiring):
                arms = joints = own
            arms -= set(robot.settings.arm.assumed_positions)
            while True:
                was_idle, published = is_planner_idle(), set(states.positions)
                rest = await states.comes_to_rest(
                    model, arms | (joints & published) if model else published, _LOOK_SEC
                )
                if rest is not False and was_idle and is_planner_idle():
                    return rest
                if time.monotonic() > deadline:
                    return False if rest is False and model else None

    async def model(self) -> Model | None:
        """The arm's kinematic model, cached if it was read before. None if it cannot be read."""
        if (loaded := self.robot.part(ArmMemory).models.get(self.wiring.space)) and loaded.model:
            return loaded.model
        with suppress(ReinsError):
            return (await manipulator_of(self.robot, self.wiring)).model
        return None
