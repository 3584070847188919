"""From a goal to a stored plan, within the policy's bounds. Planning moves nothing and is never gated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.frames import Place, targets
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.plans import Plan
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.problem import Motion, Problem
from reins_mcp.safety.limits import require_at_most

_PLANNING_SEC = 5


@dataclass(frozen=True)
class Options:
    """A caller's choices for one plan. None means the default, and for `start` the measured state."""

    start: Positions | None = None
    velocity_scaling: float | None = None
    acceleration_scaling: float | None = None
    time_sec: float | None = None


async def build_problem(
    arm: Manipulator, group: Group, options: Options, *, planning: bool = True
) -> tuple[Problem, Scene]:
    """Build the planning problem for a group in the current scene, and return it with that scene.

    Raises if an option is over its configured limit. With `planning`, missing configured obstacles are put
    back.
    """
    settings = arm.robot.settings.arm
    velocity = options.velocity_scaling or min(settings.default_scaling, settings.max_velocity_scaling)
    acceleration = options.acceleration_scaling or min(
        settings.default_scaling, settings.max_acceleration_scaling
    )
    time_sec = options.time_sec or min(_PLANNING_SEC, settings.max_planning_time_sec)
    require_at_most("A speed", velocity, settings.max_velocity_scaling, "of full", "arm.max_velocity_scaling")
    require_at_most(
        "An acceleration",
        acceleration,
        settings.max_acceleration_scaling,
        "of full",
        "arm.max_acceleration_scaling",
    )
    require_at_most(
        "A planning time", time_sec, settings.max_planning_time_sec, "s", "arm.max_planning_time_sec"
    )
    scene = await (arm.backend.scene_for_planning() if planning else arm.backend.scene())
    start = await arm.state(arm.needed(group.joints), options.start)
    problem = Problem(
        arm.model,
        group.joints,
        start,
        scene.obstacles,
        velocity,
        acceleration,
        settings.clearance_m,
        time_sec,
        scene.held,
    )
    return problem, scene


async def plan_to_joints(arm: Manipulator, group: Group, goal: Positions, options: Options) -> Plan:
    """Plan to joint positions, and store the plan. Joints that `goal` leaves out stay where they start."""
    problem, scene = await build_problem(arm, group, options)
    whole = {name: _short_way(problem, name, goal.get(name, problem.start[name])) for name in group.joints}
    motion = await arm.backend.plan_to_joints(problem, group.name, whole)
    return keep(arm, "joint", group, None, problem, motion, scene)


def _short_way(problem: Problem, joint: str, goal: float) -> float:
    """For a joint that turns without end, the same angle within half a turn of where it starts."""
    limits, start = problem.model.limits[joint], problem.start[joint]
    is_endless = math.isinf(limits.lower) and math.isinf(limits.upper)
    return start + math.remainder(goal - start, math.tau) if is_endless else goal


async def plan_to_pose(
    arm: Manipulator, group: Group, link: str, place: Place, relative: bool, options: Options
) -> Plan:
    """Plan to a pose of `link`, and store the plan."""
    require_moves(arm, group, link)
    problem, scene = await build_problem(arm, group, options)
    (target,) = await targets(arm.robot, problem, link, [place], relative)
    motion = await arm.backend.plan_to_pose(problem, group.name, link, target)
    return keep(arm, "pose", group, link, problem, motion, scene)


async def plan_line(
    arm: Manipulator, group: Group, link: str, places: Sequence[Place], relative: bool, options: Options
) -> Plan:
    """Plan straight lines of `link` through `places`, and store the plan."""
    require_moves(arm, group, link)
    require_at_most(
        "A path", len(places), arm.robot.settings.arm.max_waypoints, "waypoints", "arm.max_waypoints"
    )
    problem, scene = await build_problem(arm, group, options)
    waypoints = await targets(arm.robot, problem, link, places, relative)
    motion = await arm.backend.plan_line(problem, group.name, link, waypoints)
    return keep(arm, "cartesian", group, link, problem, motion, scene)


def require_moves(arm: Manipulator, group: Group, link: str) -> None:
    """Raise InvalidArgumentError unless a joint of the group moves `link`."""
    if not _moves(arm, group, link):
        raise InvalidArgumentError(f"Group {group.name} does not move {link}.")


def _moves(arm: Manipulator, group: Group, link: str) -> bool:
    return not set(arm.carrying(link)).isdisjoint(group.joints)


def keep(
    arm: Manipulator,
    kind: str,
    group: Group,
    link: str | None,
    problem: Problem,
    motion: Motion,
    scene: Scene,
) -> Plan:
    """Store a motion as a new plan and return it, with warnings about what was not checked for collisions."""
    link = link or group.tip or arm.model.urdf.joints[group.joints[-1]].child
    warnings = []
    if bare := [name for name in arm.model.urdf.bare_links if _moves(arm, group, name)]:
        warnings.append(f"The URDF gives no collision shape for {', '.join(bare)}, so nothing checks them.")
    if scene.lacking:
        warnings.append(
            f"MoveIt lacks the configured obstacles {', '.join(scene.lacking)}: this plan ignores them."
        )
    plan = Plan(
        kind, arm.backend.name, group, link, problem, motion, scene.revision, arm.wiring.name, tuple(warnings)
    )
    arm.memory.plans.add(plan)
    return plan
