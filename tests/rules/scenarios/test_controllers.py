"""Joint controllers, gimbals, aircraft and bounded topics of which Reins knows only a part."""

import asyncio
from functools import partial

import pytest

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.links.writes import Publish
from tests.rules.scenario import commands, during, last, scenario
from tests.rules.stand_ins.controllers import Gimbal, JointController
from tests.rules.stand_ins.vehicles import Aircraft, Base

LIFT, GIMBAL = "/lift_controller/commands", "/gimbal_controller/command"
MULTI_DOF = "control_msgs/msg/MultiDOFCommand"
FLOAT = "std_msgs/msg/Float64"


def lift(quantity):
    return partial(JointController, stem="lift", quantity=quantity, count=1)


def listening(node, topic, type_name):
    return lambda site: site.graph.subscribe(node, topic, type_name, lambda _: None)


def redescribe(graph, old, new):
    description = graph.latched["/robot_description"]
    description["data"] = description["data"].replace(old, new)


@pytest.mark.parametrize("topic", ["/cmd_vel", LIFT, GIMBAL, "/mavros/setpoint_velocity/cmd_vel"])
@scenario(Base, lift("velocity"), Gimbal, Aircraft)
async def test_no_component_passes_a_write_of_another_type(graph, server, topic):
    graph.serve("/odd", topic, "std_srvs/srv/Trigger", None)
    await server.fails("SAFETY_REJECTED", "", "call_service", service=topic)
    write = Publish(topic, "std_msgs/msg/String", {"data": "go"})
    with pytest.raises(SafetyRejectedError):
        server.host.robot.discovery.owner(write).check(write)
    assert not commands(graph)


@scenario(lift("effort"))
async def test_an_effort_is_taken_away_when_its_joint_leaves_its_range(graph, server):
    pushing = {"topic": LIFT, "message": {"data": [5.0]}, "duration_sec": 5}
    answer = await server.fails("SAFETY_STOP", "outside its limits", "publish_message", **pushing)
    assert (answer["stop_reason"], last(graph, LIFT)) == ("joint_limit", {"data": [0.0]})
    assert (await server.ok("get_state", component="lift_controller"))["positions"]["lift0"] < 2.2


@scenario(lift("effort"))
async def test_an_effort_that_the_urdf_does_not_limit_is_shown_as_unlimited(graph, server):
    redescribe(graph, 'effort="5.0"', 'effort="0"')
    answer = await server.ok("publish_message", topic=LIFT, message={"data": [6.0]}, duration_sec=0.2)
    assert commands(graph)[0] == {"data": [6.0]}
    assert answer["stopped"] is True


@scenario(lift("velocity"))
async def test_a_joint_that_does_not_move_is_a_warning(graph, server):
    graph.parts[0].advance = lambda seconds: False
    answer = await server.ok("publish_message", topic=LIFT, message={"data": [1.0]})
    assert answer["warnings"] == ["lift0 did not move. Check that its motor is on."]


@scenario(lift("velocity"), safety={"bounds": {LIFT: {"stop": {"data": [0.001]}}}})
async def test_a_configured_stop_replaces_the_zero(graph, server):
    await server.ok("stop")
    assert [write.message for write in graph.record.received if write.message != {"data": [0.001]}] == []
    assert last(graph, LIFT)


@scenario(lift("velocity"), ros_version=1)
async def test_the_manager_names_the_joint_of_a_controller_without_parameters(graph, server):
    graph.parameters["/lift_controller"].clear()
    await asyncio.sleep(25)
    too_fast = {"topic": "/lift_controller/command", "message": {"data": 2.0}}
    await server.fails("SAFETY_REJECTED", "lift0", "publish_message", **too_fast)
    assert not commands(graph)


@scenario(
    listening("/winch", "/winch/command", FLOAT), lambda site: site.graph.declare("/winch", joint="drum")
)
async def test_a_controller_that_does_not_tell_its_quantity_is_refused(graph, server):
    await server.fails(
        "ROBOT_NOT_READY", "does not know whether", "publish_message", topic="/winch/command", message={}
    )
    assert not commands(graph)


WINCH = {"kind": "joint_controller", "topic": "/winch/reference", "quantity": "velocity"}


def pid_controller(site):
    site.graph.definitions[MULTI_DOF] = "string[] dof_names\nfloat64[] values\nfloat64[] values_dot\n"
    listening("/winch", "/winch/reference", MULTI_DOF)(site)


@scenario(pid_controller, components={"winch": WINCH})
async def test_a_reference_that_names_its_joints_is_zeroed_for_those(graph, server):
    reference = {"dof_names": ["drum"], "values": [0.5]}
    for code, words, changes in (
        ("INVALID_ARGUMENT", "one entry for each", {"values": [0.5, 0.5]}),
        ("SAFETY_REJECTED", "values_dot", {"values_dot": [1.0]}),
    ):
        await server.fails(code, words, "publish_message", topic=WINCH["topic"], message=reference | changes)
    assert not commands(graph)
    answer = await server.ok("publish_message", topic=WINCH["topic"], message=reference)
    assert (answer["stopped"], last(graph, WINCH["topic"])["values"]) == (None, [0.0])
    assert (await server.ok("get_state", component="winch"))["positions"] == {}


