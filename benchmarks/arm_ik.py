"""Solve reachable Panda poses from a mid-range seed, and judge each answer by independent kinematics.

python -m benchmarks.arm_ik FOLDER [--count N], where FOLDER has panda_spherized.urdf and panda.srdf.
A time covers all of a request, with building the model.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.planner import solve_pose
from reins_mcp.kinematics.poses import Target
from reins_mcp.kinematics.problem import Problem
from tests.support.spheres import SphereRobot

LIMIT_SEC, TOLERANCE, TIP = 0.1, 1e-5, "panda_link8"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    texts = [(arguments.folder / name).read_bytes() for name in ("panda_spherized.urdf", "panda.srdf")]
    model, judge = Model.parse(*texts), SphereRobot(*texts)
    joints = model.group().joints
    lower, upper = np.array([judge.ranges[name] for name in joints]).T
    problem = Problem(model, joints, dict(zip(joints, (lower + upper) / 2, strict=True)))
    states = np.random.default_rng(1).uniform(lower, upper, (arguments.count, len(joints)))
    rows = []
    for goal in judge.frames(joints, states)[TIP]:
        target = Target(tuple(goal[:3, 3]), tuple(Rotation.from_matrix(goal[:3, :3]).as_quat()))
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            q = np.array(list(solve_pose(problem, TIP, target, avoid_collisions=False).values()))
        except NoSolutionError:
            q = lower - 1
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        miss = np.linalg.inv(goal) @ judge.frames(joints, q[None])[TIP][0]
        error = max(np.linalg.norm(miss[:3, 3]), Rotation.from_matrix(miss[:3, :3]).magnitude())
        rows.append((error <= TOLERANCE and (lower <= q).all() and (q <= upper).all(), wall, cpu))
    right, wall, cpu = np.array(rows).T
    print(f"within {TOLERANCE:g} m and rad, and the limits: {right.sum():.0f}/{len(rows)}")
    for name, times in (("wall", wall), ("CPU", cpu)):
        print(
            f"{name}: {right[times <= LIMIT_SEC].sum():.0f} in {LIMIT_SEC * 1e3:.0f} ms; median "
            f"{np.median(times) * 1e3:.1f} ms, 99% {np.percentile(times, 99) * 1e3:.1f} ms, "
            f"most {times.max() * 1e3:.1f} ms"
        )


if __name__ == "__main__":
    main()
