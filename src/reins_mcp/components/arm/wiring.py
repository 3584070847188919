"""Finding each arm's joint states, controllers, jog topics and MoveIt in the ROS graph."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from reins_mcp.messages.names import namespace
from reins_mcp.messages.velocity import TWIST, TWIST_STAMPED
from reins_mcp.robot.component import names_for
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.options import Options
from reins_mcp.robot.discovery.survey import Survey, acting_nodes
from reins_mcp.robot.joint_states import JOINT_STATE, JointTopics, find_joint_topics
from reins_mcp.robot.odometry import ODOMETRY_TYPES
from reins_mcp.settings.sections import GraphName

FOLLOW = "control_msgs/action/FollowJointTrajectory"
GRIP = "control_msgs/action/GripperCommand"
PARALLEL_GRIP = "control_msgs/action/ParallelGripperCommand"
EXECUTE = "moveit_msgs/action/ExecuteTrajectory"
MOVE_GROUP = "moveit_msgs/action/MoveGroup"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
JOINT_JOG = "control_msgs/msg/JointJog"
JOG_TYPES = (TWIST, TWIST_STAMPED, JOINT_JOG)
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
_JOG_TOPIC = re.compile(
    r"delta_(twist|joint|jog)|twist_controller|cartesian|(^|[/_])(servo|jog|tool|tcp|eef?|end_effector|arm)([/_]|$)"
)
_NO_ARM = re.compile("gripper|hand|finger|leg|wheel")
_JOG_NODE = re.compile(r"/(\w+_)?(servo_node|servo_server|servo_demo|moveit_servo|jog_server|jog_arm)[^/]*$")


class ArmOptions(Options):
    """The settings of an `arm` entry under `components:`."""

    action: GraphName | None = None
    """Its FollowJointTrajectory action."""
    jog_topics: tuple[GraphName, ...] = ()
    """The Twist, TwistStamped and JointJog topics that jog it."""

    @property
    def commands(self) -> tuple[str, ...]:
        """The configured action, if there is one, and the jog topics."""
        return (*filter(None, [self.action]), *self.jog_topics)


@dataclass(frozen=True)
class ArmWiring:
    """The topics, actions and MoveIt namespaces of one arm."""

    joint_states: tuple[str, ...]
    """The topics that may be the arm's; one, unless that is ambiguous."""
    actions: Mapping[str, str]
    """The type of every action that moves an arm."""
    move_groups: tuple[str, ...]
    """The namespaces in which MoveIt runs."""
    jog_topics: Mapping[str, str] = field(default_factory=dict)
    """The type of every topic that takes a velocity for the tool or the joints."""
    joint_topics: JointTopics | None = None
    """Where its joints are measured; None unless it has exactly one topic of joint states."""
    name: str = "arm"
    space: str | None = None
    """Its namespace, where the graph has several arms with descriptions of their own."""
    ros_version: int = 2
    shares_description: bool = False
    """Whether other arms have the same description, so that only its controllers tell its joints."""

    @property
    def grippers(self) -> dict[str, str]:
        """The type of each gripper action, by its name."""
        return {name: kind for name, kind in self.actions.items() if kind in (GRIP, PARALLEL_GRIP)}

    @property
    def controllers(self) -> dict[str, str]:
        """The type of each action that goes straight to a controller, grippers included, by its name."""
        return {name: kind for name, kind in self.actions.items() if kind.startswith("control_msgs/")}

    @property
    def move_group(self) -> str | None:
        """The namespace of this arm's MoveIt: the one beside its joint states, or the only one, or None."""
        own = [space for space in self.move_groups if self.joint_states == (f"{space}/joint_states",)]
        return next(iter(own or (self.move_groups if len(self.move_groups) == 1 else ())), None)


async def read_arm_wiring(survey: Survey) -> ArmWiring:
    """Every arm interface in the graph, gathered as if the robot had one arm."""

    async def read() -> ArmWiring:
        kinds = {name: _action_type(survey, name) for name in sorted(await survey.actions())}
        actions = {name: kind for name, kind in kinds.items() if kind in _TYPES}
        planners = [name for name in await survey.services() if name.endswith("/plan_kinematic_path")]
        whole = ArmWiring(
            await _joint_states(survey),
            actions,
            tuple(sorted(map(namespace, planners))),
            await _jog_topics(survey, has_arm=bool(actions)),
            ros_version=survey.reader.ros_version,
        )
        return await _with_joint_topics(survey, whole)

    return await survey.once("arm wiring", read)


async def read_arms(survey: Survey) -> list[ArmWiring]:
    """The wiring of each arm.

    Arms are told apart by namespaces with their own joint states, by entries of `components:`, and by `left`
    and `right` in their controllers' names.
    """

    async def read() -> list[ArmWiring]:
        arms = await _by_namespace(survey, await read_arm_wiring(survey))
        for name, given in survey.configured("arm", ArmOptions).items():
            arms = _with_configured(arms, name, given)
        for name, given in _sides(arms).items():
            arms = _with_configured(arms, name, given)
        return arms

    return await survey.once("arms", read)


async def _by_namespace(survey: Survey, whole: ArmWiring) -> list[ArmWiring]:
    if len(whole.joint_states) < 2:
        return [whole]
    arms, rest = [], whole
    for topic in whole.joint_states:
        space = namespace(topic)
        own, rest = _split(rest, space)
        if own.actions or own.move_groups or own.jog_topics:
            arms.append(await _with_joint_topics(survey, replace(own, joint_states=(topic,), space=space)))
    names = names_for("arm", [arm.joint_states[0] for arm in arms])
    arms = [replace(arm, name=name) for arm, name in zip(arms, names, strict=True)]
    return [*arms, rest] if rest.actions or rest.move_groups or rest.jog_topics or not arms else arms


