"""A plan's picture: the arm along its path among the obstacles, from three sides."""

import io
import math
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.poses import Pose, driver, link_pose, link_poses
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.shapes import SIZES, Array, link_pieces, solid_pieces
from reins_mcp.kinematics.trajectory import Trajectory

_START, _WAY, _GOAL, _FIXED, _OBSTACLE, _TOOL = (
    "#3b7dd8",
    "#8fa3b8",
    "#2e9e5b",
    "#999999",
    "#e08a2e",
    "#c21d4b",
)
_INTERMEDIATE_POSES = 4
# For each view: its title, the names of its axes, and the directions of right and up.
_VIEWS = (
    ("From the front right, above", None, ((0.6, 0.8, 0), (-0.36, 0.27, 0.893))),
    ("From above", ("x", "y"), ((1, 0, 0), (0, 1, 0))),
    ("From the right", ("x", "z"), ((1, 0, 0), (0, 0, 1))),
)


def draw(problem: Problem, trajectory: Trajectory, link: str, title: str) -> bytes:
    """Return a PNG of the trajectory with the path of `link`. A link whose mesh is missing is drawn as a
    line.
    """
    urdf = problem.model.urdf
    states = _by_distance(problem, trajectory, 100)
    trace = np.array([link_pose(urdf, link, state).position for state in states])
    moving = [
        name
        for name in urdf.links
        if any(driver(urdf, joint)[0] in trajectory.joints for joint in urdf.chain(name))
    ]
    local = _local_points(problem)
    stages = [
        (states[round(n * 99 / (_INTERMEDIATE_POSES + 1))], _WAY, 0.16)
        for n in range(1, _INTERMEDIATE_POSES + 1)
    ]
    stages += [(states[0], _START, 0.6), (states[-1], _GOAL, 0.75)]
    poses = link_poses(urdf, states[0])
    solids = [(_moved(p, poses[name]), _FIXED, 0.35) for name, p in local if name not in moving]
    bones = []
    for state, colour, alpha in stages:
        poses = link_poses(urdf, state)
        solids += [(_moved(points, poses[name]), colour, alpha) for name, points in local if name in moving]
        for joint in (urdf.joint_above[name] for name in moving):
            if joint.parent in moving and joint.parent not in dict(local):
                ends = np.array([poses[joint.parent].position, poses[joint.child].position])
                bones.append((ends, colour, alpha))
    framed = np.concatenate([trace, *(p for p, colour, _ in solids + bones if colour != _FIXED)])
    shapes = [shape for obstacle in problem.obstacles for shape in obstacle.shapes]
    solids += [(_moved(points, s.pose), _OBSTACLE, 0.4) for s in shapes for points in solid_pieces(s)]

    figure = Figure(figsize=(12, 4.7), dpi=90, layout="constrained")
    for axes, (name, labels, basis) in zip(figure.subplots(1, 3), _VIEWS, strict=True):
        view = np.array(basis, dtype=float).T
        _paint(axes, view, solids, bones, trace)
        _frame(axes, framed @ view, name, labels)
        for obstacle in problem.obstacles[:12]:
            for shape in obstacle.shapes[:1]:
                x, y = shape.pose.position @ view
                axes.text(x, y, obstacle.id[:24], fontsize=8, ha="center", clip_on=True, parse_math=False)
    figure.suptitle(
        f"{title}\nblue: start, green: goal, orange: obstacles, red: path of {link}; metres in {urdf.root}",
        fontsize=10,
        parse_math=False,
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _by_distance(problem: Problem, trajectory: Trajectory, count: int) -> list[dict[str, float]]:
    points = np.array(trajectory.positions)
    along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    times = np.interp(np.linspace(0, along[-1], count), along, trajectory.times)
    return [{**problem.start, **dict(zip(trajectory.joints, trajectory.at(t), strict=True))} for t in times]


def _local_points(problem: Problem) -> list[tuple[str, Array]]:
    found = []
    for name, shapes in problem.model.urdf.links.items():
        for shape in shapes:
            if len(shape.size) != SIZES.get(shape.kind):
                continue
            try:
                pieces = link_pieces(problem.model, name, shape)
            except CapabilityUnavailableError:
                continue
            found += [(name, _moved(points, Pose.from_origin(shape.origin))) for points in pieces]
    return found


def _moved(points: Array, pose: Pose) -> Array:
    return np.asarray(Rotation.from_quat(pose.orientation).apply(points) + np.array(pose.position))


def _paint(
    axes: Any,
    view: Array,
    solids: list[tuple[Array, str, float]],
    bones: list[tuple[Array, str, float]],
    trace: Array,
) -> None:
    towards_viewer = np.cross(*view.T)
    ordered = sorted(solids, key=lambda solid: solid[0].mean(axis=0) @ towards_viewer)
    flat = [points @ view for points, _, _ in ordered]
    rims = [points[ConvexHull(points, qhull_options="QJ").vertices] for points in flat]
    fills, edges = [solid[1:] for solid in ordered], [("#333333", solid[2]) for solid in ordered]
    axes.add_collection(PolyCollection(rims, facecolors=fills, edgecolors=edges, linewidths=0.4))
    for ends, colour, alpha in bones:
        axes.plot(*(ends @ view).T, "o-", color=colour, alpha=alpha, linewidth=4)
    axes.plot(*(trace @ view).T, color=_TOOL, linewidth=1.6, marker="o", markevery=[-1], markersize=4)


def _frame(axes: Any, points: Array, title: str, labels: tuple[str, str] | None) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), half = (low + high) / 2, max(0.62 * math.dist(low, high), 0.05)
    axes.set(xlim=(x - half, x + half), ylim=(y - half, y + half), aspect="equal")
    axes.set_title(title, fontsize=9)
    axes.tick_params(labelsize=8)
    if labels:
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.grid(alpha=0.25)
    else:
        axes.set(xticks=[], yticks=[])
