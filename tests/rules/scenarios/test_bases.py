"""Bases that misbehave, and graphs that leave something about a base unknown."""

import asyncio
from functools import partial

import pytest

from reins_mcp.errors import RobotError
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.arms import Arm
from tests.rules.stand_ins.part import TWIST
from tests.rules.stand_ins.vehicles import Base, Car

SEEING = partial(Base, has_scan=True)
FORWARD = {"direction": "forward", "distance_m": 0.5}
FENCE = {"frame": "odom", "polygon": [[-1, -1], [1, -1], [1, 1], [-1, 1]]}


def obeying(change):
    """A base that drives at what `change` makes of its command."""

    class Wayward(Base):
        def take_twist(self, message):
            super().take_twist(message)
            self.command = tuple(map(change, self.command))

    return Wayward


@scenario(Base)
async def test_a_base_that_is_rolling_is_not_driven(graph, server):
    graph.begin_fault("slipping", "/base", 10)
    await server.fails("ROBOT_NOT_READY", "already moving", "move", **FORWARD)
    assert not commands(graph)


@scenario(obeying(lambda speed: 5 * speed))
async def test_a_base_that_goes_far_faster_than_it_is_told_is_stopped(graph, server):
    answer = await server.fails("SAFETY_STOP", "well over", "move", direction="forward", distance_m=3)
    assert (answer["stop_reason"], graph.parts[0].command[0]) == ("overspeed", 0)
    assert graph.parts[0].x < 1


@scenario(obeying(lambda speed: -speed))
async def test_a_base_that_goes_the_wrong_way_is_stopped(graph, server):
    assert (await server.fails("SAFETY_STOP", "away from", "move", **FORWARD))["stop_reason"] == "wrong_way"
    assert -0.25 < graph.parts[0].x < -0.15


@scenario(obeying(lambda speed: speed and 0.4 * speed / abs(speed)))
async def test_a_base_that_cannot_creep_misses_its_goal_and_says_so(graph, server):
    base = graph.parts[0]
    graph.alter("/odom", lambda odometry: _rounded(odometry, 0.06))
    answer = await server.fails("ROBOT_ERROR", "its goal", "move", direction="forward", distance_m=0.51)
    assert (answer["stop_reason"], answer["stopped"], base.command[0]) == ("missed_goal", True, 0)


def _rounded(odometry, step_m):
    position = odometry["pose"]["pose"]["position"]
    position["x"] = step_m * round(position["x"] / step_m)
    return odometry


@scenario(Base)
async def test_another_node_s_command_ends_a_move(graph, server):
    theirs = {"twist": {"linear": {"x": 0.123}}, "linear": {"x": 0.123}}
    moving = server.fails("SAFETY_STOP", "Another node", "move", **FORWARD)
    await during(graph, moving, graph.emit, "/cmd_vel", theirs)
    assert graph.parts[0].x < 0.05


@scenario(partial(Base, has_odometry=False), safety={"geofence": FENCE})
async def test_a_base_without_odometry_has_no_pose_and_is_not_driven_in_a_geofence(graph, server):
    assert (await server.ok("get_state", component="base"))["pose"] is None
    signal = {"field": "linear.x", "waveform": "step", "amplitude": 0.1, "duration_sec": 1}
    if graph.types["/cmd_vel"] != TWIST:
        signal["field"] = "twist.linear.x"
    await server.fails("TF_UNAVAILABLE", "geofence", "inject_signal", topic="/cmd_vel", **signal)
    assert not commands(graph)


@scenario(Base, ros_version=1)
async def test_a_long_signal_of_ever_new_values_is_not_taken_for_another_node_s(graph, server):
    sine = {"waveform": "sine", "amplitude": 0.1, "frequency": 0.37, "duration_sec": 15}
    await server.ok("inject_signal", topic="/cmd_vel", field="linear.x", **sine, publish_rate_hz=50)
    assert len({str(command) for command in commands(graph)}) > 600


