"""Reins' own planner as a back end. Its scene is kept here, and it computes in the worker process."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from reins_mcp.components.arm.backend import Backend, Scene
from reins_mcp.components.arm.controllers import controller_goal
from reins_mcp.components.arm.frames import transform_of
from reins_mcp.components.arm.scene_meshes import ConfiguredObstacles
from reins_mcp.components.arm.wiring import ArmWiring
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, Positions, Target
from reins_mcp.kinematics.problem import Motion, Problem, Verdict
from reins_mcp.kinematics.scene import AttachedObject, Contact, Obstacle, Shape, moved, revision
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job, LocalChange


async def compute(robot: Robot, function: str, *arguments: object) -> Any:
    """Call the named function of `kinematics.planner` in the worker process, and return its result."""
    return await robot.worker.run(f"reins_mcp.kinematics.planner:{function}", *arguments)


@dataclass
class _Kept:
    objects: dict[str, tuple[tuple[Shape, ...], str | None]] = field(default_factory=dict)
    """The shapes of each, and the TF frame that they are fixed in, if any."""
    held: dict[str, tuple[AttachedObject, str | None]] = field(default_factory=dict)
    """Each with the frame that it was fixed in, and is again once it is put down."""


class _Scenes(dict[str | None, _Kept]):
    """The built-in planner's scenes, by the arm's namespace. They survive a reconnection."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()


class Builtin(Backend):
    """The back end that needs no MoveIt. It sends trajectories straight to the arm's controller."""

    name = "builtin"

    def __init__(self, robot: Robot, model: Model, wiring: ArmWiring) -> None:
        self._robot, self._model, self._name = robot, model, wiring.name
        self._kept = robot.part(_Scenes).setdefault(wiring.space, _Kept())

    async def scene(self) -> Scene:
        """The configured obstacles and the added objects. Those fixed in a TF frame are placed by TF now."""
        obstacles = list(await self._robot.part(ConfiguredObstacles).all(self._model))
        objects = dict(self._kept.objects)
        held = tuple(each for each, _ in self._kept.held.values())
        # The revision is of what was declared: a localized robot's transforms never stand quite still.
        declared = revision(obstacles, repr([sorted(objects.items()), held]))
        frames = {anchor: await self._frame(anchor) for anchor in {anchor for _, anchor in objects.values()}}
        obstacles += [
            Obstacle(name, moved(shapes, frames[anchor])) for name, (shapes, anchor) in objects.items()
        ]
        return Scene(tuple(obstacles), declared, held)

    async def _frame(self, anchor: str | None) -> Pose:
        return await transform_of(self._robot, self._model, anchor) if anchor else Pose()

    def _change(self, summary: str, change: Callable[[], Awaitable[None]]) -> Job:
        async def apply() -> dict[str, Any]:
            await change()
            return {"scene_revision": (await self.scene()).revision}

        return LocalChange(summary, apply)

    async def put(self, object_id: str, shape: Shape, anchor: str | None, frame: Pose) -> Job:
        """The job that stores the object in Reins. With an `anchor`, it stays fixed in that TF frame."""

        async def change() -> None:
            self._kept.objects[object_id] = moved([shape], Pose() if anchor else frame), anchor

        return self._change(
            f"Put {object_id!r} in the arm's scene: a {shape.kind} of {list(shape.dimensions)} m.", change
        )

    async def remove(self, object_id: str) -> Job:
        """The job that deletes the object from Reins' scene. Nothing is sent to the robot."""

        async def change() -> None:
            self._kept.objects.pop(object_id, None)

        return self._change(
            f"Remove {object_id!r} from the arm's scene: plans will no longer avoid it.", change
        )

    def attach(self, held: AttachedObject, *, is_new: bool) -> Job:
        """The job that records the object as attached, and takes it out of the obstacles."""

        async def change() -> None:
            self._kept.held[held.id] = held, self._kept.objects.pop(held.id, ((), None))[1]

        return self._change(f"Plan as if {held.link} held {held.id!r}.", change)

    def detach(self, held: AttachedObject, link_pose: Pose | None) -> Job:
        """The job that makes the object an obstacle again, in its old frame, or with no pose drops it."""

        async def change() -> None:
            _, anchor = self._kept.held.get(held.id, (held, None))
            if link_pose:
                pose = (await self._frame(anchor)).inverse() @ link_pose
                self._kept.objects[held.id] = moved(held.shapes, pose), anchor
            self._kept.held.pop(held.id, None)

        return self._change(f"Plan as if {held.link} no longer held {held.id!r}.", change)

    async def contacts(self, problem: Problem, group: str) -> list[Contact]:
        """The collisions in the start state, by Reins' own collision checker."""
        return cast(list[Contact], await compute(self._robot, "contacts_at_start", problem))

    async def solve(self, problem: Problem, group: str, link: str, target: Target, avoid: bool) -> Positions:
        """Solve the inverse kinematics with Reins' own solver."""
        return cast(Positions, await compute(self._robot, "solve_pose", problem, link, target, avoid))

    async def plan_to_joints(self, problem: Problem, group: str, goal: Positions) -> Motion:
        """Plan to joint positions with Reins' own planner."""
        return cast(Motion, await compute(self._robot, "plan_to_joints", problem, goal))

    async def plan_to_pose(self, problem: Problem, group: str, link: str, target: Target) -> Motion:
        """Plan to a pose of `link` with Reins' own planner."""
        return cast(Motion, await compute(self._robot, "plan_to_pose", problem, link, target))

    async def plan_line(self, problem: Problem, group: str, link: str, waypoints: Sequence[Target]) -> Motion:
        """Plan straight lines through the waypoints with Reins' own planner."""
        return cast(Motion, await compute(self._robot, "plan_line", problem, link, waypoints))

    async def check(self, problem: Problem, group: str, trajectory: Trajectory) -> Verdict:
        """Check the trajectory's limits and collisions in the worker process."""
        return cast(Verdict, await compute(self._robot, "check_trajectory", problem, trajectory))

    async def goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        """The goal for the one controller that moves the trajectory's joints."""
        return await controller_goal(self._robot, self._name, problem.start, trajectory)