@scenario(lift("velocity"), pid_controller, components={"winch": WINCH | {"joints": ["drum"]}})
async def test_a_joint_that_is_never_published_is_driven_unmeasured(graph, server):
    reference = {"dof_names": ["drum"], "values": [0.5]}
    answer = await server.ok("publish_message", topic=WINCH["topic"], message=reference)
    assert (answer["stopped"], last(graph, WINCH["topic"])["values"]) == (None, [0.0])


@scenario(
    sites={"/left": [lift("velocity")], "/right": [lift("velocity")], "": [pid_controller]},
    components={"winch": WINCH},
)
async def test_of_several_descriptions_none_limits_a_controller_beside_them(graph, server):
    reference = {"dof_names": ["lift0"], "values": [9.0]}
    await server.ok("publish_message", topic=WINCH["topic"], message=reference)
    assert commands(graph)[0]["values"] == [9.0]


@scenario(Gimbal)
async def test_a_gimbal_takes_angles_only_in_their_mode_and_signals_only_on_its_axes(graph, server):
    await server.fails(
        "INVALID_ARGUMENT", "unless mode is 3", "publish_message", topic=GIMBAL, message={"traj_yaw": 1}
    )
    signal = {"field": "bullet_speed", "waveform": "step", "amplitude": 0.1, "duration_sec": 1}
    await server.fails("INVALID_ARGUMENT", "rate_ or traj_", "inject_signal", topic=GIMBAL, **signal)
    assert not commands(graph)


@scenario(Gimbal)
async def test_a_gimbal_that_tracks_beyond_its_limits_is_stopped(graph, server):
    tracking = server.fails("SAFETY_STOP", "beyond", "publish_message", topic=GIMBAL, message={"mode": 1})
    await during(graph, tracking, graph.parts[0]._setpoints.update, {"pitch": 0.9})
    assert last(graph, GIMBAL)["mode"] == 0


@scenario(Gimbal)
async def test_a_silent_gimbal_is_neither_commanded_nor_called_stopped(graph, server):
    graph.begin_fault("silent", "/gimbal_controller/pitch/pos_state", 100)
    await server.fails("SENSOR_STALE", "silent", "publish_message", topic=GIMBAL, message={"rate_yaw": 0.1})
    assert (await server.ok("stop"))["stopped"] is None
    assert not commands(graph)


@scenario(Gimbal)
async def test_a_gimbal_that_falls_silent_on_the_way_is_stopped(graph, server):
    turning = {"topic": GIMBAL, "message": {"rate_yaw": 0.1}, "duration_sec": 8}
    calling = server.fails("SAFETY_STOP", "fallen silent", "publish_message", **turning)
    answer = await during(
        graph, calling, graph.begin_fault, "silent", "/gimbal_controller/yaw/pos_state", 100
    )
    assert (answer["stop_reason"], last(graph, GIMBAL)["rate_yaw"]) == ("feedback_stale", 0)


@scenario(listening("/gimbal_controller", GIMBAL, "rm_msgs/msg/GimbalCmd"))
async def test_a_gimbal_with_no_states_and_no_description_is_commanded_and_zeroed(graph, server):
    assert (await server.ok("get_capabilities"))["capabilities"]["gimbal"]["confidence"] == "LIKELY"
    aim = {"mode": 2, "target_pos": {"point": {"x": 1.0}}}
    for message in ({"rate_yaw": 0.1}, aim):
        assert (await server.ok("publish_message", topic=GIMBAL, message=message))["stopped"] is None
        assert last(graph, GIMBAL) | {"mode": 0, "rate_yaw": 0.0} == last(graph, GIMBAL)


@scenario(Gimbal)
async def test_an_axis_of_no_known_direction_is_not_tuned(graph, server):
    for leaf in ("pos_state", "state"):
        graph.stream(
            "/gimbal_controller",
            f"/gimbal_controller/roll/{leaf}",
            graph.types[f"/gimbal_controller/yaw/{leaf}"],
        )
    await server.fails("INVALID_ARGUMENT", "neither yaw nor pitch", "tune_pid", axis="roll")
    assert not commands(graph)


@scenario(Aircraft, lambda site: site.graph.stream("/tello", "/flight_data", "tello_msgs/msg/FlightData"))
async def test_an_aircraft_s_state_is_read_if_it_has_odometry(graph, server):
    graph.begin_fault("slipping", "/aircraft", 10)
    listed = (await server.ok("get_capabilities"))["components"]
    states = [await server.ok("get_state", component=each["name"]) for each in listed]
    assert {state["is_moving"] for state in states} == {True, None}


@scenario(Base)
async def test_an_autopilot_s_service_is_refused_wherever_it_lies(graph, server):
    graph.serve("/pilot", "/arming", "mavros_msgs/srv/CommandBool", None)
    await server.fails("SAFETY_REJECTED", "aircraft", "call_service", service="/arming")


ROVER = {"kind": "base", "topic": "/mavros/setpoint_velocity/cmd_vel_unstamped"}


@scenario(Aircraft, components={"rover": ROVER})
async def test_a_rover_with_an_autopilot_is_driven_by_that_one_s_odometry(graph, server):
    await server.ok("move", direction="forward", distance_m=0.3)
    assert graph.parts[0].x == pytest.approx(0.3, abs=0.01)


@scenario(listening("/pump", "/level", FLOAT), safety={"bounds": {"/level": {"stop": {"dta": 0}}}})
async def test_nothing_is_written_where_the_configured_stop_is_misspelt(graph, server):
    await server.fails(
        "SAFETY_REJECTED", "cannot be sent", "publish_message", topic="/level", message={"data": 1}
    )
    assert not graph.record.received
