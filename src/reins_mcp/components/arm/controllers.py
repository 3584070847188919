"""Which controller moves which joints, and the goal that it takes."""

from collections.abc import Sequence
from dataclasses import replace

from reins_mcp.components.arm.wiring import FOLLOW, GRIP, PARALLEL_GRIP, ArmWiring, read_arms
from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.action_lookup import action_type
from reins_mcp.links.writes import Goal, Message
from reins_mcp.messages.names import namespace
from reins_mcp.robot.description import node_parameter
from reins_mcp.robot.robot import Robot

_CONFIGURE = "Start the controller, or name it: `arm: {controllers: {/ACTION: [JOINT, ...]}}`."


async def joints_of(robot: Robot, action: str) -> tuple[str, ...]:
    """A controller's joints, from the configuration or its own parameters. Empty if neither tells."""
    if configured := robot.settings.arm.controllers.get(action):
        return configured
    for name in ("joints", "joint"):
        if value := await node_parameter(robot, namespace(action), name):
            return tuple(map(str, value)) if isinstance(value, list) else (str(value),)
    return ()


async def own_joints(robot: Robot, wiring: ArmWiring) -> set[str]:
    """The joints of an arm that shares its robot description with another, as its controllers list them.

    Empty if the description is not shared, or if a controller does not list its joints.
    """
    follows = [
        action for action, kind in wiring.actions.items() if kind == FOLLOW and wiring.shares_description
    ]
    told = [await joints_of(robot, action) for action in follows]
    return set[str]().union(*told) if all(told) else set()


def absent_controllers(robot: Robot, arms: Sequence[ArmWiring]) -> dict[str, tuple[str, ...]]:
    """The entries of `arm.controllers` whose action no arm has."""
    present = {action for each in arms for action in each.controllers}
    return {a: joints for a, joints in robot.settings.arm.controllers.items() if a not in present}


async def controller_goal(
    robot: Robot, arm: str, state: Positions, trajectory: Trajectory, effort: float | None = None
) -> Goal:
    """The goal for the one controller that moves the trajectory's joints.

    The controller's other joints are held at `state`. A gripper gets only the last point, with `effort` as
    its maximum in N. Raises CapabilityUnavailableError unless exactly one controller fits.
    """
    arms = await read_arms((await robot.discovery.current()).survey)
    own = [each for each in arms if each.name == arm] or arms
    wanted, kinds = set(trajectory.joints), {a: kind for each in own for a, kind in each.controllers.items()}
    owned = {action: await joints_of(robot, action) for action in kinds}
    fitting = [action for action, joints in owned.items() if wanted <= set(joints)]
    chosen = [action for action in fitting if action in robot.settings.arm.controllers]
    for action, joints in absent_controllers(robot, arms).items():
        # Another controller of the same joints may lack what this one was chosen for, such as speed scaling.
        if wanted <= set(joints) and not chosen:
            raise CapabilityUnavailableError(
                f"arm.controllers names {action} for these joints, but the robot has no such action.",
                f"Start it, or correct the setting. The actions are: {', '.join(kinds) or 'none'}.",
            )
    fitting = chosen or fitting
    # A controller that does not say which joints it has will reject a trajectory of others. A gripper's
    # goal names no joint, so there is no such safety in guessing one.
    fitting = fitting or [
        action for action, joints in owned.items() if not joints and kinds[action] == FOLLOW
    ]
    if len(fitting) != 1:
        found = "Several controllers may move" if fitting else "No single controller is known to move"
        actions = ", ".join(fitting or kinds) or "none"
        raise CapabilityUnavailableError(
            f"{found} {', '.join(trajectory.joints)}. The actions are: {actions}.", _CONFIGURE
        )
    (action,) = fitting
    kind, end = await action_type(robot.link, action) or kinds[action], trajectory.positions[-1]
    effort = effort or robot.settings.arm.gripper_max_effort
    if kind == GRIP:
        return Goal(action, kind, {"command": {"position": end[0], "max_effort": effort}})
    if kind == PARALLEL_GRIP:
        command: Message = {"name": list(trajectory.joints), "position": list(end)}
        return Goal(action, kind, {"command": command | ({"effort": [effort]} if effort else {})})
    whole = _holding(trajectory, {name: state[name] for name in owned[action] if name not in wanted})
    return Goal(action, kind, {"trajectory": whole.message((await robot.link.reader()).ros_version)})


def _holding(trajectory: Trajectory, others: Positions) -> Trajectory:
    """Add `others` as joints that stand still. A controller rejects a goal that leaves out some joints."""
    still = (0.0,) * len(others)
    return replace(
        trajectory,
        joints=(*trajectory.joints, *others),
        positions=tuple((*row, *others.values()) for row in trajectory.positions),
        velocities=tuple(row + still for row in trajectory.velocities),
        accelerations=tuple(row + still for row in trajectory.accelerations),
    )
