"""Errands on the simulator, through an MCP client, judged by where the block and the robot truly are."""

import base64
import io
import json
import math

import pytest
from PIL import Image

from tests.support.client import reins
from tests.support.errand import DOCK, WORKBENCH, robot_at, run_errand
from tests.support.sim import sim_robot
from tests.support.waiting import until


async def test_the_whole_errand_runs_on_one_approval(tmp_path):
    async with robot_at(DOCK, tmp_path, "--seed", 3, mode="real", default_scaling=0.4) as (rig, server):
        card, answer, is_done = await run_errand(rig, server)
        approvals = [entry for entry in server.audit() if entry["event"] == "approval"]
    result = json.loads(answer.content[-1].text)
    assert (result["success"], is_done, len(approvals)) == (True, True, 1), json.dumps(result)
    picture, _ = answer.content
    assert (picture.mime_type, result["steps"][4]["picture_index"]) == ("image/jpeg", 0)
    assert [line[0] for line in card["summary"].split("\n") if "Not fixed in advance" in line] == ["3", "4"]


async def test_moveit_knows_what_is_held_and_a_block_that_is_taken_away_is_missed(tmp_path):
    async with robot_at(WORKBENCH, tmp_path, "--moveit", dialect="ros1", default_scaling=0.5) as (
        rig,
        server,
    ):
        assert (await server.ok("pick", label="block"))["holding"] is True
        truth = await rig.command("state")
        assert (truth["move_group"]["attached"], truth["block"][2] > 0.3) == (["block"], True)
        assert truth["arm"]["contacts"] == ["block"]
        await rig.command("block", x=0, y=0, z=0.02)
        assert (await server.fails("ROBOT_ERROR", "place", on="tray"))["stop_reason"] == "dropped"
        scene = (await rig.command("state"))["move_group"]
        assert (scene["objects"], scene["attached"]) == ([], [])
        await server.fails("NOT_FOUND", "pick", label="block")


async def test_the_robot_stands_off_from_what_it_sees(tmp_path):
    async with robot_at((0.8, -0.8, -0.2), tmp_path) as (rig, server):
        seen = (await server.ok("navigate", object="potted plant", stand_off_m=0.9))["object"]["position"]
        truth = await rig.command("state")
    assert math.dist((seen["x"], seen["y"]), (2.6, -1.2)) < 0.3
    assert math.dist((truth["x"], truth["y"]), (seen["x"], seen["y"])) == pytest.approx(0.9, abs=0.08)
    assert math.atan2(seen["y"] - truth["y"], seen["x"] - truth["x"]) == pytest.approx(truth["yaw"], abs=0.12)


async def test_a_dry_run_draws_the_route_on_the_map(tmp_path):
    def green_pixels(answer):
        colours = (
            Image.open(io.BytesIO(base64.b64decode(answer.content[0].data))).convert("RGB").getcolors(2**24)
        )
        return sum(count for count, (red, green, blue) in colours if green > 100 > max(red, blue))

    async with robot_at((0, 0, 0), tmp_path) as (rig, server):
        short, long = [
            await server.client.call_tool(
                "run_mission",
                {"steps": [{"tool": "navigate", "arguments": {"x": x, "y": 0}}], "dry_run": True},
            )
            for x in (1, 4.3)
        ]
        assert not rig.velocities()
    assert green_pixels(long) > 3 * green_pixels(short) > 0


async def test_a_chassis_at_14_percent_docks_and_only_charging_counts(tmp_path):
    async with (
        sim_robot("yunji", tmp_path, "--start", -1.5, -1.5, 3.14) as rig,
        reins(rig, tmp_path) as server,
    ):
        await rig.command("battery", percent=14)
        await rig.command("dock_power", on=False)
        assert (await server.fails("ROBOT_ERROR", "navigate", place="dock"))["charging"] is False
        await rig.command("dock_power", on=True)

        async def is_charging():
            return (await server.ok("get_state"))["battery"]["charging"]

        await until(is_charging)
        await server.ok("undock")
        truth = await rig.command("state")
    assert (truth["charging"], truth["x"]) == (False, pytest.approx(-1.5, abs=0.1))


async def test_preflight_names_each_silent_sensor_and_inactive_node(tmp_path):
    silent = ["/camera/image_raw/compressed", "/camera/depth/image_raw", "/detections", "/battery_state"]
    async with robot_at((0, 0, 0), tmp_path) as (rig, server):
        for topic in silent:
            await rig.command("freeze", topic=topic, how="silent")
        assert (await server.ok("set_node_state", node="/bt_navigator", state="inactive"))[
            "state"
        ] == "inactive"
        report = await server.ok("preflight")
    checks = {each["name"]: each for each in report["checks"]}
    assert (report["ready"], checks["all_sensors"]["status"]) == (False, "fail")
    assert sorted(checks["all_sensors"]["detail"].rstrip(".").split(": ")[1].split(", ")) == sorted(silent)
    assert (checks["lifecycle"]["status"], checks["lifecycle"]["detail"]) == (
        "fail",
        "/bt_navigator is inactive.",
    )
