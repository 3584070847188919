"""The main job, on the simulator and on real ROS 1 and ROS 2."""

import itertools
import json
import math
import random

import pytest

from tests.support.bridged import BRIDGE
from tests.support.robots import motions, twist, until_moving, until_stopped
from tests.support.waiting import until


async def test_discovery_finds_the_base_by_its_wiring(rig, server):
    found = await server.ok("get_capabilities")
    base = found["capabilities"]["base"]
    assert (found["connected"], found["ros_version"]) == (True, rig.ros_version)
    assert (base["confidence"], base["topic"]) == ("CONFIRMED", "/cmd_vel")
    assert base["type"].endswith("TwistStamped" if rig.stamped else "Twist")
    assert found.get("simulated", False) == (rig.target["url"].startswith("ws://") and not BRIDGE)


async def test_a_metre_ends_within_a_centimetre_and_within_the_limits(rig, server):
    result = await server.ok("move", direction="forward", distance_m=1)
    truth = await rig.command("state")
    assert math.dist((truth["x"], truth["y"]), (1, 0)) < 0.01
    assert result["distance_traveled_m"] == pytest.approx(truth["x"], abs=0.002)
    assert (result["state"], result["done"], result["stopped"], result["blind"]) == (
        "SUCCEEDED",
        True,
        True,
        False,
    )
    speeds = [vx for _, vx, _, _ in rig.velocities()]
    assert max(speeds) == 0.25
    assert speeds[-1] == 0
    # A tick is 0.05 s and may stretch to 0.1 s; rosbridge on ROS 1 may also replay the first few.
    assert max(after - before for before, after in itertools.pairwise([0, *speeds])) <= 0.5 * 0.1 + 1e-9


@pytest.mark.parametrize(("direction", "degrees"), [("rotate_left", 270), ("rotate_right", -360)])
async def test_a_turn_goes_the_long_way_and_ends_within_a_degree(rig, server, direction, degrees):
    result = await server.ok("move", direction=direction, angle_deg=abs(degrees), speed_rps=1)
    assert math.degrees((await rig.command("state"))["yaw"]) == pytest.approx(degrees, abs=1)
    assert result["angle_turned_deg"] == pytest.approx(degrees, abs=1)


async def test_a_raw_velocity_is_held_and_then_zeroed(rig, server):
    result = await server.ok("publish_message", topic="cmd_vel", message=twist(rig, linear={"x": -0.1}))
    speeds = [vx for _, vx, _, _ in rig.velocities()]
    assert (min(speeds), speeds[-1]) == (-0.1, 0)
    assert result["distance_traveled_m"] == pytest.approx(-(await rig.command("state"))["x"], abs=0.003)
    assert (result["published"], result["stopped"]) == (True, True)


async def test_a_rival_is_refused_and_one_that_starts_later_stops_the_move(rig, server):
    started = await server.ok("move", direction="rotate_left", angle_deg=1000, wait_sec=0)
    await until_moving(rig)
    await rig.command("rival", vx=0.005)
    ended = await server.fails(
        "SAFETY_STOP", "get_command_status", command_id=started["command_id"], wait_sec=30
    )
    assert ended["stop_reason"] == "rival_publisher"
    ours = len([velocity for velocity in motions(rig) if velocity[1] != pytest.approx(0.005)])
    refused = await server.fails("BUSY", "move", direction="forward", distance_m=0.2)
    assert "Another node" in refused["error"]
    assert len([velocity for velocity in motions(rig) if velocity[1] != pytest.approx(0.005)]) == ours
    await rig.command("rival", vx=None)

    async def is_free():
        return (await server.call("move", direction="rotate_left", angle_deg=5))["success"]

    await until(is_free, "a move once the rival has gone")


async def test_a_scan_tells_too_close_from_clear_and_invalid(rig, server):
    await rig.command("scan", ranges=[1.1, "inf", "nan", "-inf", 2.5])

    async def overridden():
        scan = await server.ok("get_laser_scan", include_raw_ranges=True)
        return scan if scan["beam_count"] == 5 else None

    scan = await until(overridden)
    assert (scan["too_close_count"], scan["invalid_beam_count"], scan["no_return_count"]) == (1, 1, 1)
    assert scan["nearest"]["too_close"]
    assert scan["sectors"][scan["nearest"]["sector"]]["status"] == "too_close"
    assert scan["farthest"]["range_m"] == 2.5
    assert scan["ranges"] == [1.1, "inf", "nan", "-inf", 2.5]
    await server.fails("SAFETY_REJECTED", "move", direction="rotate_left", angle_deg=90)
    assert not motions(rig)


