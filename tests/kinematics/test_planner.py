import gzip
import io
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from benchmarks.arm_planning import as_problem
from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.picture import draw
from reins_mcp.kinematics.planner import plan_line, plan_to_joints, plan_to_pose, solve_pose
from reins_mcp.kinematics.poses import Pose, Target, about, add, angle_between, link_pose
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.sim.arm import MODEL
from tests.support.shared import shared

TOOL = "end_effector_link"
HOME = MODEL.rest() | MODEL.named_state("home")[1]
ARM = Problem(MODEL, MODEL.group().joints, HOME, time_sec=60)


def among(*boxes):
    return replace(
        ARM, obstacles=tuple(Obstacle(n, (Shape("box", size, Pose(at)),)) for n, size, at in boxes)
    )


POST = among(("post", (0.04, 0.04, 0.5), (0.14, 0.14, 0.25)))


@pytest.mark.parametrize("index", range(2, 700, 100))
def test_benchmark_problems_pass_an_independent_checker(index, panda):
    model, judge = panda
    case = json.loads(gzip.decompress(shared("corpus/planning/panda_problems.json.gz").read_bytes()))[
        index - 1
    ]
    trajectory = plan_to_joints(replace(as_problem(model, case), time_sec=120), case["goal"]).trajectory
    assert judge.faults(trajectory, case["obstacles"], [4.0] * 7, case["start"], case["goal"]) == []


def test_the_independent_checker_can_fail(panda):
    model, judge = panda
    case = json.loads(gzip.decompress(shared("corpus/planning/panda_problems.json.gz").read_bytes()))[402]
    ends = tuple(tuple(case[end].values()) for end in ("start", "goal"))
    straight = Trajectory(model.group().joints, (0.0, 0.5), ends, ((0.0,) * 7,) * 2)
    faults = judge.faults(straight, case["obstacles"], [4.0] * 7, case["start"], case["goal"])
    assert {fault.split()[0] for fault in faults} == {"hits", "breaks"}


def test_inverse_kinematics_reach_random_poses(panda):
    model, judge = panda
    joints = model.group().joints
    lower, upper = np.array([judge.ranges[name] for name in joints]).T
    problem = Problem(model, joints, dict(zip(joints, (lower + upper) / 2, strict=True)), time_sec=60)
    for q in np.random.default_rng(5).uniform(lower, upper, (40, 7)):
        goal = link_pose(model.urdf, "panda_link8", dict(zip(joints, q, strict=True)))
        found = solve_pose(problem, "panda_link8", Target(goal.position, goal.orientation), False)
        frames = judge.frames(joints, np.array([q, list(found.values())]))["panda_link8"]
        assert np.abs(frames[0] - frames[1]).max() < 1e-5
        assert not model.beyond_limits(found)


def test_a_path_goes_round_and_keeps_its_distance():
    motion = plan_to_joints(POST, HOME | {"joint1": 1.6})
    assert motion.trajectory.length > 1.61
    assert motion.clearance_m > 0.005
    assert motion.trajectory.state(-1)["joint1"] == pytest.approx(1.6)


def test_a_rounded_orientation_is_good_enough_for_four_joints():
    end = plan_to_pose(
        ARM,
        TOOL,
        Target(
            (0.15, 0.0, 0.2),
            Pose.from_message({"orientation": {"y": 0.71, "w": 0.7, "x": 0.001}}).orientation,
        ),
    )
    assert math.dist(link_pose(MODEL.urdf, TOOL, end.trajectory.state(-1)).position, (0.15, 0, 0.2)) < 1e-3


@pytest.mark.parametrize(
    ("problem", "target", "reason", "words"),
    [
        (ARM, Target((0.7, 0.0, 0.2095)), "out_of_reach", "about 0.31 m short"),
        (ARM, Target((0.2, 0.0, 0.3), about((1, 0, 0), 1.0)), "orientation", "With 4 joints"),
        (ARM, Target((0.2, 0.0, -0.11)), "joint_limit", "joint2 at .* past its upper limit"),
        (POST, Target((0.14, 0.14, 0.3)), "goal_in_collision", "hits post"),
        (
            among(("lid", (0.1, 0.1, 0.1), (0, 0, 0.35))),
            Target((0.2, 0, 0.2)),
            "start_in_collision",
            "hits lid",
        ),
    ],
)
def test_a_failure_says_why(problem, target, reason, words):
    with pytest.raises(NoSolutionError, match=words) as raised:
        plan_to_pose(problem, TOOL, target)
    assert raised.value.data["reason"] == reason


def test_an_elbow_counts_as_much_as_the_tool():
    behind = among(("wall", (0.02, 1.0, 1.0), (-0.14, 0.0, 0.3)))
    with pytest.raises(NoSolutionError, match=r"link[34] hits wall"):
        plan_to_joints(behind, HOME | {"joint2": -1.5, "joint3": 0.9})


def test_no_path_names_what_is_in_the_way():
    with pytest.raises(NoSolutionError, match=r"no path .* direct path, \w+ hits post"):
        plan_to_joints(replace(POST, joints=("joint1",), time_sec=0.2), HOME | {"joint1": 1.6})


def test_a_line_is_straight_and_keeps_the_tool_s_orientation(panda):
    model = panda[0]
    ready = model.named_state("ready")[1]
    start = link_pose(model.urdf, "panda_link8", ready)
    goal = Target(add(start.position, (0.2, 0.0, -0.2)))
    trajectory = plan_line(Problem(model, model.group().joints, ready), "panda_link8", [goal]).trajectory
    for time in np.linspace(0, trajectory.duration, 100):
        pose = link_pose(
            model.urdf, "panda_link8", dict(zip(trajectory.joints, trajectory.at(time), strict=True))
        )
        x, y, z = np.subtract(pose.position, start.position)
        assert math.hypot(x + z, y) < 3e-4
        assert angle_between(pose.orientation, start.orientation) < 1e-3
    assert math.dist(pose.position, goal.position) < 1e-5


def test_four_joints_follow_a_sideways_line_by_turning_the_tool():
    goal = Target(add(link_pose(MODEL.urdf, TOOL, HOME).position, (0.0, 0.1, 0.0)))
    end = link_pose(MODEL.urdf, TOOL, plan_line(ARM, TOOL, [goal]).trajectory.state(-1))
    assert math.dist(end.position, goal.position) < 1e-5


@pytest.mark.parametrize(
    ("problem", "goal", "reason"),
    [(ARM, (0.6, 0.0, 0.33), "out_of_reach"), (POST, (0.16, 0.25, 0.33), "collision")],
)
def test_part_of_a_line_is_a_failure(problem, goal, reason):
    with pytest.raises(NoSolutionError, match="% of the path") as raised:
        plan_line(problem, TOOL, [Target(goal)])
    assert raised.value.data["reason"] == reason
    assert 0.1 < raised.value.data["fraction"] < 0.7


def test_the_picture_shows_the_path_and_the_obstacle():
    trajectory = plan_to_joints(POST, HOME | {"joint1": 1.6}).trajectory

    def orange(problem):
        red, green, blue = np.array(
            Image.open(io.BytesIO(draw(problem, trajectory, TOOL, "$a_$"))).convert("RGB"), int
        ).T
        assert ((red > 180) & (green < 50)).sum() > 100
        return ((red > 220) & (green > 190) & (blue < green - 25)).sum()

    assert orange(POST) > 3000 > 100 > orange(ARM)
