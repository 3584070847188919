"""Raw goals, requests and messages that would move an arm or change its scene, under the arm's rules."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from reins_mcp.components.arm import preconditions
from reins_mcp.components.arm.controllers import joints_of
from reins_mcp.components.arm.execution import Execution, execution_of
from reins_mcp.components.arm.manipulator import (
    Manipulator,
    arm_resources,
    manipulator_of,
    open_manipulator,
    require_permitted,
)
from reins_mcp.components.arm.moveit import MoveIt
from reins_mcp.components.arm.moveit_messages import robot_state
from reins_mcp.components.arm.planning import Options, build_problem, keep
from reins_mcp.components.arm.raw_scene import is_set, scene_job
from reins_mcp.components.arm.wiring import (
    EXECUTE,
    FOLLOW,
    GRIP,
    MOVE_GROUP,
    PARALLEL_GRIP,
    TRAJECTORY,
    ArmWiring,
    read_arms,
)
from reins_mcp.errors import InvalidArgumentError, SafetyRejectedError, not_found
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.problem import Motion
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal, Publish, Request, Write
from reins_mcp.messages.names import namespace
from reins_mcp.messages.paths import leaves
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most

# Reading more would keep the event loop from a stop.
_MOST_POINTS = 1000
_MOST_TRAVEL_RAD = 50
_USE_PLANS = "Plan with the arm's tools and call execute_motion_plan."
# Kinova's own commands for the tool and the joints.
_KORTEX = re.compile(r"(kortex_driver|kinova_msgs)/msg/.*(Twist|Speeds|Velocity|Wrench|Torque)")
_UNCHECKABLE = {
    *(
        f"moveit_msgs/action/{name}"
        for name in ("Pickup", "Place", "MoveGroupSequence", "HybridPlanner", "LocalPlanner")
    ),
    *(
        f"control_msgs/action/{name}"
        for name in ("JointTrajectory", "SingleJointPosition", "ExecuteMotionPrimitiveSequence")
    ),
    "moveit_msgs/srv/ExecuteKnownTrajectory",
    "moveit_msgs/srv/LoadGeometryFromFile",
    TRAJECTORY,
    "control_msgs/msg/JointJog",
}
_CHECKED = {FOLLOW, GRIP, PARALLEL_GRIP, EXECUTE, MOVE_GROUP}


def _refusal(why: str, remediation: str = _USE_PLANS) -> SafetyRejectedError:
    return SafetyRejectedError(why, remediation, rule="arm")


def _refuse_unchecked(write: Write) -> None:
    action = write.type.replace("/msg/", "/action/").removesuffix("ActionGoal")
    if (
        write.type in _UNCHECKABLE
        or _KORTEX.match(write.type)
        or (
            isinstance(write, Publish)
            and write.type.endswith("ActionGoal")
            and action in _CHECKED | _UNCHECKABLE
        )
    ):
        raise _refusal(
            f"Reins cannot check, monitor and cancel a {write.type} on {write.name}.",
            f"{_USE_PLANS} send_action_goal also takes a FollowJointTrajectory goal.",
        )


async def require_known_joints(robot: Robot, write: Write) -> None:
    """Raise NotFoundError if a MoveIt message names a joint that is not in the URDF.

    An unknown joint crashes move_group, even in a read-only request.
    """
    if write.type.startswith("moveit_msgs/") and write.type != EXECUTE:
        names = [
            value
            for path, value in leaves(write.message)
            if "joint_state.name[" in path and "multi_dof" not in path
        ]
        known = (await _arm_near(robot, write.name)).model.urdf.joints if names else {}
        if unknown := [name for name in names if name not in known]:
            raise not_found("joint", unknown[0], known, "describe_manipulator lists the joints.")


async def _arm_near(robot: Robot, name: str) -> Manipulator:
    """The arm in whose namespace a name lies, or the only one."""
    arms = await read_arms((await robot.discovery.current()).survey)
    inside = (arm.name for arm in arms if arm.space is not None and name.startswith(f"{arm.space}/"))
    return await open_manipulator(robot, next(inside, None))


def only_plans(goal: Goal) -> bool:
    """Whether it is a MoveGroup goal with `plan_only` set, which moves nothing."""
    return goal.type == MOVE_GROUP and bool(goal.message.get("planning_options", {}).get("plan_only"))


async def raw_job(robot: Robot, write: Write, wiring: ArmWiring | None = None) -> Job | None:
    """The job for a raw write that moves an arm or changes its scene, or None for any other write.

    `wiring` is the arm's, if known. Raises SafetyRejectedError for an arm command that Reins cannot check.
    """
    if write.type == TRAJECTORY and wiring:
        # Sent as a goal to the same controller, it can be followed and cancelled.
        goal = Goal(f"{namespace(write.name)}/follow_joint_trajectory", FOLLOW, {"trajectory": write.message})
        return await _goal_job(await _permitted(robot, goal, wiring), goal, [write.name])
    _refuse_unchecked(write)
    await require_known_joints(robot, write)
    if isinstance(write, Publish | Request):
        return await scene_job(robot, write)
    if isinstance(write, Goal) and write.type in _CHECKED and not only_plans(write):
        return await _goal_job(await _permitted(robot, write, wiring), write)
    return None


async def _permitted(robot: Robot, goal: Goal, wiring: ArmWiring | None) -> Manipulator:
    require_permitted(robot)
    arm = await (manipulator_of(robot, wiring) if wiring else _arm_near(robot, goal.name))
    robot.gate.commands.check_free(arm_resources(arm.wiring))
    return arm


async def _goal_job(arm: Manipulator, goal: Goal, also: Sequence[str] = ()) -> Job:
    robot = arm.robot
    if goal.type == MOVE_GROUP:
        return await _planned_first(arm, goal)
    trajectory = await _grip(arm, goal) if goal.type in (GRIP, PARALLEL_GRIP) else _trajectory(goal)
    named = [group for group in arm.model.groups.values() if set(group.joints) == set(trajectory.joints)]
    group = replace(named[0], joints=trajectory.joints) if named else Group("", trajectory.joints, None)
    for name in group.joints:
        arm.model.limits_of(name)
    limits = robot.settings.arm
    problem, scene = await build_problem(
        arm, group, Options(None, limits.max_velocity_scaling, limits.max_acceleration_scaling)
    )
    trajectory = trajectory.starting_from(problem.start)
    require_at_most("A trajectory", trajectory.travel_bound, _MOST_TRAVEL_RAD, "rad", "what Reins can check")
    plan = keep(arm, "raw", group, None, problem, Motion(trajectory), scene)
    return Execution(arm, plan, goal, also)


def _trajectory(goal: Goal) -> Trajectory:
    outer = goal.message.get("trajectory", {})
    message = outer.get("joint_trajectory", {}) if goal.type == EXECUTE else outer
    if is_set(goal.message.get("multi_dof_trajectory")) or is_set(outer.get("multi_dof_joint_trajectory")):
        raise _refusal("Reins cannot check a multi-DOF trajectory.")
    if stamp_of(message):
        raise _refusal("A trajectory with a stamp does not start when it is checked.", "Leave the stamp out.")
    points = message.get("points", ())
    require_at_most("A trajectory", len(points), _MOST_POINTS, "points", "what Reins can check")
    trajectory = Trajectory.from_message(message)
    if any(any(point.get("effort", ())) for point in points):
        raise _refusal("Reins cannot check a trajectory's efforts.", "Leave them out.")
    if trajectory.velocities and max(map(abs, trajectory.velocities[-1])) > 1e-6:
        raise _refusal("The trajectory does not end at rest.", "Give its last point zero velocities.")
    return trajectory


async def _grip(arm: Manipulator, goal: Goal) -> Trajectory:
    """A gripper's goal as a slow straight move, for checking. The gripper chooses its real speed."""
    joints, command = (await joints_of(arm.robot, goal.name))[:1], goal.message.get("command", {})
    position = command.get("position", 0.0 if goal.type == GRIP else [])
    ends = (position,) if goal.type == GRIP else tuple(position)
    if len(joints) != 1 or len(ends) != 1:
        raise _refusal(
            f"Reins does not know which single joint {goal.name} would move.", "Name it in arm.controllers."
        )
    efforts = [command.get("max_effort", 0)] if goal.type == GRIP else command.get("effort") or [0]
    if most := arm.robot.settings.arm.gripper_max_effort:
        # To some controllers, no effort means no limit.
        require_at_most(
            "An effort", efforts[0] if efforts[0] > 0 else math.inf, most, "N", "arm.gripper_max_effort"
        )
    limits, start = arm.model.limits_of(joints[0]), (await arm.state(joints))[joints[0]]
    seconds = abs(ends[0] - start) / (0.5 * limits.velocity * arm.robot.settings.arm.max_velocity_scaling)
    return Trajectory(joints, (max(seconds, 0.1),), (ends,))


