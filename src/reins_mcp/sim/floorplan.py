"""An occupancy grid, and paths across it."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.errors import NoSolutionError
from reins_mcp.sim.ros.geometry import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
ROBOT_RADIUS_M = 0.25
_PREFERRED_CLEARANCE_M = 0.6
_CROWDING_COST = 12.0

Points = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Floorplan:
    """An occupancy grid. `resolution` is in metres per cell, and `origin` is its corner in the map frame."""

    cells: NDArray[np.int8]
    """The occupancy of each cell by row and column, with row 0 at the origin."""
    resolution: float
    origin: Pose

    def cell(self, x: float, y: float) -> tuple[int, int] | None:
        """The row and column of a point, or None outside the grid."""
        inside = self.origin.inverse().then(Pose(x, y))
        row, column = inside.y / self.resolution, inside.x / self.resolution
        rows, columns = self.cells.shape
        return (int(row), int(column)) if 0 <= row < rows and 0 <= column < columns else None

    def point(self, row: int, column: int) -> tuple[float, float]:
        """Return the x and y of a cell's centre in the map frame."""
        return self.origin.then(Pose((column + 0.5) * self.resolution, (row + 0.5) * self.resolution))[:2]

    @functools.cached_property
    def _explored(self) -> "Floorplan":
        """The part that holds the free cells. gmapping saves 200 m square, however small the room."""
        free = self.cells == FREE
        (top, bottom), (left, right) = (np.flatnonzero(free.any(axis))[[0, -1]].tolist() for axis in (1, 0))
        corner = self.origin.then(Pose(left * self.resolution, top * self.resolution))
        return Floorplan(self.cells[top : bottom + 1, left : right + 1], self.resolution, corner)

    @functools.cached_property
    def clearance(self) -> Points:
        """The distance (m) from each cell's centre to the edge of the nearest cell that is not free."""
        from scipy.ndimage import distance_transform_edt

        distances = np.asarray(distance_transform_edt(np.pad(self.cells == FREE, 1)))[1:-1, 1:-1]
        return np.asarray((distances - 0.5) * self.resolution)

    def roomy_point_near(self, x: float, y: float) -> tuple[float, float]:
        """Return the point itself if the robot has room to turn there, or else the nearest such point."""
        plan = self._explored
        roomy = plan.clearance >= min(1.5 * ROBOT_RADIUS_M, plan.clearance.max())
        if (cell := plan.cell(x, y)) and roomy[cell]:
            return x, y
        inside = plan.origin.inverse().then(Pose(x, y))
        candidates = np.argwhere(roomy)
        distances = np.linalg.norm((candidates + 0.5) * self.resolution - (inside.y, inside.x), axis=1)
        return plan.point(*candidates[distances.argmin()].tolist())

    def path(self, start: Pose, goal: Pose) -> Points:
        """Return the cheapest path as rows of x and y in the map frame. It keeps away from walls if it can.

        Raises `NoSolutionError`, whose `why` is Nav2's name for the failure.
        """
        for end, pose in {"start": start, "goal": goal}.items():
            if self.cell(pose.x, pose.y) is None:
                raise NoSolutionError(f"The {end} is outside the map.", why=f"{end.upper()}_OUTSIDE_MAP")
        return self._explored._search(start, goal)

    def _search(self, start: Pose, goal: Pose) -> Points:
        from scipy.sparse.csgraph import dijkstra

        first, last = self.cell(start.x, start.y), self.cell(goal.x, goal.y)
        if last is None or self.clearance[last] < ROBOT_RADIUS_M:
            raise NoSolutionError("The goal is occupied.", why="GOAL_OCCUPIED")
        if first is None:
            raise NoSolutionError("The robot is not on free ground.", why="NO_VALID_PATH")
        columns = self.cells.shape[1]
        source, node = first[0] * columns + first[1], last[0] * columns + last[1]
        costs, previous = dijkstra(
            self._edges(first), directed=False, indices=source, return_predecessors=True
        )
        if math.isinf(costs[node]):
            raise NoSolutionError("No path leads to the goal.", why="NO_VALID_PATH")
        points = [goal[:2]]
        while (node := int(previous[node])) not in (source, -9999):
            points.append(self.point(*divmod(node, columns)))
        return np.array([start[:2], *reversed(points)])

    def _edges(self, start: tuple[int, int]) -> Any:
        from scipy.sparse import csr_array

        rows, columns = np.indices(self.cells.shape)
        # A robot that was left close to a wall must be able to get away from it.
        near_start = np.hypot(rows - start[0], columns - start[1]) * self.resolution <= ROBOT_RADIUS_M
        passable = (self.clearance >= ROBOT_RADIUS_M) | (near_start & (self.cells == FREE))
        cost = (1 + _CROWDING_COST * np.clip(1 - self.clearance / _PREFERRED_CLEARANCE_M, 0, 1)).ravel()
        index = np.pad(np.where(passable, rows * self.cells.shape[1] + columns, -1), 1, constant_values=-1)
        tails, heads, weights = [], [], []
        for step in ((0, 1), (1, -1), (1, 0), (1, 1)):
            neighbour = np.roll(index, step, axis=(0, 1))
            joined = (index >= 0) & (neighbour >= 0)
            tails.append(index[joined])
            heads.append(neighbour[joined])
            weights.append(math.hypot(*step) * (cost[tails[-1]] + cost[heads[-1]]))
        ends = np.concatenate(tails), np.concatenate(heads)
        return csr_array((np.concatenate(weights), ends), shape=(self.cells.size, self.cells.size))

    def rectangles(self) -> list[tuple[int, int, int, int]]:
        """Merge the occupied cells into rectangles: (row, end row, column, end column), with
        exclusive ends.
        """
        found: list[tuple[int, int, int, int]] = []
        growing: dict[tuple[int, int], int] = {}
        for row, line in enumerate(np.pad(self.cells == OCCUPIED, ((0, 1), (1, 1)))):
            runs = [(a, b) for a, b in np.flatnonzero(np.diff(line)).reshape(-1, 2).tolist()]
            found += [(first, row, *run) for run, first in growing.items() if run not in runs]
            growing = {run: growing.get(run, row) for run in runs}
        return found