@scenario(Base, ros_version=1)
async def test_a_base_is_commanded_no_faster_than_50_hz(graph, server):
    signal = {"field": "linear.x", "waveform": "step", "amplitude": 0.1, "duration_sec": 1}
    answer = await server.ok("inject_signal", topic="/cmd_vel", **signal, publish_rate_hz=200)
    assert 40 < len(commands(graph)) <= 51
    assert any("50 Hz" in warning for warning in answer["warnings"])


@scenario(Base, lambda site: site.graph.stream("/base_driver", "/wheels", "nav_msgs/msg/Odometry"))
async def test_of_two_odometries_neither_is_guessed(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "/odom, /wheels", "get_state", component="base")


@scenario(SEEING)
async def test_a_lidar_that_has_left_the_graph_is_missed(graph, server):
    await server.ok("get_capabilities")
    graph.remove("/scan")
    await asyncio.sleep(5)
    await server.fails("SENSOR_STALE", "is gone", "move", **FORWARD)
    assert not commands(graph)


@pytest.mark.parametrize("is_silent_at_first", [True, False])
@scenario(SEEING, safety={"require_scan": False})
async def test_without_require_scan_a_silent_lidar_is_a_warning(graph, server, is_silent_at_first):
    silence = partial(graph.begin_fault, "silent", "/scan", 100)
    if is_silent_at_first:
        silence()
    answer = await during(graph, server.ok("move", **FORWARD), silence)
    assert answer["blind"]
    assert sum("blind" in warning for warning in answer["warnings"]) == 1
    assert graph.parts[0].x == pytest.approx(0.5, abs=0.01)


@scenario(Base)
async def test_a_velocity_that_the_carrier_refuses_ends_the_move(graph, server):
    async def refuse(write, command):
        raise RobotError("The publisher is broken.")

    moving = server.fails("ROBOT_ERROR", "publisher is broken", "move", **FORWARD)
    answer = await during(graph, moving, setattr, graph.networks["server"].session, "publish", refuse)
    assert (answer["stopped"], graph.parts[0].command[0]) == (True, 0)


@scenario(partial(Arm, jog_node="servo_node"), base={"cmd_vel_topic": "/servo_node/delta_twist_cmds"})
async def test_an_arm_s_topic_is_not_made_a_base_s_by_the_setting(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "belongs to the arm", "move", **FORWARD)
    assert not commands(graph)


def also_taking_twists(site):
    car = site.graph.parts[0]
    car.topic("/car_driver", "/cmd_vel", TWIST, "base_twist", car.take_twist)


@scenario(Car, also_taking_twists, base={"cmd_vel_topic": "/cmd_vel"})
async def test_a_driver_s_other_topic_is_stopped_too(graph, server):
    await server.ok("stop")
    assert {write.name for write in graph.record.received} == {"/cmd_vel", "/drive"}


@scenario(Base, ros_version=1, components={"car": {"kind": "steered_base", "topic": "/cmd_vel"}})
async def test_a_car_that_takes_twists_is_driven_but_not_turned_on_the_spot(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "on the spot", "move", direction="rotate_left", angle_deg=9)
    await server.ok("move", **FORWARD)
    assert graph.parts[0].x == pytest.approx(0.5, abs=0.01)


def behind_a_mux(site):
    graph = site.graph
    graph.stream("/ackermann_mux", "/drive", graph.types["/drive"])
    graph.parts[0].topic("/ackermann_mux", "/drive_in", graph.types["/drive"], "ackermann")


@scenario(Car, behind_a_mux)
async def test_a_car_behind_a_mux_is_stopped_at_the_mux_s_input(graph, server):
    await server.ok("stop")
    assert {write.name for write in graph.record.received} == {"/drive_in"}


@scenario(Base, ros_version=1)
async def test_a_motion_whose_odometry_fails_before_rest_is_no_success(graph, server):
    async def fail_at_the_stop():
        while not any(write.path == "stop" for write in graph.record.received):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        graph.begin_fault("silent", "/odom", 100)

    creeping = {"topic": "/cmd_vel", "message": {"linear": {"x": 0.1}}}
    failing = server.fails("SAFETY_STOP", "seen at rest", "publish_message", **creeping)
    answer, _ = await asyncio.gather(failing, fail_at_the_stop())
    assert answer["stopped"] is None