async def test_a_misspelt_topic_is_not_waited_for_or_created(server):
    result = await server.fails("NOT_FOUND", "echo_topic", topic="/scann")
    assert result["suggestions"][0] == "/scan"
    assert [topic["name"] for topic in (await server.ok("list_topics", filter="scan"))["topics"]] == ["/scan"]


async def test_three_seconds_of_odometry_are_a_rate_and_statistics(server):
    result = await server.ok("echo_topic", topic="/odom", duration_sec=3)
    assert len(json.dumps(result, separators=(",", ":"))) < 4000
    # Every test robot publishes at 50 Hz, except while it is held up. Then its messages span less than 3 s.
    assert 0.75 * result["received"] / 3 <= result["rate_hz"] <= 1.05 * 50
    assert result["received"] > 30
    assert result["stats"]["twist.twist.linear.x"]["mean"] == pytest.approx(0, abs=1e-3)
    assert len(result["messages"]) == 1


async def test_no_sequence_of_calls_gets_an_excessive_velocity_onto_the_wire(rig, server):
    chance = random.Random(20261225)
    name = "TwistStamped" if rig.stamped else "Twist"
    topics = [
        "/cmd_vel",
        "cmd_vel",
        "//cmd_vel",
        "/cmd_vel/",
        " /cmd_vel ",
        "/./cmd_vel",
        "~/cmd_vel",
        "/CMD_VEL",
    ]
    types = [None, f"geometry_msgs/{name}", f"geometry_msgs/msg/{name}", f" geometry_msgs/{name}"]
    types += ["geometry_msgs/Accel", "geometry_msgs/AccelStamped", "std_msgs/String", name]
    excessive = [
        "1.01",
        "-1.01",
        "100",
        "1e308",
        "1e999",
        "-1e999",
        "NaN",
        "Infinity",
        '"100"',
        '"NaN"',
        "true",
        "9" * 400,
    ]
    for _ in range(150):
        part, axis = chance.choice(["linear", "angular"]), chance.choice("xyz")
        call = {"topic": chance.choice(topics), "msg_type": chance.choice(types)}
        kind = chance.random()
        if kind < 0.03:
            message = twist(rig, angular={"z": chance.uniform(-1, 1)})
            await server.ok("publish_message", topic="/cmd_vel", message=message, duration_sec=0.1)
            continue
        before = len(motions(rig))
        if kind < 0.1:
            await server.fails(
                "SAFETY_REJECTED",
                "move",
                direction="forward",
                distance_m=1,
                speed_mps=chance.uniform(0.51, 99),
            )
        elif kind < 0.2:  # Each axis is within the limit, but not the speed.
            message = twist(rig, linear={"x": 0.4, "y": chance.choice([0.4, -0.4])})
            assert not (await server.call("publish_message", message=message, **call))["success"]
        else:
            text = json.dumps(twist(rig, **{part: {axis: "?"}})).replace('"?"', chance.choice(excessive))
            result = await server.call("publish_message", message=text, **call)
            assert result.get("error_code") in ("SAFETY_REJECTED", "INVALID_ARGUMENT", "NOT_FOUND"), (
                text,
                result,
            )
        assert len(motions(rig)) == before
    await until_stopped(rig)
    twists = [entry["message"].get("twist", entry["message"]) for entry in rig.received("/cmd_vel")]
    assert any(message["angular"]["z"] for message in twists)
    for message in twists:
        assert not any([*message["linear"].values(), message["angular"]["x"], message["angular"]["y"]])
        assert abs(message["angular"]["z"]) <= 1


async def test_a_quarter_circle_ends_within_two_centimetres(rig, server, record_property):
    await server.ok("move", direction="arc_left", radius_m=0.5, angle_deg=90)
    truth = await rig.command("state")
    record_property("miss_m", miss_m := math.dist((truth["x"], truth["y"]), (0.5, 0.5)))
    assert miss_m < 0.02


async def test_a_triangle_closes_within_three_centimetres(rig, server, record_property):
    for _ in range(3):
        await server.ok("move", direction="forward", distance_m=0.5, speed_mps=0.4)
        await server.ok("move", direction="rotate_left", angle_deg=120, speed_rps=1)
    truth = await rig.command("state")
    record_property("miss_m", miss_m := math.hypot(truth["x"], truth["y"]))
    assert miss_m < 0.03