def _sides(arms: list[ArmWiring]) -> dict[str, ArmOptions]:
    """The left and the right arm of a robot with one description, if its controllers' names tell them."""

    def named(side: str, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if side in re.split("[/_]", name) and not _NO_ARM.search(name))

    follows = [action for action, kind in arms[0].actions.items() if kind == FOLLOW]
    actions = {side: named(side, follows) for side in ("left", "right")}
    if len(arms) > 1 or any(len(each) != 1 for each in actions.values()):
        return {}
    return {
        f"{side}_arm": ArmOptions(action=action, jog_topics=named(side, arms[0].jog_topics))
        for side, (action,) in actions.items()
    }


def _with_configured(arms: list[ArmWiring], name: str, given: ArmOptions) -> list[ArmWiring]:
    """Apply one entry: split its action off as a new arm, or rename an arm that has no other."""
    index = next(
        (i for i, arm in enumerate(arms) if set(given.commands) & {*arm.actions, *arm.jog_topics}), None
    )
    if index is None:
        return arms
    arm = arms[index]
    others = {action for action, kind in arm.actions.items() if kind == FOLLOW} - {given.action}
    if not (given.action and others):
        return [*arms[:index], replace(arm, name=name), *arms[index + 1 :]]
    # MoveIt serves both.
    own = {action: kind for action, kind in arm.actions.items() if action not in others}
    jogs = {topic: kind for topic, kind in arm.jog_topics.items() if topic in given.jog_topics}
    rest = replace(
        arm,
        actions={action: kind for action, kind in arm.actions.items() if action != given.action},
        jog_topics={topic: kind for topic, kind in arm.jog_topics.items() if topic not in jogs},
        shares_description=True,
    )
    return [
        *arms[:index],
        replace(arm, name=name, actions=own, jog_topics=jogs, shares_description=True),
        rest,
        *arms[index + 1 :],
    ]


def _split(wiring: ArmWiring, space: str) -> tuple[ArmWiring, ArmWiring]:
    """What lies in a namespace, and the rest."""

    def part(inside: bool) -> ArmWiring:
        def keeps(name: str) -> bool:
            return f"{name}/".startswith(f"{space}/") == inside

        return replace(
            wiring,
            actions={name: kind for name, kind in wiring.actions.items() if keeps(name)},
            move_groups=tuple(filter(keeps, wiring.move_groups)),
            jog_topics={name: kind for name, kind in wiring.jog_topics.items() if keeps(name)},
        )

    return part(True), part(False)


async def _with_joint_topics(survey: Survey, wiring: ArmWiring) -> ArmWiring:
    if len(wiring.joint_states) != 1:
        return wiring
    return replace(wiring, joint_topics=await find_joint_topics(survey, wiring.joint_states[0]))


async def _jog_topics(survey: Survey, *, has_arm: bool) -> dict[str, str]:
    """The type of each jog topic. A Twist may also drive a base, so its name and subscriber decide."""
    sides = await survey.endpoints_of(survey.of_type(JOG_TYPES))

    async def publishers(types: Sequence[str]) -> set[str]:
        return set[str]().union(*(await survey.publishers_of(survey.of_type(types))).values())

    odometry_publishers, servos = await publishers(ODOMETRY_TYPES), await publishers([TRAJECTORY])
    servos.update(*(acting_nodes(sides[topic]) for topic in survey.of_type([JOINT_JOG])))

    def jogs(topic: str) -> bool:
        nodes = acting_nodes(sides[topic])
        if not nodes or not survey.is_free(topic):
            return survey.assigned_kind(topic) == "arm"
        if survey.topics[topic] == JOINT_JOG or any(map(_JOG_NODE.search, nodes)):
            return True
        if "cmd_vel" in topic.rpartition("/")[2] or topic == survey.settings.base.cmd_vel_topic:
            return "delta_" in topic or "twist_controller/command" in topic
        return bool(
            _JOG_TOPIC.search(topic)
            or nodes & (servos - odometry_publishers)
            or (has_arm and not odometry_publishers)
        )

    return {topic: await survey.wanted_type(topic) for topic in survey.of_type(JOG_TYPES) if jogs(topic)}


def _action_type(survey: Survey, action: str) -> str:
    if goal := survey.topics.get(f"{action}/goal"):
        return goal.replace("/msg/", "/action/").removesuffix("ActionGoal")
    if feedback := survey.topics.get(f"{action}/_action/feedback"):
        return feedback.removesuffix("_FeedbackMessage")
    configured = (
        FOLLOW if action in survey.settings.arm.controllers or survey.assigned_kind(action) == "arm" else ""
    )
    configured = GRIP if survey.assigned_kind(action) == "gripper" else configured
    return _TYPES_BY_NAME.get(action.rpartition("/")[2], configured)


async def _joint_states(survey: Survey) -> tuple[str, ...]:
    """The outermost joint state topics, since a driver's own is often merged into one further out."""
    if configured := survey.settings.arm.joint_states_topic:
        return (configured,)
    topics = await survey.published([JOINT_STATE])
    topics = [topic for topic in topics if topic.endswith("/joint_states")] or topics
    depth = min((topic.count("/") for topic in topics), default=0)
    return tuple(topic for topic in topics if topic.count("/") == depth)


async def find_arm(survey: Survey) -> Finding:
    """The `arm` capability, with the back end and the controllers in its details."""
    wiring, settings = await read_arm_wiring(survey), survey.settings.arm
    if not wiring.actions and not wiring.move_groups and not wiring.jog_topics and not settings.urdf:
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
