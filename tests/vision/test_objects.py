"""detect_objects with the robot's own detector, against where the simulator's things really are."""

import math
import time

import pytest

from reins_mcp.sim.parts.room import FLAT
from reins_mcp.sim.places import PLACES
from tests.support.client import reins
from tests.support.waiting import until
from tests.vision.projector import look, projecting_robot, show

DIALECTS = [pytest.param(name, marks=pytest.mark.xdist_group(f"objects-{name}")) for name in ("ros2", "ros1")]
ON_THE_TABLE = ["bottle", "cup", "orange"]
CUP_BEFORE_BOTTLE = (4.26, 2.1, -1.0)
DEPTH = "/camera/depth/image_raw"


@pytest.fixture(scope="module", params=DIALECTS)
async def rig(request, tmp_path_factory):
    async with projecting_robot(request.param, tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await rig.command("reset")
    return shared_server


async def stand(rig, server, x, y, yaw):
    await rig.command("teleport", x=x, y=y, yaw=yaw)

    async def has_arrived():
        pose = (await server.call("get_state", frame="map")).get("pose")
        return pose and math.dist((pose["x"], pose["y"], pose["yaw"]), (x, y, yaw)) < 0.01

    await until(has_arrived, "the server to see the new pose")


def error_m(found):
    """From the middle of the thing itself."""
    solid = next(solid for solid in FLAT if solid.name == found["label"])
    assert found["position"]["frame"] == "map"
    return math.dist([found["position"][axis] for axis in "xyz"], solid.centre)


@pytest.mark.parametrize("pose", [PLACES["kitchen"], CUP_BEFORE_BOTTLE, (5.6, -1.7, 1.5)])
async def test_the_things_on_the_table_are_placed_within_15_cm(rig, server, pose):
    await stand(rig, server, *pose)
    result, picture = await look(server, "detect_objects", labels=["Cups", "bottle", "orange"])
    assert (result["source"], picture.size) == ("robot", (640, 480))
    assert sorted(found["label"] for found in result["objects"]) == ON_THE_TABLE
    assert "dining table" in result["other_labels"]
    for found in result["objects"]:
        x, y, z = (found["position"][axis] for axis in "xyz")
        assert error_m(found) < 0.15
        assert found["distance_source"] == "depth"
        assert found["distance_m"] == pytest.approx(math.dist((x, y, z), (*pose[:2], 0.81)), abs=0.02)
        assert found["bearing_rad"] == pytest.approx(math.atan2(y - pose[1], x - pose[0]) - pose[2], abs=0.02)


async def test_without_depth_the_lidar_places_what_it_touches_and_no_more(rig, server):
    await stand(rig, server, 0.3, -0.4, -0.15)
    await rig.command("freeze", topic=DEPTH, how="silent")
    result, _ = await look(server, "detect_objects")
    seen = {found["label"]: found for found in result["objects"]}
    plant, television = seen["potted plant"], seen["tv"]
    assert plant["distance_source"] == "lidar"
    assert math.dist((plant["position"]["x"], plant["position"]["y"]), (2.6, -1.2)) < 0.2
    assert (television["distance_m"], television["position"], television["distance_source"]) == (None,) * 3
    assert television["bearing_rad"] == pytest.approx(0.28, abs=0.03)
    assert DEPTH in result["warnings"][0]


async def test_an_unlocalized_robot_gives_positions_in_odom(rig, server):
    await rig.command("unlocalize")

    async def is_in_odom():
        (television,) = (await server.ok("detect_objects", labels=["tv"]))["objects"]
        return (television["position"] or {}).get("frame") == "odom"

    await until(is_in_odom, "the map to be given up")


async def test_a_3d_detector_places_things_itself(rig, server):
    named = (
        {"id": 2, "score": 0.9} if rig.ros_version == 1 else {"hypothesis": {"class_id": "2", "score": 0.9}}
    )
    box = {"center": {"position": {"x": 0, "y": 0, "z": 2}}}
    detections = {"detections": [{"results": [named], "bbox": box}]}
    await show(rig, "/boxes", detections, "vision_msgs/msg/Detection3DArray")
    await stand(rig, server, 1, 0, 0)
    result = await server.ok("detect_objects", topic="/boxes")
    (found,) = result["objects"]
    assert (found["distance_source"], found["distance_m"], found["bbox_px"]) == ("detector", 2, None)
    assert found["position"]["x"] == pytest.approx(1 + 2 * math.cos(0.17), abs=0.01)
    if rig.ros_version == 2:
        assert (found["label"], "vision.class_labels" in str(result["warnings"])) == ("2", True)
        names = {"class_map": [{"class_id": 2, "class_name": "pallet"}]}
        await show(rig, "/label_info", names, "vision_msgs/msg/LabelInfo")

        async def is_named():
            return (await server.ok("detect_objects", topic="/boxes", labels=["pallets"]))["objects"]

        await until(is_named, "the class's name")


async def test_a_slow_detector_is_waited_for(rig, server):
    await show(rig, "/slow/boxes", {}, "vision_msgs/msg/Detection3DArray", late_sec=1.5)
    began = time.monotonic()
    result = await server.ok("detect_objects", topic="/slow/boxes")
    assert (result["objects"], time.monotonic() - began > 1.4) == ([], True)


async def test_a_frozen_detector_is_not_an_empty_room(rig, server):
    await server.ok("detect_objects")
    await rig.command("freeze", topic="/detections", how="repeat" if rig.ros_version == 1 else "silent")
    assert "unknown" in (await server.fails("SENSOR_STALE", "detect_objects"))["error"]


async def test_with_neither_source_it_says_how_to_get_one(rig, tmp_path):
    async with reins(rig, tmp_path, vision={"detector": "model"}) as server:
        refusal = await server.fails("CAPABILITY_UNAVAILABLE", "detect_objects")
    assert "[vision]" in refusal["remediation"]
    assert "vision_msgs" in refusal["remediation"]
