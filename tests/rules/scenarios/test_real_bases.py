"""What real stacks showed of a base: slip, weak brakes, a clock of its own, and a driver that starts late."""

import asyncio
import math
import random
from functools import partial

import pytest

from reins_mcp.components.base.braking import UNPROVEN_MPS2, BrakingEstimate, BrakingMeter
from reins_mcp.robot.feeds import Reading
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.rover import CORRIDOR, Rover
from tests.rules.stand_ins.vehicles import Base, Navigation

METRE = {"direction": "forward", "distance_m": 1}
AT_THE_WALL = {"direction": "forward", "distance_m": 4.5, "speed_mps": 0.5, "wait_sec": 100}
WALL_M, RADIUS_M = 4.0, 0.25


async def check(server, name):
    return next(each for each in (await server.ok("preflight"))["checks"] if each["name"] == name)


@pytest.mark.parametrize("free_m", [0, 0.3, 0.7, 0.93])
@scenario(Rover)
async def test_a_base_that_is_held_reports_no_success(graph, server, free_m):
    rover = graph.parts[0]
    rover.held_beyond_m = free_m
    answer = await server.fails("SAFETY_STOP", "wheels slip", "move", **METRE)
    assert (answer["stop_reason"], rover.command[0]) == ("wheel_slip", 0)
    assert rover.x < free_m + 0.2


@scenario(Rover)
async def test_a_turn_on_ice_reports_no_success(graph, server):
    graph.parts[0].grip = 0.3
    await server.fails("SAFETY_STOP", "counted a turn", "move", direction="rotate_left", angle_deg=90)
    assert graph.parts[0].yaw < 1


@scenario(Rover)
async def test_a_wheel_of_the_wrong_size_is_a_warning(graph, server):
    graph.parts[0].grip = 0.95
    assert "0.10 m less" in (await server.ok("move", direction="forward", distance_m=2))["warnings"][-1]


@scenario(partial(Rover, has_scan=False), lambda site: Navigation(site, site.graph.parts[0]))
async def test_without_a_scan_the_localization_tells_of_slip(graph, server):
    rover = graph.parts[0]
    rover.held_beyond_m = 0

    def corrected(message):
        to_odom = message["transforms"][0]["transform"]
        return {
            "transforms": [
                message["transforms"][0]
                | {"transform": to_odom | {"translation": {"x": -rover.x, "y": 0, "z": 0}}}
            ]
        }

    graph.alter("/tf", corrected)
    await server.fails("SAFETY_STOP", "the localization shows 0.0", "move", **METRE)


@pytest.mark.no_cover
@pytest.mark.parametrize("noise_m", [0.0, 0.02])
@scenario(Rover)
async def test_free_moves_raise_no_alarm(graph, server, noise_m):
    rover, chance = graph.parts[0], random.Random(1)
    rover._noise_m = noise_m
    for _ in range(10):
        x, y, yaw = rover.truth
        way = "forward" if (x - 0.5) * math.cos(yaw) + y * math.sin(yaw) < 0 else "backward"
        moved = await server.ok("move", direction=way, distance_m=chance.uniform(0.1, 0.9), speed_mps=0.5)
        turned = await server.ok("move", direction="rotate_left", angle_deg=chance.uniform(10, 120))
        assert (moved.get("warnings"), turned.get("warnings")) == (None, None)


@scenario(partial(Rover, walls=CORRIDOR))
async def test_a_corridor_that_shows_no_motion_raises_no_alarm(graph, server):
    await server.ok("move", direction="forward", distance_m=3)
    assert graph.parts[0].truth[0] == pytest.approx(3, abs=0.01)


@scenario(Rover)
async def test_a_scan_that_matches_nothing_raises_no_alarm(graph, server):
    chance = random.Random(0)
    graph.alter("/scan", lambda scan: scan | {"ranges": [chance.uniform(2, 7) for _ in scan["ranges"]]})
    await server.ok("move", **METRE)
    assert graph.parts[0].truth[0] == pytest.approx(1, abs=0.01)


