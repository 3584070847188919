"""The simulator's arm under each back end, and what the arm's tests share."""

import contextlib

import pytest

from tests.support.sim import sim_robot
from tests.support.waiting import until

JOINTS = ["joint1", "joint2", "joint3", "joint4"]
HOME = [0.0, -1.0, 0.7, 0.3]
FOLLOW = "/arm_controller/follow_joint_trajectory"
ENABLED = {"execution_enabled": True}
BRISK = {"velocity_scaling": 0.5, "acceleration_scaling": 0.5}
# The simulator's box, standing in the straight way from home to the place above it.
BOX_AT = {"x": 0.16, "y": 0.16, "z": 0.335}
BOX = {
    "object_id": "box",
    "primitive_type": "box",
    "dimensions": [0.08, 0.08, 0.2],
    "pose": {"position": BOX_AT},
}
ABOVE_BOX = {"position": {**BOX_AT, "z": 0.475}}
FAR_RAD = -2.5
"""Where joint1 ends if a long swing is not stopped."""


def each_arm(group, *names):
    """Parameters for a module's fixture, as `backend-dialect`. Each stays on one worker."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(f"{group}-{name}")) for name in names]


@contextlib.asynccontextmanager
async def arm_robot(name, folder):
    backend, dialect = name.split("-")
    async with sim_robot(dialect, folder, *["--moveit"] * (backend == "moveit")) as rig:
        rig.backend = backend
        yield rig


async def arm_of(rig):
    return (await rig.command("state"))["arm"]


async def start_afresh(rig, server):
    await rig.command("reset")
    for each in (await server.ok("get_planning_scene"))["objects"]:
        if not each["protected"]:
            await server.ok("remove_collision_object", object_id=each["object_id"])
    await until_seen(server, dict(zip(JOINTS, HOME, strict=True)))


async def until_seen(server, positions):
    async def sees_it():
        seen = (await server.call("get_arm_state")).get("positions", {})
        return all(abs(seen.get(name, 9) - value) < 1e-3 for name, value in positions.items())

    await until(sees_it, f"the server to see {positions}")


async def plan_nudge(server):
    return (await server.ok("plan_to_joint_goal", positions={"joint1": -0.2}, **BRISK))["plan_id"]


async def begin_swing(rig, server):
    """Start a move that lasts about 18 s, and return its result once the arm is under way."""
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": FAR_RAD}, velocity_scaling=0.03)
    started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
    await until_swinging(rig)
    return started


async def until_swinging(rig):
    async def is_under_way():
        return (await arm_of(rig))["positions"]["joint1"] < -0.03

    await until(is_under_way, "the arm to move")


async def assert_halted(rig):
    async def at_rest():
        arm = await arm_of(rig)
        return not arm["moving"] and arm

    assert (await until(at_rest, "the arm to stop"))["positions"]["joint1"] > 0.7 * FAR_RAD


async def outcome(server, started):
    result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=60)
    assert result["done"], result
    return result


def trajectory(*points):
    """A JointTrajectory from (seconds, positions) pairs."""
    return {
        "joint_names": JOINTS,
        "points": [{"positions": positions, "time_from_start": seconds} for seconds, positions in points],
    }