async def _planned_first(arm: Manipulator, goal: Goal) -> Job:
    """Split a MoveGroup goal into planning and execution, so that the path can be seen before it runs."""
    request, backend = goal.message.get("request", {}), arm.backend
    if not isinstance(backend, MoveIt) or namespace(goal.name) != arm.wiring.move_group:
        raise _refusal(f"{goal.name} does not belong to the MoveIt instance that Reins plans with.")
    if is_set(goal.message.get("planning_options", {}).get("planning_scene_diff")):
        raise _refusal(
            "A goal may not include its own planning scene.", "Change the scene with apply_collision_object."
        )
    memory, key = arm.memory, repr(goal)
    memory.raw_plans = {k: plan_id for k, plan_id in memory.raw_plans.items() if plan_id in memory.plans}
    if key in memory.raw_plans and memory.plans.status(memory.raw_plans[key]) == "ready":
        plan = memory.plans.get(memory.raw_plans[key])
        if not preconditions.changes(arm, plan, *await preconditions.current_problem(arm, plan)):
            return await execution_of(arm, plan, [goal.name])
    group = arm.model.group(request.get("group_name", ""))
    # To MoveIt a factor that is left out, or not between 0 and 1, means full speed.
    factors = [request.get(f"max_{kind}_scaling_factor", 0) for kind in ("velocity", "acceleration")]
    velocity, acceleration = (factor if 0 < factor <= 1 else 1.0 for factor in factors)
    seconds = max(request.get("allowed_planning_time", 0), 0) or None
    problem, scene = await build_problem(arm, group, Options(None, velocity, acceleration, seconds))
    for constraints in (*request.get("goal_constraints", ()), request.get("path_constraints", {})):
        for each in constraints.get("joint_constraints", ()):
            if findings := arm.model.beyond_limits({each.get("joint_name", ""): each.get("position", 0.0)}):
                raise InvalidArgumentError(f"The goal is outside the joint limits: {findings[0]}.")
    asked = {**request, "start_state": robot_state(problem), "allowed_planning_time": problem.time_sec}
    plan = keep(arm, "raw", group, None, problem, await backend.plan(problem, asked), scene)
    memory.raw_plans[key] = plan.id
    return await execution_of(arm, plan, [goal.name])
