"""What stops a driven base, on the simulator."""

import json
import re
from contextlib import asynccontextmanager

import pytest
import yaml
from websockets.asyncio.client import connect

from tests.support.client import reins
from tests.support.robots import motions, start_afresh, twist, until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("monitors")

FENCE = {"frame": "map", "polygon": [[-1, -1], [2.9, -1], [2.9, 1], [-1, 1]]}
POSE = "geometry_msgs/PoseWithCovarianceStamped"
WALL_X, RADIUS, GAP = 3, 0.25, 0.3


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sim")
    async with sim_robot("ros1", folder, "--sim-time", module="tests.support.lockstep") as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server"), safety={"geofence": FENCE}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await rig.command("reset")
    await start_afresh(rig, shared_server)
    return shared_server


async def interrupted(rig, server, order, **details):
    started = await server.ok("move", direction="forward", distance_m=2, wait_sec=0)
    await until_moving(rig)
    await rig.command(order, **details)
    result = await server.fails(
        "SAFETY_STOP", "get_command_status", command_id=started["command_id"], wait_sec=30
    )
    await until(lambda: not any(rig.velocities()[-1][1:]), "a zero velocity")
    return result


async def test_it_brakes_in_time_for_a_wall_and_can_back_away(rig, server):
    result = await server.fails("SAFETY_STOP", "move", direction="forward", distance_m=2.85, speed_mps=0.5)
    assert result["stop_reason"] == "obstacle"
    assert GAP <= WALL_X - RADIUS - (await rig.command("state"))["x"] < GAP + 0.5
    assert not (await rig.command("contacts"))["contacts"]
    await server.ok("move", direction="backward", distance_m=0.1)


@pytest.mark.parametrize(
    ("order", "details", "reason"),
    [
        ("jump", {"x": 0.5}, "odometry_jump"),
        ("stall", {"on": True}, "no_progress"),
        ("clock_jump", {"by": -5}, "clock_jump"),
        ("scan", {"ranges": ["nan"] * 360}, "scan_blind"),
        ("scan", {"ranges": ["-inf"] + ["inf"] * 359}, "obstacle"),
        ("unlocalize", {}, "tf_unavailable"),
    ],
)
async def test_a_fault_stops_the_move_with_its_reason(rig, server, order, details, reason):
    assert (await interrupted(rig, server, order, **details))["stop_reason"] == reason


async def test_a_paused_clock_stops_the_move_before_the_odometry_is_called_stale(tmp_path):
    async with variant(tmp_path, "--sim-time", safety={"odom_stale_sec": 3}) as (rig, server):
        assert (await interrupted(rig, server, "pause", on=True))["stop_reason"] == "clock_paused"


async def test_a_course_across_the_geofence_is_refused_also_as_a_raw_arc(rig, server):
    refused = await server.fails("SAFETY_REJECTED", "move", direction="backward", distance_m=1.1)
    arc = twist(rig, linear={"x": 0.3}, angular={"z": 0.4})
    raw = await server.fails(
        "SAFETY_REJECTED", "publish_message", topic="/cmd_vel", message=arc, duration_sec=10
    )
    assert refused["rule"] == raw["rule"] == "safety.geofence"
    assert not motions(rig)


async def test_a_geofence_that_comes_to_lie_ahead_stops_the_move(rig, server):
    started = await server.ok("move", direction="forward", distance_m=2, wait_sec=0)
    await until_moving(rig)
    pose = {
        "header": {"frame_id": "map"},
        "pose": {"pose": {"position": {"x": 2.4}, "orientation": {"w": 1}}},
    }
    async with connect(rig.target["url"], proxy=None) as socket:  # As RViz would.
        await socket.send(json.dumps({"op": "advertise", "topic": "/initialpose", "type": POSE}))
        await socket.send(json.dumps({"op": "publish", "topic": "/initialpose", "msg": pose}))
        result = await server.fails(
            "SAFETY_STOP", "get_command_status", command_id=started["command_id"], wait_sec=30
        )
    assert result["stop_reason"] == "geofence"
    assert 2.4 < (await server.ok("get_state", frame="map"))["pose"]["x"] < 2.9


async def test_limits_on_distance_duration_and_battery(rig, server):
    slow, fast = twist(rig, linear={"x": 0.01}), twist(rig, linear={"z": 0.5})
    assert (await server.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=5.1))["limit"] == 5
    for message, seconds in ((slow, 10.1), (fast, 3600)):
        await server.fails(
            "SAFETY_REJECTED", "publish_message", topic="/cmd_vel", message=message, duration_sec=seconds
        )
    await rig.command("battery", percent=14)

    async def is_low():
        return (await server.ok("get_state"))["battery"]["percent"] == 14

    await until(is_low)
    assert (await server.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=0.1))["value"] == 14
    assert not motions(rig)