@scenario(partial(Rover, braking=0.15))
async def test_weak_brakes_stop_short_of_a_wall_and_are_then_counted_on(graph, server):
    rover = graph.parts[0]
    for least_gap_m in (0.03, 0.3):
        rover.truth = [0.0, 0.0, 0.0]
        await asyncio.sleep(1)
        answer = await server.fails("SAFETY_STOP", "obstacle", "move", **AT_THE_WALL)
        assert WALL_M - RADIUS_M - rover.truth[0] > least_gap_m
        assert (answer["stopped"], answer["braking_mps2"]) == (True, pytest.approx(0.15, abs=0.02))
        assert "measured to brake at only 0.1" in answer["warnings"][-1]


@scenario(partial(Rover, braking=0.15))
async def test_a_stop_waits_for_a_base_that_is_still_braking(graph, server):
    await server.ok("move", direction="forward", distance_m=3, speed_mps=0.5, wait_sec=2)
    assert (await server.ok("stop"))["stopped"] is True
    assert graph.parts[0].velocity[0] == 0


@scenario(partial(Rover, braking=0.15))
async def test_a_base_that_brakes_well_again_is_counted_on_again(graph, server):
    assert (await server.ok("move", **METRE, speed_mps=0.4))["braking_mps2"] < 0.2
    graph.parts[0].braking = 2.0
    await server.ok("move", **METRE, wait_sec=2)
    await server.ok("stop")
    assert "braking_mps2" not in await server.ok("move", direction="forward", distance_m=0.3)


@scenario(partial(Rover, braking=2.0))
async def test_good_brakes_are_no_warning(graph, server):
    assert "warnings" not in await server.ok("move", **METRE, speed_mps=0.5)
    answer = await server.fails("SAFETY_STOP", "obstacle", "move", **AT_THE_WALL)
    assert not {"warnings", "braking_mps2"} & set(answer)
    assert answer["value"] <= answer["limit"] == pytest.approx(0.3 + answer["braking_distance_m"], abs=0.002)
    assert (answer["braking_distance_m"] > 0.2, abs(answer["bearing_deg"]) < 10) == (True, True)
    assert max(each.get("twist", each)["linear"]["x"] for each in commands(graph)[-3:]) == 0.5


@scenario(partial(Rover, rate=0.0))
async def test_a_simulation_that_is_paused_from_the_start_is_called_so(graph, server):
    assert "simulation is paused:" in (await check(server, "clock_skew"))["detail"]
    await server.fails("ROBOT_NOT_READY", "simulation is paused:", "move", **METRE)
    assert not commands(graph)


@scenario(partial(Rover, rate=1.0))
async def test_a_pause_in_mid_move_is_told_from_a_dead_bridge(graph, server):
    moving = server.fails("SAFETY_STOP", "simulation is paused:", "move", **METRE)
    assert (await during(graph, moving, setattr, graph.parts[0], "rate", 0.0))["stopped"] is None


@scenario(partial(Rover, rate=0.3, braking=0.5, has_scan=False))
async def test_a_slow_simulation_is_given_its_time(graph, server):
    await server.ok("move", direction="forward", distance_m=2, speed_mps=0.2, wait_sec=200)
    assert graph.parts[0].truth[0] == pytest.approx(2, abs=0.01)
    await server.ok("move", direction="backward", distance_m=2, speed_mps=0.5, wait_sec=5)
    assert (await server.ok("stop"))["stopped"] is True


@pytest.mark.no_cover
@scenario(partial(Rover, rate=0.02, has_scan=False))
async def test_a_simulation_that_crawls_meets_a_deadline_in_real_time(graph, server):
    started = asyncio.get_running_loop().time()
    await server.fails("TIMEOUT", "did not finish", "move", **METRE, wait_sec=600)
    assert 200 < asyncio.get_running_loop().time() - started < 260


@pytest.mark.parametrize(("rate", "status"), [(0.7, "fail"), (1.0, "warn")])
@scenario(partial(Rover, rate=0.7), lambda site: site.graph.remove("/clock"))
async def test_a_clock_that_is_not_bridged_is_named(graph, server, rate, status):
    graph.parts[0].rate = rate
    finding = await check(server, "clock_skew")
    assert (finding["status"], "/clock" in finding["remediation"]) == (status, True)
    answer = await server.approved("move", **METRE)
    assert ("/clock" in answer.get("remediation", "")) == (status == "fail")


