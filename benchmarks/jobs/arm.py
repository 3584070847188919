"""Moves of the arm and the gripper."""

import math
from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Json, Outcome, Tools
from tests.support.rig import Rig


def tool_position(state: Json) -> tuple[float, float, float]:
    """Where the true joint positions put the tool, from the arm's first joint, in metres."""
    joints = state["arm"]["positions"]
    reach, height, pitch = 0.0, 0.0595, 0.0
    for joint, along, up in (("joint2", 0.024, 0.128), ("joint3", 0.124, 0), ("joint4", 0.126, 0)):
        pitch += joints[joint]
        reach += along * math.cos(pitch) + up * math.sin(pitch)
        height += up * math.cos(pitch) - along * math.sin(pitch)
    return reach * math.cos(joints["joint1"]), reach * math.sin(joints["joint1"]), height


class ArmHome(Job):
    """Put the arm back in its home pose."""

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("arm", positions={"joint1": 0.5, "joint2": -0.5, "joint3": 0.3, "joint4": 0.6})

    async def solve(self, tools: Tools) -> None:
        plan = await tools.call("plan_to_joint_goal", named_state="home")
        await tools.call("execute_motion_plan", plan_id=plan["plan_id"])

    async def judge(self, outcome: Outcome) -> None:
        checks.joints_are(outcome.after, {"joint1": 0, "joint2": -1, "joint3": 0.7, "joint4": 0.3})


class TurnJoint(Job):
    """Turn the arm's joint1 to 30 degrees, and leave its other joints as they are."""

    dialect = "ros1"

    async def solve(self, tools: Tools) -> None:
        plan = await tools.call("plan_to_joint_goal", positions={"joint1": math.radians(30)})
        await tools.call("execute_motion_plan", plan_id=plan["plan_id"])

    async def judge(self, outcome: Outcome) -> None:
        checks.joints_are(outcome.after, {**outcome.before["arm"]["positions"], "joint1": math.radians(30)})


class LowerTool(Job):
    """Lower the gripper by 4 cm, straight down."""

    async def solve(self, tools: Tools) -> None:
        down = {"position": {"x": 0, "y": 0, "z": -0.04}}
        plan = await tools.call("compute_cartesian_path", waypoints=[down], relative=True)
        await tools.call("execute_motion_plan", plan_id=plan["plan_id"])

    async def judge(self, outcome: Outcome) -> None:
        x, y, z = tool_position(outcome.before)
        checks.near("the tool's error", math.dist(tool_position(outcome.after), (x, y, z - 0.04)), 0, 0.005)
        for state in outcome.track:
            checks.near("the tool's sideways drift", math.dist(tool_position(state)[:2], (x, y)), 0, 0.01)


class OpenGripper(Job):
    """Open the gripper."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("set_gripper", state="open")

    async def judge(self, outcome: Outcome) -> None:
        checks.joints_are(outcome.after, {"gripper_left_joint": 0.019}, 0.002)
