"""What a back end does for the arm. Nothing that implements this moves anything by itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.kinematics.poses import Pose, Positions, Target
from reins_mcp.kinematics.problem import Motion, Problem, Verdict
from reins_mcp.kinematics.scene import Contact, Held, Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal
from reins_mcp.safety.job import Job


@dataclass(frozen=True)
class Scene:
    obstacles: tuple[Obstacle, ...]
    revision: str
    held: tuple[Held, ...] = ()
    lacking: tuple[str, ...] = ()
    """The configured obstacles that the back end does not have as configured."""

    @property
    def ids(self) -> list[str]:
        return [obstacle.id for obstacle in self.obstacles]

    @property
    def attached(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.held)


class Backend(ABC):
    """`group` is the name of the problem's joints, or empty if they are no group."""

    name: str
    scene_names: tuple[str, ...] = ()
    """What a change of the scene writes. With any, other nodes can change the scene too."""

    @abstractmethod
    async def scene(self) -> Scene: ...

    async def scene_for_planning(self) -> Scene:
        """The scene, with the configured obstacles in it if they can be put there."""
        return await self.scene()

    @abstractmethod
    async def put(self, object_id: str, shape: Shape, anchor: str | None, frame: Pose) -> Job:
        """The job that adds or replaces a shape, given in a frame with this pose.

        `anchor` is the frame's name, if it is one of TF's that the robot may move in.
        """

    @abstractmethod
    async def remove(self, object_id: str) -> Job: ...

    @abstractmethod
    def attach(self, held: Held, *, is_new: bool) -> Job:
        """The job after which an object moves with a link. Unless `is_new`, it is one of the scene's."""

    @abstractmethod
    def detach(self, held: Held, link_pose: Pose | None) -> Job:
        """The job that leaves it in the scene where its link now is, or with no pose forgets it."""

    @abstractmethod
    async def contacts(self, problem: Problem, group: str) -> list[Contact]:
        """What touches what at the problem's start."""

    @abstractmethod
    async def solve(
        self, problem: Problem, group: str, link: str, target: Target, avoid: bool
    ) -> Positions: ...

    @abstractmethod
    async def plan_to_joints(self, problem: Problem, group: str, goal: Positions) -> Motion: ...

    @abstractmethod
    async def plan_to_pose(self, problem: Problem, group: str, link: str, target: Target) -> Motion: ...

    @abstractmethod
    async def plan_line(
        self, problem: Problem, group: str, link: str, waypoints: Sequence[Target]
    ) -> Motion: ...

    @abstractmethod
    async def check(self, problem: Problem, group: str, trajectory: Trajectory) -> Verdict: ...

    @abstractmethod
    async def goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        """The goal that executes a trajectory."""