@scenario(Rover)
async def test_a_lidar_whose_frame_is_not_in_tf_is_fresh_and_the_frame_is_named(graph, server):
    graph.stream("/publisher", "/tf", "tf2_msgs/msg/TFMessage", lambda: {"transforms": []})
    graph.alter("/scan", lambda scan: scan | {"header": graph.header("robot/lidar_link/lidar")})
    graph.parts[0].truth[0] = -1.5
    await asyncio.sleep(5)
    scan = await server.ok("get_laser_scan")
    assert (scan["stale"], "base_link to robot/lidar_link/lidar" in scan["warnings"][0]) == (False, True)
    refusal = await server.fails("SAFETY_REJECTED", "robot/lidar_link/lidar", "move", **METRE)
    assert "in its path" not in refusal["error"]


@pytest.mark.parametrize("moves_back", [True, False])
@scenario(partial(Rover, rate=1.0))
async def test_a_reset_of_the_world_leaves_the_distance_as_it_was(graph, server, moves_back):
    rover = graph.parts[0]
    rover.x, rover.seconds = 4.0, 100.0
    await asyncio.sleep(1)
    started = await server.ok("move", direction="forward", distance_m=2, wait_sec=2.5)
    travelled, rover.seconds = rover.truth[0], 1.0
    rover.x = 0.0 if moves_back else rover.x
    ended = await server.fails(
        "SAFETY_STOP", "jumped", "get_command_status", command_id=started["command_id"], wait_sec=9
    )
    assert ended["distance_traveled_m"] == pytest.approx(travelled, abs=0.02)


@pytest.mark.parametrize(("seconds", "status", "words"), [(0.5, "pass", "is 0.5"), (30.0, "warn", "15.0 m")])
@scenario(Rover, scheme="ws", ros_version=1)
async def test_a_long_command_timeout_is_a_warning_with_its_distance(graph, server, seconds, status, words):
    graph.declare("", cmd_vel_timeout=seconds)
    finding = await check(server, "network_loss")
    assert (finding["status"], words in finding["detail"]) == (status, True)


@pytest.mark.parametrize("period_sec", [0.1, 0.45])
@scenario(lambda site: Navigation(site, Rover(site)))
async def test_a_base_that_only_our_zeros_hold_against_a_joystick_is_not_stopped(graph, server, period_sec):
    rover, forward = graph.parts[0], {"linear": {"x": 0.1}, "angular": {}}

    async def joystick():
        while True:
            graph.emit("/cmd_vel", {"twist": forward} | forward)
            await asyncio.sleep(period_sec)

    rover.drive_from_elsewhere()
    pushing = asyncio.create_task(joystick())
    answer = await server.fails("ROBOT_ERROR", "Another node is commanding the base on /cmd_vel", "stop")
    assert (answer["stopped"], rover.velocity[0]) == (False, 0)
    pushing.cancel()
    assert (await server.ok("stop"))["stopped"] is True


@scenario(Rover)
async def test_odometry_that_turns_invalid_in_mid_move_measures_no_braking(graph, server):
    def invalid(odometry):
        odometry["pose"]["pose"]["position"]["x"] = math.nan
        return odometry

    answer = await during(graph, server.approved("move", **METRE), graph.alter, "/odom", invalid)
    assert (answer["state"], graph.parts[0].command[0]) == ("SAFETY_STOP", 0)
    assert "braking_mps2" not in answer


@pytest.mark.parametrize(("seconds", "proven"), [(1, 0.5), (0, UNPROVEN_MPS2)])
def test_a_fall_of_speed_proves_braking_only_if_time_has_passed(seconds, proven):
    brakes, still = BrakingEstimate(), dict.fromkeys("xyz", 0.0)
    meter = BrakingMeter(brakes)
    for stamp, speed in ((5, 0.5), (5 + seconds, 0.0)):
        message = {
            "header": {"stamp": {"sec": stamp, "nanosec": 0}, "frame_id": "odom"},
            "child_frame_id": "base_link",
            "pose": {"pose": {"position": still, "orientation": still | {"w": 1.0}}},
            "twist": {"twist": {"linear": still | {"x": speed}, "angular": still}},
        }
        meter.take(Reading(message, 1.0, 1.0))
    assert brakes.proven == proven


