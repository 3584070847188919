"""Plan the MotionBenchMaker problems for the Panda, and judge each trajectory by an independent checker.

python -m benchmarks.arm_planning FOLDER [--every N], where FOLDER has panda_spherized.urdf, panda.srdf and
panda_problems.json.gz. A time covers all of a request: building the scene, search, shortening, timing and
the last check.
"""

import argparse
import gzip
import json
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.planner import plan_to_joints
from reins_mcp.kinematics.poses import Pose, unit
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import Obstacle, Shape
from tests.support.spheres import SphereRobot

LIMIT_SEC = 5.0


def as_problem(model, case):
    shapes = {
        o["id"]: Shape(o["type"], tuple(o["dimensions"]), Pose(tuple(o["position"]), unit(o["quat_xyzw"])))
        for o in case["obstacles"]
    }
    assert len(shapes) == len(case["obstacles"])
    obstacles = tuple(Obstacle(name, (shape,)) for name, shape in shapes.items())
    return Problem(model, model.group(case["group"]).joints, case["start"], obstacles, time_sec=LIMIT_SEC)


def run(model, judge, case):
    problem = as_problem(model, case)
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        trajectory = plan_to_joints(problem, case["goal"]).trajectory
    except NoSolutionError as error:
        print(f"{case['name']}: {error}")
        trajectory = None
    row = {
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "length": np.nan,
        "faults": 0,
    }
    if trajectory:
        accelerations = [model.limits[name].acceleration for name in trajectory.joints]
        faults = judge.faults(trajectory, case["obstacles"], accelerations, case["start"], case["goal"])
        for fault in faults:
            print(f"{case['name']}: FAULT {fault}")
        row |= {"length": trajectory.length, "faults": len(faults)}
    return row | {"solved": bool(trajectory) and row["wall"] <= LIMIT_SEC}


def report(name, rows):
    wall, cpu, length = (np.array([row[key] for row in rows]) for key in ("wall", "cpu", "length"))
    print(
        f"{name:24} solved {sum(row['solved'] for row in rows)}/{len(rows)}"
        f"  wall median {np.median(wall):.3f} s, 95% {np.percentile(wall, 95):.3f} s"
        f"  CPU median {np.median(cpu):.3f} s, 95% {np.percentile(cpu, 95):.3f} s"
        f"  length median {np.nanmedian(length):.2f} rad  faults {sum(row['faults'] for row in rows)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth problem")
    arguments = parser.parse_args()
    texts = [(arguments.folder / name).read_bytes() for name in ("panda_spherized.urdf", "panda.srdf")]
    # The problems were posed within the hard limits, and four goals lie beyond the soft ones.
    texts[0] = re.sub(rb"<safety_controller.*?</safety_controller>", b"", texts[0])
    model, judge = Model.parse(*texts), SphereRobot(*texts)
    cases = json.loads(gzip.decompress((arguments.folder / "panda_problems.json.gz").read_bytes()))
    scenes = defaultdict(list)
    for case in cases[:: arguments.every]:
        if judge.is_valid(case["start"], case["obstacles"]) and judge.is_valid(
            case["goal"], case["obstacles"]
        ):
            scenes[case["name"].partition("/")[0]].append(run(model, judge, case))
        else:
            print(f"{case['name']}: left out, since its start or goal is in collision")
    for name, rows in scenes.items():
        report(name, rows)
    report("all", [row for rows in scenes.values() for row in rows])


if __name__ == "__main__":
    main()
