import numpy as np
import pytest
import trimesh
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.collisions import HORIZON_M, Checker
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.planner import check_trajectory, contacts_at_start
from reins_mcp.kinematics.poses import Pose
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from tests.support.shared import shared

BAR = """<robot name="bar"><link name="base"/>
<link name="bar"><collision><origin xyz="0.5 0 0"/><geometry>{}</geometry></collision></link>
<joint name="j" type="continuous"><parent link="base"/><child link="bar"/><axis xyz="0 0 1"/></joint>
</robot>"""


def bar(geometry, *shapes, folders=()):
    obstacles = tuple(Obstacle("thing", (shape,)) for shape in shapes)
    return Problem(Model.parse(BAR.format(geometry), None, folders), ("j",), {"j": 0.0}, obstacles)


def ball(x):
    return Shape("sphere", (0.01,), Pose((x, 0.0, 0.0)))


def test_distances_agree_with_an_independent_checker(panda):
    model, judge = panda
    joints, generator = model.group().joints, np.random.default_rng(0)
    things = [
        {"id": kind, "type": kind, "dimensions": size, "position": at, "quat_xyzw": (0.5, 0.1, 0.7, 0.5)}
        for kind, size, at in [
            ("box", (0.4, 0.02, 0.6), (0.4, 0.2, 0.5)),
            ("cylinder", (0.5, 0.05), (-0.4, 0.1, 0.6)),
            ("sphere", (0.15,), (0.0, -0.5, 0.4)),
        ]
    ]
    obstacles = tuple(
        Obstacle(t["id"], (Shape(t["type"], t["dimensions"], Pose(t["position"], t["quat_xyzw"])),))
        for t in things
    )
    checker, touching = Checker(Problem(model, joints, model.rest(), obstacles)), 0
    for q in generator.uniform(checker.arm.lower, checker.arm.upper, (300, 7)):
        gap = min(judge.gaps(joints, q[None], things).values())
        assert bool(checker.contacts(q)) == (gap < 0)
        touching += gap < 0
        if gap > 0:
            assert checker.gaps(q)[0] == pytest.approx(min(gap, HORIZON_M), abs=1e-6)
    assert 50 < touching < 250


def test_the_gap_between_boxes_is_their_distance():
    generator, near = np.random.default_rng(0), 0
    half = np.array([0.1, 0.02, 0.03, 0.05, 0.08, 0.01])
    for _ in range(150):
        turn, at = Rotation.random(random_state=generator), generator.uniform(-0.1, 0.1, 3)
        box = Shape(
            "box", tuple(2 * half[3:]), Pose(tuple(at + np.array([0.5, 0, 0])), tuple(turn.as_quat()))
        )
        fit = lsq_linear(np.hstack([np.eye(3), -turn.as_matrix()]), at, (-half, half), method="bvls")
        distance, gap = (
            np.linalg.norm(fit.fun),
            Checker(bar('<box size=".2 .04 .06"/>', box)).gaps(np.zeros(1))[0],
        )
        assert max(gap, 0) == pytest.approx(min(distance, HORIZON_M), abs=1e-4)
        near += 0.001 < distance < HORIZON_M
    assert near > 20


def test_a_thin_wall_between_two_points_is_not_jumped():
    wall = Shape("box", (0.0002, 0.4, 0.4), Pose((0.0, 0.5, 0.0)))
    swing = Trajectory(("j",), (0.0, 10.0), ((0.0,), (3.0,)))
    verdict = check_trajectory(bar('<sphere radius="0.0005"/>', wall), swing)
    assert verdict.findings == ("bar hits thing at 5.23 s",)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae"])
def test_a_mesh_is_found_in_its_package_and_scaled(kind, tmp_path):
    name = f"cube.{kind[:3].upper()}"
    (tmp_path / "share/my_robot").mkdir(parents=True)
    trimesh.creation.box((200, 200, 200)).export(tmp_path / "share/my_robot" / name, file_type=kind)
    mesh = f'<mesh filename="package://my_robot/{name}" scale="0.001 0.001 0.001"/>'
    assert contacts_at_start(bar(mesh, ball(0.605), folders=[str(tmp_path)]))
    assert not contacts_at_start(bar(mesh, ball(0.615), folders=[str(tmp_path)]))


def test_a_collada_file_s_unit_counts(tmp_path):
    text = trimesh.creation.box((200, 200, 200)).export(file_type="dae").decode()
    (tmp_path / "cube.dae").write_text(text.replace("</asset>", '<unit name="mm" meter="0.001"/></asset>', 1))
    mesh = f'<mesh filename="{(tmp_path / "cube.dae").as_uri()}"/>'
    assert [bool(contacts_at_start(bar(mesh, ball(x)))) for x in (0.605, 0.615)] == [True, False]


def test_links_without_their_meshes_are_refused_by_name():
    model = Model.parse(shared("corpus/urdf/open_manipulator_x.urdf").read_bytes())
    with pytest.raises(CapabilityUnavailableError, match=r"Link link1 .*link1.stl was not found") as raised:
        contacts_at_start(Problem(model, model.group().joints, model.rest()))
    assert len(raised.value.data["links"]) == 7


@pytest.mark.parametrize("geometry", ['<mesh filename="junk.stl"/>', "<torus/>", "<box/>", ""])
def test_a_shape_that_cannot_be_used_is_never_left_out(geometry, tmp_path):
    (tmp_path / "junk.stl").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(CapabilityUnavailableError, match="Link bar cannot be checked"):
        contacts_at_start(bar(geometry, folders=[str(tmp_path)]))


def test_an_arm_with_no_shapes_cannot_be_kept_from_obstacles():
    with pytest.raises(CapabilityUnavailableError, match="no collision shapes"):
        contacts_at_start(bar('<sphere radius="0"/>', ball(0.5)))


def test_without_an_srdf_only_links_that_are_built_to_touch_may(panda):
    model = Model.parse(shared("corpus/planning/panda_spherized.urdf").read_bytes())
    ready, folded = (
        panda[0].named_state("ready")[1],
        dict.fromkeys(model.limits, 0.0) | {"panda_joint4": -3.0},
    )
    assert not contacts_at_start(Problem(model, model.group().joints, ready))
    assert contacts_at_start(Problem(model, model.group().joints, folded))