@pytest.mark.parametrize(
    ("rate", "reason", "advice"),
    [(0.0, "clock_paused", "Resume"), (0.2, "odometry_stale", "too slow"), (3, "odometry_stale", "driver")],
)
@scenario(partial(Rover, rate=0.2))
async def test_stale_odometry_in_a_slow_simulation_gets_its_true_reason(graph, server, rate, reason, advice):
    def fall_silent():
        last = graph.parts[0].odometry()
        graph.alter("/odom", lambda _: last)
        asyncio.get_running_loop().call_later(0.25, setattr, graph.parts[0], "rate", rate)

    answer = await during(graph, server.approved("move", **METRE), fall_silent)
    assert (answer["stop_reason"], advice in answer["remediation"]) == (reason, True), answer
    assert "since /odom gave no fresh" in str((await server.ok("stop"))["warnings"])


@scenario(partial(Rover, has_scan=False))
async def test_odometry_without_stamps_that_falls_silent_is_stale(graph, server):
    graph.alter("/odom", lambda odometry: odometry | {"header": {"frame_id": "odom"}})
    moving = server.fails("SAFETY_STOP", "old", "move", **METRE)
    answer = await during(graph, moving, graph.begin_fault, "silent", "/odom", 5)
    assert (answer["stop_reason"], graph.parts[0].command[0]) == ("odometry_stale", 0)


@scenario(partial(Rover, has_scan=False))
async def test_a_lone_topic_called_takeoff_makes_no_aircraft(graph, server):
    graph.stream("/gearbox", "/power/takeoff", "std_msgs/msg/Bool")
    await asyncio.sleep(10)
    assert [each["kind"] for each in (await server.ok("get_capabilities"))["components"]] == ["base"]


@scenario(sites={"/cart": [partial(Rover, has_scan=False)]}, base={"cmd_vel_topic": "/cmd_vel_in"})
async def test_a_configured_topic_that_nobody_reads_makes_no_base_another_robot_s(graph, server):
    graph.stream("/joystick", "/cmd_vel_in", "geometry_msgs/msg/Twist")
    await asyncio.sleep(10)
    assert (await server.ok("get_capabilities"))["capabilities"]["odometry"]["topic"] == "/cart/odom"


def add_forwarder(graph, node, reads, writes, on_message):
    graph.subscribe(node, reads, graph.types.get(reads, graph.types[writes]), on_message)
    graph.stream(node, writes, graph.types[writes])


@scenario(Base)
async def test_a_smoother_is_not_taken_for_a_dead_base_once_the_driver_is_there(graph, server):
    """With its driver away, Nav2's velocity smoother is the last reader of velocities."""
    smoothed = []
    add_forwarder(graph, "/velocity_smoother", "/cmd_vel_nav", "/cmd_vel", smoothed.append)
    driver = graph.subscribers.pop("/cmd_vel")
    await asyncio.sleep(2)
    await server.ok("stop")
    assert smoothed, "the smoother did not pass for a base"
    graph.subscribers["/cmd_vel"] = driver
    answer = await server.ok("stop")
    assert (answer["stopped"], answer["at_rest"], answer.get("warnings")) == (True, {"base": True}, None)


@scenario(sites={"/left": [Base], "/right": [Base]})
async def test_a_dead_driver_is_named_although_its_topic_is_forwarded_to_another_base(graph, server):
    add_forwarder(graph, "/follower", "/left/cmd_vel", "/right/cmd_vel", graph.parts[0].take_twist)
    assert (await server.ok("stop"))["stopped"] is True
    graph.subscribers["/left/cmd_vel"].remove("/left/base_driver")
    graph.remove("/left/odom")
    answer = await server.ok("stop")
    assert answer["stopped"] is None
    assert "has died" in answer["warnings"][0]
