"""The conditions that must hold for a plan to be executed."""

from collections.abc import Sequence
from dataclasses import replace

from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.plans import Plan
from reins_mcp.errors import NotReadyError, ReinsError, SafetyRejectedError
from reins_mcp.kinematics.problem import Problem
from reins_mcp.robot.joint_states import differences

_AGAIN = "Plan again from the arm's present state."
_SETTLE_SEC = 0.5


def changes(arm: Manipulator, plan: Plan, scene: Scene, now: Problem) -> list[ReinsError]:
    """An error for each thing that has changed since planning: the model, the scene or the start state."""
    found: list[ReinsError] = []
    if (plan.backend, plan.problem.model) != (arm.backend.name, arm.model):
        text = "The robot's description or its back end has changed since the plan was made."
        return [SafetyRejectedError(text, _AGAIN, rule="model")]
    if scene.revision != plan.scene_revision:
        text = (
            f"The scene has changed since planning, from revision {plan.scene_revision} to {scene.revision}."
        )
        found.append(SafetyRejectedError(text, _AGAIN, rule="scene_revision"))
    if scene.lacking:
        text = f"MoveIt's scene lacks the configured obstacles {', '.join(scene.lacking)}."
        found.append(SafetyRejectedError(text, "Plan again, which puts them back.", rule="arm.obstacles"))
    tolerance = arm.robot.settings.arm.start_tolerance_rad
    if moved := differences(arm.model, now.start, plan.motion.trajectory.state(0), tolerance):
        text = f"The arm is not at the plan's start: {'; '.join(moved)}."
        found.append(SafetyRejectedError(text, _AGAIN, rule="arm.start_tolerance_rad", limit=tolerance))
    return found


async def current_problem(arm: Manipulator, plan: Plan) -> tuple[Scene, Problem]:
    """The current scene, and the plan's problem updated with that scene and the measured joints."""
    scene = await arm.backend.scene()
    start = plan.problem.start if arm.is_offline else await arm.state(arm.needed(plan.problem.joints))
    return scene, replace(plan.problem, start=start, obstacles=scene.obstacles, held=scene.held)


async def path_faults(arm: Manipulator, plan: Plan, now: Problem) -> list[ReinsError]:
    """Check the trajectory again, and return an error for each finding.

    Other joints, an octomap or a frame may have moved since planning.
    """
    verdict = await arm.backend.check(now, plan.group.name, plan.motion.trajectory)
    return [
        SafetyRejectedError(f"The trajectory is not safe: {text}.", _AGAIN, rule="trajectory")
        for text in verdict.findings
    ]


async def require_still(arm: Manipulator, joints: Sequence[str]) -> None:
    """Raise NotReadyError unless these joints are measured at rest, or SensorStaleError if stale."""
    async with arm.watching() as watch:
        rest = await watch.comes_to_rest(arm.model, joints, _SETTLE_SEC)
        watch.require_fresh(joints)
    if not rest:
        raise NotReadyError("The arm is not seen to be at rest.", "Wait for it to stop, or call stop.")
