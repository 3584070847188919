"""The interface of an arm's planning back end. A back end never moves anything by itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.kinematics.poses import Pose, Positions, Target
from reins_mcp.kinematics.problem import Motion, Problem, Verdict
from reins_mcp.kinematics.scene import AttachedObject, Contact, Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal
from reins_mcp.safety.job import Job


@dataclass(frozen=True)
class Scene:
    """A snapshot of the planning scene. `revision` changes whenever its content does."""

    obstacles: tuple[Obstacle, ...]
    revision: str
    held: tuple[AttachedObject, ...] = ()
    lacking: tuple[str, ...] = ()
    """The configured obstacles that the back end does not have as configured."""

    @property
    def ids(self) -> list[str]:
        """The ids of the obstacles, without the attached objects."""
        return [obstacle.id for obstacle in self.obstacles]

    @property
    def attached(self) -> tuple[str, ...]:
        """The ids of the objects that are attached to a link."""
        return tuple(each.id for each in self.held)


class Backend(ABC):
    """A motion planner with its planning scene: MoveIt, or Reins' own.

    `group` is the name of the planning group of the problem's joints, or empty if they form none. Targets are
    in the root link's frame. Planning raises NoSolutionError when it finds no answer.
    """

    name: str
    scene_names: tuple[str, ...] = ()
    """The services that a scene change calls. If there are any, other nodes can change the scene too."""

    @abstractmethod
    async def scene(self) -> Scene:
        """The planning scene as it is now."""

    async def scene_for_planning(self) -> Scene:
        """The scene, with the configured obstacles in it if they can be put there."""
        return await self.scene()

    @abstractmethod
    async def put(self, object_id: str, shape: Shape, anchor: str | None, frame: Pose) -> Job:
        """The job that adds or replaces an object.

        `shape` is given in a frame whose pose in the root link's frame is `frame`. `anchor` is that frame's
        name if it is a TF frame that the robot may move in, and otherwise None.
        """

    @abstractmethod
    async def remove(self, object_id: str) -> Job:
        """The job that removes an object from the scene."""

    @abstractmethod
    def attach(self, held: AttachedObject, *, is_new: bool) -> Job:
        """The job that attaches an object to a link. Unless `is_new`, the object is taken from the scene."""

    @abstractmethod
    def detach(self, held: AttachedObject, link_pose: Pose | None) -> Job:
        """The job that detaches an object and leaves it in the scene. With no `link_pose`, it is removed."""

    @abstractmethod
    async def contacts(self, problem: Problem, group: str) -> list[Contact]:
        """The pairs of links or objects that collide in the problem's start state."""

    @abstractmethod
    async def solve(self, problem: Problem, group: str, link: str, target: Target, avoid: bool) -> Positions:
        """Inverse kinematics: joint positions that put `link` at `target`, free of collisions if `avoid`."""

    @abstractmethod
    async def plan_to_joints(self, problem: Problem, group: str, goal: Positions) -> Motion:
        """Plan a collision-free motion to joint positions."""

    @abstractmethod
    async def plan_to_pose(self, problem: Problem, group: str, link: str, target: Target) -> Motion:
        """Plan a collision-free motion that ends with `link` at `target`."""

    @abstractmethod
    async def plan_line(self, problem: Problem, group: str, link: str, waypoints: Sequence[Target]) -> Motion:
        """Plan a Cartesian motion that takes `link` through the waypoints in straight lines."""

    @abstractmethod
    async def check(self, problem: Problem, group: str, trajectory: Trajectory) -> Verdict:
        """Check a trajectory for broken limits and collisions. The verdict lists what was found."""

    @abstractmethod
    async def goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        """The action goal that executes a trajectory. It is not sent."""
