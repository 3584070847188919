"""An arm's joint states, its controllers, and MoveIt."""

from collections.abc import Mapping
from dataclasses import dataclass

from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey

JOINT_STATE = "sensor_msgs/msg/JointState"
FOLLOW = "control_msgs/action/FollowJointTrajectory"
GRIP = "control_msgs/action/GripperCommand"
PARALLEL_GRIP = "control_msgs/action/ParallelGripperCommand"
EXECUTE = "moveit_msgs/action/ExecuteTrajectory"
MOVE_GROUP = "moveit_msgs/action/MoveGroup"
STOP_EVENT = "trajectory_execution_event"

# rosbridge lists ROS 2's actions without their types, and these names are fixed in their servers' code.
_TYPES_BY_NAME = {
    "follow_joint_trajectory": FOLLOW,
    "gripper_cmd": GRIP,
    "gripper_action": GRIP,
    "gripper_command": GRIP,
    "execute_trajectory": EXECUTE,
    "move_action": MOVE_GROUP,
    "sequence_move_group": "moveit_msgs/action/MoveGroupSequence",
}
_TYPES = {PARALLEL_GRIP, *_TYPES_BY_NAME.values()}


@dataclass(frozen=True)
class ArmWiring:
    joint_states: tuple[str, ...]
    """The topics that may be the arm's; one, unless that is ambiguous."""
    actions: Mapping[str, str]
    """The type of every action that moves an arm."""
    move_groups: tuple[str, ...]
    """The namespaces in which MoveIt runs."""

    @property
    def controllers(self) -> dict[str, str]:
        return {name: kind for name, kind in self.actions.items() if kind.startswith("control_msgs/")}

    @property
    def move_group(self) -> str | None:
        """The namespace of the MoveIt that belongs to the joint states."""
        own = [space for space in self.move_groups if self.joint_states == (f"{space}/joint_states",)]
        return next(iter(own or (self.move_groups if len(self.move_groups) == 1 else ())), None)


async def read_arm_wiring(survey: Survey) -> ArmWiring:
    async def read() -> ArmWiring:
        kinds = {name: _action_type(survey, name) for name in sorted(await survey.actions())}
        planners = [name for name in await survey.services() if name.endswith("/plan_kinematic_path")]
        return ArmWiring(
            await _joint_states(survey),
            {name: kind for name, kind in kinds.items() if kind in _TYPES},
            tuple(sorted(map(namespace, planners))),
        )

    return await survey.once("arm wiring", read)


def _action_type(survey: Survey, action: str) -> str:
    if goal := survey.topics.get(f"{action}/goal"):
        return goal.replace("/msg/", "/action/").removesuffix("ActionGoal")
    if feedback := survey.topics.get(f"{action}/_action/feedback"):
        return feedback.removesuffix("_FeedbackMessage")
    configured = FOLLOW if action in survey.settings.arm.controllers else ""
    return _TYPES_BY_NAME.get(action.rpartition("/")[2], configured)


async def _joint_states(survey: Survey) -> tuple[str, ...]:
    """The outermost: a driver's own topic is often merged into one further out."""
    if configured := survey.settings.arm.joint_states_topic:
        return (configured,)
    topics = await survey.published([JOINT_STATE])
    topics = [topic for topic in topics if topic.endswith("/joint_states")] or topics
    return tuple(topic for topic in topics if topic.count("/") == min(t.count("/") for t in topics))


async def find_arm(survey: Survey) -> Finding:
    wiring, settings = await read_arm_wiring(survey), survey.settings.arm
    if not wiring.actions and not wiring.move_groups and not settings.urdf:
        return Absent(
            "arm",
            "The robot has no MoveIt and no FollowJointTrajectory or GripperCommand action.",
            "Start the arm's controllers, or set arm.urdf to plan without them.",
        )
    if len(wiring.joint_states) > 1:
        return Capability.ambiguous("arm", "arm.joint_states_topic", wiring.joint_states)
    moveit = settings.backend == "moveit" or (settings.backend == "auto" and wiring.move_group is not None)
    details = {"backend": "moveit" if moveit else "builtin", "controllers": list(wiring.controllers)}
    if wiring.joint_states and wiring.actions:
        evidence = "Joint states are published, and an action moves them."
        return Capability("arm", "CONFIRMED", evidence, {"topic": wiring.joint_states[0], **details})
    return Capability("arm", "LIKELY", "It can plan, but lacks joint states or a controller.", details)
