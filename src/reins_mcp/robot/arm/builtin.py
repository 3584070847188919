"""Reins' own planner as a back end. Its scene is kept here, and its work is done in the worker."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, Positions, Target
from reins_mcp.kinematics.problem import Motion, Problem, Verdict
from reins_mcp.kinematics.scene import Contact, Obstacle, Shape, revision
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal
from reins_mcp.robot.arm.backend import Backend, Scene, configured_obstacles
from reins_mcp.robot.arm.controllers import controller_goal
from reins_mcp.robot.arm.frames import transform_of
from reins_mcp.robot.robot import Robot


async def compute(robot: Robot, function: str, *arguments: object) -> Any:
    """Call a function of the planner in the worker."""
    return await robot.worker.run(f"reins_mcp.kinematics.planner:{function}", *arguments)


class _Objects(dict[str, tuple[Shape, str | None]]):
    """Each added shape, and the TF frame that it is fixed in, if any. They outlast a reconnection."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()


class Builtin(Backend):
    name = "builtin"

    def __init__(self, robot: Robot, model: Model) -> None:
        self._robot, self._model, self._objects = robot, model, robot.part(_Objects)

    async def scene(self) -> Scene:
        obstacles, objects = list(configured_obstacles(self._robot.settings.arm)), dict(self._objects)
        # The revision is of what was declared: a localized robot's transforms never stand quite still.
        declared = revision(obstacles, repr(sorted(objects.items())))
        anchors = {anchor for _, anchor in objects.values() if anchor}
        frames = {name: await transform_of(self._robot, self._model, name) for name in anchors}
        for name, (shape, anchor) in objects.items():
            placed = replace(shape, pose=frames[anchor] @ shape.pose) if anchor else shape
            obstacles.append(Obstacle(name, (placed,)))
        return Scene(tuple(obstacles), declared)

    async def put(self, object_id: str, shape: Shape, anchor: str | None, frame: Pose) -> None:
        self._objects[object_id] = (shape if anchor else replace(shape, pose=frame @ shape.pose)), anchor

    async def remove(self, object_id: str) -> None:
        self._objects.pop(object_id, None)

    async def contacts(self, problem: Problem, group: str) -> list[Contact]:
        return cast(list[Contact], await compute(self._robot, "contacts_at_start", problem))

    async def solve(self, problem: Problem, group: str, link: str, target: Target, avoid: bool) -> Positions:
        return cast(Positions, await compute(self._robot, "solve_pose", problem, link, target, avoid))

    async def plan_to_joints(self, problem: Problem, group: str, goal: Positions) -> Motion:
        return cast(Motion, await compute(self._robot, "plan_to_joints", problem, goal))

    async def plan_to_pose(self, problem: Problem, group: str, link: str, target: Target) -> Motion:
        return cast(Motion, await compute(self._robot, "plan_to_pose", problem, link, target))

    async def plan_line(self, problem: Problem, group: str, link: str, waypoints: Sequence[Target]) -> Motion:
        return cast(Motion, await compute(self._robot, "plan_line", problem, link, waypoints))

    async def check(self, problem: Problem, group: str, trajectory: Trajectory) -> Verdict:
        return cast(Verdict, await compute(self._robot, "check_trajectory", problem, trajectory))

    async def goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        return await controller_goal(self._robot, problem.start, trajectory)