async def test_a_base_that_does_not_move_is_no_success(rig, server):
    result = await server.fails("SAFETY_STOP", "move", direction="left", distance_m=0.2)
    assert "holonomic" in result["error"]
    await rig.command("stall", on=True)
    raw = await server.fails(
        "ROBOT_ERROR", "publish_message", topic="/cmd_vel", message=twist(rig, linear={"x": 0.2})
    )
    assert (raw["published"], raw["stop_reason"]) == (True, "no_progress")


@asynccontextmanager
async def variant(folder, *flags, **settings):
    async with sim_robot("ros2", folder, *flags) as rig, reins(rig, folder, **settings) as server:
        yield rig, server


async def test_an_approval_tells_of_an_obstacle_further_along_the_path(tmp_path):
    async with variant(tmp_path, mode="real") as (rig, server):
        far, near = [
            await server.fails("PENDING_CONFIRMATION", "move", direction="forward", distance_m=metres)
            for metres in (2.6, 2.3)
        ]
        assert re.search(r"an obstacle after 2\.[78] m, so the base may stop short", far["summary"])
        assert "obstacle" not in near["summary"]
        assert not motions(rig)


async def test_a_clock_jump_that_shows_first_in_a_sensor_is_no_stale_sensor(tmp_path):
    async with variant(tmp_path, "--sim-time") as (rig, server):
        await rig.command("clock_jump", by=100)
        started = await server.ok("move", direction="forward", distance_m=2, wait_sec=0)
        await until_moving(rig)
        await rig.command("freeze", topic="/clock", how="silent")
        await rig.command("clock_jump", by=-50)
        result = await server.fails(
            "SAFETY_STOP", "get_command_status", command_id=started["command_id"], wait_sec=30
        )
        assert result["stop_reason"] == "clock_jump"
        await until_stopped(rig)


async def test_stamps_are_in_simulated_time_in_a_namespace(tmp_path):
    async with variant(tmp_path, "--sim-time", "--namespace", "tb1") as (rig, server):
        result = await server.ok("move", direction="forward", distance_m=0.1)
        assert (result["topic"], result["blind"]) == ("/tb1/cmd_vel", False)
        driving = [
            entry["message"]
            for entry in rig.received("/tb1/cmd_vel")
            if entry["message"]["twist"]["linear"]["x"]
        ]
        assert driving
        assert all(0 < message["header"]["stamp"]["sec"] < 200 for message in driving)


async def test_turtlesim_moves_and_says_that_it_is_blind(tmp_path):
    async with variant(tmp_path, "--turtlesim") as (rig, server):
        result = await server.ok("move", direction="forward", distance_m=0.2)
        assert (result["topic"], result["blind"]) == ("/turtle1/cmd_vel", True)
        assert (await rig.command("state"))["x"] == pytest.approx(0.2, abs=0.01)
        await server.fails("CAPABILITY_UNAVAILABLE", "get_laser_scan")
        async with reins(rig, tmp_path / "real", mode="real") as asking:
            assert "blind" in (await asking.call("move", direction="forward", distance_m=0.2))["summary"]
        async with reins(rig, tmp_path / "strict", safety={"require_scan": True}) as strict:
            await strict.fails("CAPABILITY_UNAVAILABLE", "move", direction="forward", distance_m=0.2)


async def test_behind_a_mux_the_input_is_asked_for_and_the_output_never_used(tmp_path):
    async with variant(tmp_path, "--twist-mux") as (rig, server):
        result = await server.fails("CAPABILITY_UNAVAILABLE", "move", direction="forward", distance_m=0.1)
        assert result["candidates"] == ["/joy_vel", "/key_vel", "/nav_vel"]
        raw = await server.fails(
            "SAFETY_REJECTED", "publish_message", topic="/cmd_vel", message=twist(rig, linear={"x": 0.1})
        )
        assert raw["rule"] == "mux_output"
        assert not motions(rig)
        async with reins(rig, tmp_path / "set", **yaml.safe_load(result["setting"])) as configured:
            await configured.ok("move", direction="forward", distance_m=0.1)
        await until_stopped(rig)
        assert (await rig.command("state"))["x"] == pytest.approx(0.1, abs=0.01)
