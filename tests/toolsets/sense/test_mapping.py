"""Real maps, from the file to the picture, and a drive across one."""

import base64
import io
import json

import numpy as np
import pytest
import yaml
from PIL import Image

from tests.support.client import reins
from tests.support.shared import shared
from tests.support.sim import sim_robot


async def look(server, **arguments):
    reply = await server.client.call_tool("get_map", arguments)
    blocks = {block.type: block for block in reply.content}
    picture = Image.open(io.BytesIO(base64.b64decode(blocks["image"].data)))
    return json.loads(blocks["text"].text), np.asarray(picture.convert("RGB")).astype(int)


def expected_cells(name):
    expected = json.loads(shared("corpus/expected.json").read_text())["maps"][name]
    return {"uncertain": 0, **{state: expected[state] for state in ("occupied", "free", "unknown")}}


async def test_the_robot_crosses_the_turtlebot3_world_without_contact(tmp_path):
    name = "maps/turtlebot3_world/map.yaml"
    flags = ("--map", shared(f"corpus/{name}"), "--start", -1.9, -0.5, 0)
    async with sim_robot("ros2", tmp_path, *flags) as rig, reins(rig, tmp_path) as server:
        await server.ok("save_place", name="west $1")
        started = await server.ok("navigate", x=1.8, y=0.5, wait_sec=1)
        result, pixels = await look(server)
        assert result["cells"] == expected_cells(name)
        assert (result["path_from"] is not None, result["places"][0]["name"]) == (True, "west $1")
        assert (abs(pixels - (10, 143, 60)).max(axis=2) < 10).sum() > 300, "the path is drawn in green"
        await server.ok("get_command_status", command_id=started["command_id"], wait_sec=120)
        state = await rig.command("state")
        assert (state["x"], state["y"]) == pytest.approx((1.8, 0.5), abs=0.06)
        assert (await rig.command("contacts"))["contacts"] == 0
        cells = (await server.ok("echo_topic", topic="/map"))["messages"][0]["data"]
        assert cells == {"length": 384 * 384, "first": [-1] * 4}, "a large map is never unpacked"
    async with (
        sim_robot("ros1", tmp_path, "--map", shared("corpus/maps/depot/depot.yaml")) as rig,
        reins(rig, tmp_path, mode="readonly") as server,
    ):
        result, _ = await look(server, radius_m=3)
        assert result["cells"] == expected_cells("maps/depot/depot.yaml")
        assert result["shown"]["x"] == pytest.approx(
            [result["pose"]["x"] + side for side in (-3, 3)], abs=0.01
        )
        assert (await server.ok("list_places"))["places"] == [], "a place belongs to its own map"
        await server.fails("INVALID_ARGUMENT", "get_map", topic="/odom")
        await server.fails("PERMISSION_DENIED", "navigate", x=2, y=2)


async def test_a_robot_without_a_map_says_so(tmp_path):
    async with (
        sim_robot("ros2", tmp_path, "--without", "localization") as rig,
        reins(rig, tmp_path) as server,
    ):
        await server.fails("CAPABILITY_UNAVAILABLE", "get_map")
        await server.fails("CAPABILITY_UNAVAILABLE", "navigate", x=1, y=0)


async def test_a_saved_map_is_the_file_that_was_loaded(tmp_path):
    original = shared("corpus/maps/turtlebot3_world/map.yaml")
    flags = ("--map", original, "--start", -1.9, -0.5, 0)
    async with sim_robot("ros2", tmp_path, *flags) as rig, reins(rig, tmp_path, mode="readonly") as server:
        await server.ok("save_map", output_path="floor 2: west.v1")
        path = server.home / "maps/floor 2: west.v1.yaml"
        saved, loaded = (yaml.safe_load(each.read_bytes()) for each in (path, original))
        assert (saved["resolution"], saved["origin"]) == (loaded["resolution"], loaded["origin"])
        picture = path.parent / saved["image"]
        with Image.open(picture) as ours, Image.open(original.parent / loaded["image"]) as theirs:
            assert ours.tobytes() == theirs.tobytes()
        path.unlink()
        await server.fails("INVALID_ARGUMENT", "save_map", output_path=str(picture))
        await server.fails("PERMISSION_DENIED", "save_map", output_path=f"{picture}/a/b")
        assert list(path.parent.iterdir()) == [picture]
        named = await server.ok("save_map")
        assert {named["output_path"], named["image_path"]} < set(map(str, path.parent.iterdir()))


async def test_a_zone_is_drawn_and_a_planned_path_through_it_is_refused(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path) as server:
        _, before = await look(server)
        await server.ok(
            "set_keep_out_zone", name="$wet$", polygon=[[0.6, -0.3], [0.7, -0.3], [0.7, 0.3], [0.6, 0.3]]
        )
        result, after = await look(server)
        assert (result["zones"], (before != after).any()) == (["$wet$"], True)
        assert "planned path" in (await server.fails("SAFETY_REJECTED", "navigate", x=1.3, y=0))["error"]
        assert rig.received("/navigate_to_pose") == []
        await server.ok("navigate", x=-0.4, y=0)


async def test_a_place_in_the_wrong_units_gets_a_warning(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path) as server:
        assert "warnings" not in await server.ok("save_place", name="desk", x=1, y=-2, yaw=6.2832)
        for x, y in ((430, 0), (-430, 0), (0, 430), (0, -430)):
            (warning,) = (await server.ok("save_place", name="far", x=x, y=y))["warnings"]
            assert warning.startswith(f"({x}, {y}) is outside the map.")
        (warning,) = (await server.ok("save_place", name="desk", x=1, y=-2, yaw=90))["warnings"]
        assert warning == "yaw is in radians, so 90 is a heading of 117°. For 90°, give 1.571."


async def test_a_place_is_saved_by_coordinates_and_renamed(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path) as server:
        await server.ok("save_place", name="desk", x=1, y=-2, yaw=7)
        await server.ok("save_place", name="bin", yaw=1)
        for refused in ({"rename_to": "BIN"}, {"x": 1}, {"forget": True, "rename_to": "a"}):
            await server.fails("INVALID_ARGUMENT", "save_place", name="desk", **refused)
        await server.ok("save_place", name="Desk", rename_to="table")
        assert (await server.ok("list_places"))["places"] == [
            {"name": "bin", "x": 0, "y": 0, "yaw": 1},
            {"name": "table", "x": 1, "y": -2, "yaw": 0.7168},
        ]
