"""What the planner is asked and what it answers, as plain data that crosses to the worker process."""

from dataclasses import dataclass

from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.scene import AttachedObject, Obstacle
from reins_mcp.kinematics.trajectory import Trajectory

POSITION_TOLERANCE_M = 1e-3
ORIENTATION_TOLERANCE_RAD = 1e-2
STEP_M = 0.004
"""The spacing of the states along a Cartesian path."""


@dataclass(frozen=True)
class Problem:
    """A planning request without its goal: the robot, its start state, the scene and the limits to keep."""

    model: Model
    joints: tuple[str, ...]
    """The joints that may move."""
    start: Positions
    """The start position of every joint of the robot."""
    obstacles: tuple[Obstacle, ...] = ()
    velocity_scaling: float = 1.0
    acceleration_scaling: float = 1.0
    clearance_m: float = 0.01
    """The gap to keep from an obstacle, unless the start or the goal is nearer than twice that."""
    time_sec: float = 5.0
    held: tuple[AttachedObject, ...] = ()
    unlisted: frozenset[str] = frozenset()
    """The ids of the obstacles and held objects that are in no scene, and count for this problem only."""


@dataclass(frozen=True)
class Verdict:
    """The result of checking a trajectory: its faults, and its distance to an obstacle if under 3 cm."""

    findings: tuple[str, ...] = ()
    clearance_m: float | None = None


@dataclass(frozen=True)
class Motion:
    """A planned trajectory, and its least distance to an obstacle if that is under 3 cm."""

    trajectory: Trajectory
    clearance_m: float | None = None
