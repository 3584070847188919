"""The arm's model, its state and its kinematics."""

import math
from typing import Any

from reins_mcp.components.arm.frames import targets
from reins_mcp.components.arm.manipulator import Manipulator, may_execute, open_manipulator
from reins_mcp.components.arm.planning import Options, build_problem, require_moves
from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.poses import angle_between, link_pose
from reins_mcp.toolsets.arm.shapes import Joints, PoseArgument, pose_of, rounded
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


def describe_group(arm: Manipulator, group: Group) -> dict[str, Any]:
    """Return a planning group's name, tip link, joint limits and named states."""
    limits = {name: vars(arm.model.limits[name]) for name in group.joints}
    return {"name": group.name, "tip_link": group.tip, "joints": limits, "named_states": group.named_states}


def overview(arm: Manipulator) -> dict[str, Any]:
    """Return the arm's name, back end and planning frame, and whether it may execute plans."""
    return {
        "name": arm.model.urdf.name,
        "backend": arm.backend.name,
        "planning_frame": arm.model.urdf.root,
        "execution_enabled": may_execute(arm.robot) and not arm.is_offline,
        "quarantine": arm.memory.quarantine,
    }


@tool("read", needs="arm")
async def describe_manipulator(
    call: Call, planning_group: str | None = None, component: str | None = None
) -> dict[str, Any]:
    """The arm's planning groups with their joints, limits, tool links and named states. Start here.
    Arm tools default to the longest chain, its tool link and `planning_frame`."""
    arm = await open_manipulator(call.robot, component)
    groups = [arm.model.group(planning_group)] if planning_group else arm.model.groups.values()
    described = [describe_group(arm, group) for group in groups]
    return {**overview(arm), "groups": described, "links": list(arm.model.urdf.links)}


@tool("read", needs="arm")
async def get_arm_state(
    call: Call,
    planning_group: str | None = None,
    target_link: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """The measured joint positions and the tool's pose."""
    arm = await open_manipulator(call.robot, component)
    where: dict[str, Any]
    if planning_group or target_link or arm.own_joints or len(arm.model.longest_chains()) == 1:
        group = arm.group(planning_group) if planning_group or not target_link else None
        link = target_link or (group.tip if group else None)
        joints = [*(group.joints if group else ()), *arm.carrying(link or arm.model.urdf.root)]
        positions, age_sec = await arm.measure(joints)
        where = {
            **({"planning_group": group.name} if group else {}),
            **(pose_of(arm, link, positions) if link else {}),
        }
    else:
        positions, age_sec = await arm.measure(
            [name for g in arm.model.longest_chains() for name in g.joints]
        )
        where = {"note": "Name a planning_group for its tool's pose."}
    if not positions:
        raise CapabilityUnavailableError("The robot's description has no arm.")
    listed = {name for each in arm.model.groups.values() for name in each.joints}
    shown = rounded({name: value for name, value in positions.items() if name in listed})
    return {"positions": shown, **where, "data_age_sec": round(age_sec, 3), "stale": False}


@tool("read", needs="arm")
async def compute_forward_kinematics(
    call: Call,
    positions: Joints,
    planning_group: str | None = None,
    target_link: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """A link's pose at these joint positions ({name: rad or m}). Other joints stay where they are."""
    arm = await open_manipulator(call.robot, component)
    link = target_link or arm.tip(arm.group(planning_group))
    state = await arm.state(arm.carrying(link), positions)
    beyond = arm.model.beyond_limits(positions)
    return {**pose_of(arm, link, state), **({"warnings": beyond} if beyond else {})}


@tool("read", needs="arm", deadline_sec=60)
async def compute_inverse_kinematics(
    call: Call,
    pose: PoseArgument,
    planning_group: str | None = None,
    target_link: str | None = None,
    seed: Joints | None = None,
    avoid_collisions: bool = True,
    component: str | None = None,
) -> dict[str, Any]:
    """Joint positions that put the tool at a pose, or why there are none."""
    arm = await open_manipulator(call.robot, component)
    group = arm.group(planning_group)
    require_moves(arm, group, link := arm.tip(group, target_link))
    problem, _ = await build_problem(arm, group, Options(seed), planning=avoid_collisions)
    (target,) = await targets(call.robot, problem, link, [pose.place()], relative=False)
    found = await arm.backend.solve(problem, group.name, link, target, avoid_collisions)
    reached = link_pose(arm.model.urdf, link, {**problem.start, **found})
    errors = {"position_error_m": math.dist(reached.position, target.position)}
    if target.orientation:
        errors["orientation_error_rad"] = angle_between(reached.orientation, target.orientation)
    return {"positions": rounded(found), **pose_of(arm, link, {**problem.start, **found}), **rounded(errors)}


@tool("read", needs="arm", deadline_sec=60)
async def check_robot_state_validity(
    call: Call, positions: Joints, planning_group: str | None = None, component: str | None = None
) -> dict[str, Any]:
    """Whether joint positions are within limits and free of collisions. Other joints stay where they are."""
    arm = await open_manipulator(call.robot, component)
    joints = dict.fromkeys(name for group in arm.model.groups.values() for name in group.joints)
    group = (
        arm.model.group(planning_group)
        if planning_group
        else Group("", tuple(joints | dict.fromkeys(positions)), None)
    )
    problem, scene = await build_problem(arm, group, Options(positions))
    beyond = arm.model.beyond_limits({name: problem.start[name] for name in (*group.joints, *positions)})
    contacts = await arm.backend.contacts(problem, group.name)
    return {
        "valid": not beyond and not contacts,
        "findings": beyond + [str(contact) for contact in contacts],
        "contacts": [contact.summary() for contact in contacts],
        "scene_revision": scene.revision,
    }
