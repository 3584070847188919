"""Planning and driving to a pose, for whichever navigation server the robot has."""

import asyncio
import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from reins_mcp.errors import NoSolutionError
from reins_mcp.sim.floorplan import Points
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.room import Room
from reins_mcp.sim.ros.geometry import Pose

_PERIOD_SEC = 0.05
_LOOKAHEAD_M = 0.35
_ARRIVED_M, _ARRIVED_RAD = 0.04, 0.04
_TURN_FIRST_RAD, _TURN_RPS = 0.6, 1.0
_TIMEOUT_SEC, _PROGRESS = 4.0, 0.05
_CREEP_MPS, _CREEP_SEC, _CREPT_M = 0.25, 30.0, 0.015


class PathFollower(Part):
    """The path planner and follower behind Nav2, move_base and the Yunji chassis. Poses are in the map frame.

    A failure raises `NoSolutionError`, whose `why` is Nav2's name for it.
    """

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist on Yunji too, but not with `--turtlesim`."""
        return not options.turtlesim

    def reset(self) -> None:
        """Restore the default speed and clear the injected faults."""
        self._configure()

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `navigation`, which sets the speed or injects a fault such as a detour."""
        return {"navigation": self._configure}

    def _configure(
        self,
        active: bool = True,
        speed: float = 0.45,
        short_by: float = 0.0,
        detour: list[float] | None = None,
        hung: bool = False,
    ) -> None:
        """`short_by` has it claim success that far from its goal, and `detour` drive by way of a point."""
        self._hung = hung
        self._detour = Pose(*detour) if detour else None
        self.active, self.speed, self._short_by = active, float(speed), float(short_by)

    async def plan(self, start: Pose | None, goal: Pose | None) -> Points:
        """Plan a path as rows of x and y, in a thread. A start or goal of None fails as `TF_ERROR`."""
        if start is None or goal is None:
            raise NoSolutionError("The robot or the goal cannot be placed on the map.", why="TF_ERROR")
        return await asyncio.to_thread(self.sim.part(Room).floorplan.path, start, goal)

    async def route(self, start: Pose | None, goal: Pose | None) -> Points:
        """Plan the path to drive. After a `detour` order it differs from `plan`'s, as a real robot's may."""
        if self._detour is None:
            return await self.plan(start, goal)
        return np.concatenate([await self.plan(start, self._detour), await self.plan(self._detour, goal)])

    async def follow(
        self,
        path: Points,
        yaw: float,
        locate: Callable[[], Pose | None],
        drive: Callable[[float, float], None],
        report: Callable[[Pose, Points], None],
    ) -> None:
        """Drive along the path, then turn to `yaw`. `report` gets the pose and what is left of the path."""
        arrived, mark, marked_at = False, Pose(math.inf), 0.0
        try:
            while pose := locate():
                while self._hung:
                    await self.sim.clock.sleep(_PERIOD_SEC)
                ahead = path[: int(2 * _LOOKAHEAD_M / self.sim.part(Room).floorplan.resolution) + 2]
                path = path[np.linalg.norm(ahead - pose[:2], axis=1).argmin() :]
                left = math.dist(pose[:2], path[-1])
                arrived = arrived or left < _ARRIVED_M + self._short_by
                error = math.remainder(yaw - pose.yaw, math.tau)
                if arrived and abs(error) < _ARRIVED_RAD:
                    return
                drive(*((0.0, _turn(error)) if arrived else _pursue(pose, path, min(self.speed, 1.5 * left))))
                report(pose, path)
                if math.dist(pose, mark) > _PROGRESS:
                    mark, marked_at = pose, self.sim.clock.elapsed()
                elif self.sim.clock.elapsed() - marked_at > _TIMEOUT_SEC:
                    raise NoSolutionError("The robot makes no progress.", why="FAILED_TO_MAKE_PROGRESS")
                await self.sim.clock.sleep(_PERIOD_SEC)
            raise NoSolutionError("The robot's pose is no longer known.", why="TF_ERROR")
        finally:
            drive(0.0, 0.0)

    async def approach_slowly(
        self, goal: Pose, locate: Callable[[], Pose | None], drive: Callable[[float, float], None]
    ) -> None:
        """Drive slowly onto a pose along its heading, forward or backward, as onto a dock or off it."""
        began = self.sim.clock.elapsed()
        try:
            while (pose := locate()) and self.sim.clock.elapsed() - began < _CREEP_SEC:
                x, y, yaw = goal.inverse().then(pose)
                if abs(x) < _CREPT_M:
                    return
                speed = -math.copysign(min(_CREEP_MPS, 0.03 + 1.2 * abs(x)), x)
                error = math.remainder(math.atan(-math.copysign(8, speed) * y) - yaw, math.tau)
                drive(speed if abs(error) < _TURN_FIRST_RAD else 0.0, _turn(error))
                await self.sim.clock.sleep(_PERIOD_SEC)
            raise NoSolutionError("The robot does not reach the pose.", why="FAILED_TO_MAKE_PROGRESS")
        finally:
            drive(0.0, 0.0)


def length(path: Points) -> float:
    """Return the length of a path in metres."""
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _turn(error: float) -> float:
    return max(-_TURN_RPS, min(_TURN_RPS, 2.5 * error))


def _pursue(pose: Pose, path: Points, speed: float) -> tuple[float, float]:
    """Pure pursuit: the arc through the first point of the path that is a lookahead away."""
    far = np.linalg.norm(path - pose[:2], axis=1) >= _LOOKAHEAD_M
    x, y, _ = pose.inverse().then(Pose(*path[far.argmax() if far.any() else -1]))
    bearing = math.atan2(y, x)
    if abs(bearing) > _TURN_FIRST_RAD:
        return 0.0, _turn(bearing)
    curvature = 2 * y / (x * x + y * y)
    speed = min(speed, _TURN_RPS / max(abs(curvature), 1e-9))
    return speed, speed * curvature
