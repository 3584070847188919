"""Obstacles that are mesh files."""

import pytest
import trimesh

from tests.arm.test_planning import READY
from tests.kinematics.test_concave import boxes
from tests.support.arms import HOME, JOINTS, arm_robot
from tests.support.client import reins
from tests.support.shared import shared

pytestmark = pytest.mark.xdist_group("arm-meshes")

# In millimetres, with its origin in the middle of its floor. The Panda's hand at READY reaches into it.
BIN = boxes(
    (-150, -150, 0, 150, 150, 5),
    *((x, -150, 5, x + 5, 150, 160) for x in (-150, 145)),
    *((-145, y, 5, 145, y + 5, 160) for y in (-150, 145)),
)
MILLIMETRES = [0.001] * 3
UNDER_HAND = {"x": 0.307, "y": 0, "z": 0.4}


def as_bin(mesh="package://cell/bin.stl", **position):
    shape = {"primitive_type": "mesh", "mesh": mesh, "dimensions": MILLIMETRES}
    return {"object_id": "bin", **shape, "pose": {"position": UNDER_HAND | position}, "replace": True}


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace") / "cell"
    folder.mkdir()
    BIN.export(folder / "bin.stl")
    trimesh.creation.icosphere(5).export(folder / "fine.stl")
    (folder / "notes.stl").write_text("Not a mesh.")
    (folder / "huge.stl").write_bytes(bytes(8 * 2**20 + 1))
    return folder


def panda(cell, **more):
    urdf, srdf = (str(shared(f"corpus/planning/{name}")) for name in ("panda_spherized.urdf", "panda.srdf"))
    return {"urdf": urdf, "srdf": srdf, "package_paths": [str(cell.parent)], **more}


@pytest.fixture(scope="module")
async def server(cell, tmp_path_factory):
    far = {"type": "mesh", "mesh": "package://cell/bin.stl", "dimensions": MILLIMETRES, "position": [0, 2, 0]}
    async with reins(
        None, tmp_path_factory.mktemp("server"), arm=panda(cell, obstacles={"far": far})
    ) as server:
        yield server


async def test_the_hand_fits_into_a_bin_and_not_through_its_wall(server):
    swing = {"start": READY, "positions": {"panda_joint1": 1.6}}
    await server.call("remove_collision_object", object_id="bin")
    straight = await server.ok("plan_to_joint_goal", **swing)
    await server.ok("apply_collision_object", **as_bin())
    assert (await server.ok("check_robot_state_validity", positions=READY))["valid"]
    assert (
        "hits bin" in (await server.ok("validate_motion_plan", plan_id=straight["plan_id"]))["findings"][-1]
    )
    plan = await server.ok("plan_to_joint_goal", **swing, plot=True)
    assert (await server.ok("validate_motion_plan", plan_id=plan["plan_id"]))["valid"]
    await server.ok("apply_collision_object", **as_bin(x=0.455))
    result = await server.ok("check_robot_state_validity", positions=READY)
    assert {contact["second"] for contact in result["contacts"]} == {"bin"}


async def test_a_configured_mesh_is_listed_by_the_box_round_it(server):
    (far,) = (await server.ok("get_planning_scene", object_id="far"))["objects"]
    assert (far["primitive_type"], far["protected"]) == ("mesh", True)
    assert far["dimensions"] == pytest.approx([0.3, 0.3, 0.16])
    assert far["pose"]["position"] == pytest.approx({"x": 0, "y": 2, "z": 0.08})


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"mesh": "package://cell/none.stl"}, "NOT_FOUND", "none.stl"),
        ({"mesh": "package://cell/notes.stl"}, "INVALID_ARGUMENT", "notes.stl"),
        ({"mesh": "package://cell/fine.stl"}, "INVALID_ARGUMENT", "20480 triangles"),
        ({"mesh": "package://cell/huge.stl"}, "INVALID_ARGUMENT", "over the limit"),
        ({"mesh": None}, "INVALID_ARGUMENT", "mesh is required when"),
        ({"primitive_type": "box"}, "INVALID_ARGUMENT", "mesh is required when"),
        ({"dimensions": [1]}, "INVALID_ARGUMENT", "scale"),
    ],
)
async def test_a_bad_mesh_is_refused_and_changes_nothing(server, change, code, words):
    before = (await server.ok("get_planning_scene"))["scene_revision"]
    assert words in (await server.fails(code, "apply_collision_object", **as_bin() | change))["error"]
    assert (await server.ok("get_planning_scene"))["scene_revision"] == before


async def test_nothing_is_planned_without_a_configured_mesh(cell, tmp_path):
    gone = {"type": "mesh", "mesh": "gone.stl", "dimensions": [1, 1, 1], "position": [0, 0, 0]}
    async with reins(None, tmp_path, arm=panda(cell, obstacles={"wall": gone})) as server:
        result = await server.fails("INVALID_ARGUMENT", "plan_to_joint_goal", positions=READY)
    assert "arm.obstacles.wall" in result["error"]


async def test_moveit_is_sent_the_triangles_in_metres(cell, tmp_path):
    async with arm_robot("moveit-ros2", tmp_path) as rig, reins(rig, tmp_path) as server:
        await server.fails("NOT_FOUND", "apply_collision_object", **as_bin("package://nowhere/bin.stl"))
        await server.ok("apply_collision_object", **as_bin(str(cell / "bin.stl"), x=0.05, z=0.3))
        (listed,) = (await server.ok("get_planning_scene"))["objects"]
        result = await server.ok("check_robot_state_validity", positions=dict(zip(JOINTS, HOME, strict=True)))
        (change,) = (each for each in rig.received() if each["name"] == "/apply_planning_scene")
    (sent,) = change["message"]["scene"]["world"]["collision_objects"]
    (mesh,), (pose,) = sent["meshes"], sent["mesh_poses"]
    heights = [vertex["z"] + pose["position"]["z"] for vertex in mesh["vertices"]]
    assert (len(mesh["triangles"]), min(heights), max(heights)) == pytest.approx((60, 0.3, 0.46))
    assert (listed["primitive_type"], result["valid"]) == ("mesh", False)
