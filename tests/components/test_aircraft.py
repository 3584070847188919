"""Reins recognises an aircraft in order to refuse it. A zero velocity is not known to be safe in flight."""

import pytest

from tests.support.nodes.models import TWIST, TWIST_STAMPED
from tests.support.stand_ins import (
    REAL,
    components,
    confirmed,
    each_host,
    end_commands,
    model,
    order,
    patient_reins,
    stand_in,
    until_heard,
    words,
)

VELOCITY, POSITION = "/mavros/setpoint_velocity/cmd_vel", "/mavros/setpoint_position/local"
ODOMETRY = "/mavros/local_position/odom"
MAVROS = {"node": "/mavros", "odometry": ODOMETRY}
MAVROS["topics"] = {VELOCITY: TWIST_STAMPED, POSITION: "geometry_msgs/PoseStamped"}
EMPTY = "std_msgs/Empty"


@pytest.fixture(scope="module", params=each_host("aircraft", REAL))
async def rig(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    async with stand_in(request.param, folder, aircraft=model("Aircraft", **MAVROS)) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with patient_reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await order(rig, "aircraft", "move")
    await until_heard(shared_server, ODOMETRY, lambda message: not message["twist"]["twist"]["linear"]["z"])
    await rig.command("clear")
    return shared_server


def assert_refused(rig, *results):
    assert rig.received() == []
    for result in results:
        assert (result.get("error_code"), result.get("rule")) == ("SAFETY_REJECTED", "aircraft"), result


async def test_no_setpoint_reaches_an_aircraft(rig, server):
    signal = {"field": "twist.linear.x", "waveform": "step", "amplitude": 0.1, "duration_sec": 0.3}
    forward = {"twist": {"linear": {"x": 0.1}}}
    assert_refused(
        rig,
        await confirmed(server, "publish_message", topic=VELOCITY, message=forward, duration_sec=0.3),
        await confirmed(server, "publish_message", topic=VELOCITY, message={}, duration_sec=0.3),
        await confirmed(server, "publish_message", topic=POSITION, message={"pose": {"position": {"z": 2}}}),
        await confirmed(server, "inject_signal", topic=VELOCITY, **signal),
    )


async def test_an_aircraft_is_no_base(rig, server):
    result = await server.call("move", direction="forward", distance_m=0.1)
    assert rig.received() == []
    assert result["error_code"] in ("CAPABILITY_UNAVAILABLE", "SAFETY_REJECTED")
    assert "base" not in (await server.ok("get_capabilities"))["capabilities"]
    (found,) = (await components(server)).values()
    assert (found["name"], found["kind"], found["measured_by"]) == ("aircraft", "aircraft", [ODOMETRY])


async def test_stop_sends_a_descending_aircraft_nothing_and_does_not_call_it_stopped(rig, server):
    await order(rig, "aircraft", "move", vz=-2)
    await until_heard(server, ODOMETRY, lambda message: message["twist"]["twist"]["linear"]["z"])
    result = await server.call("stop")
    assert (result["stopped"], rig.received()) == (False, [])
    assert (result["error_code"], result["at_rest"]) == ("ROBOT_ERROR", {"aircraft": False})


async def test_an_emergency_stop_sends_a_hovering_aircraft_nothing_and_says_so(rig, server):
    result = await server.ok("emergency_stop")
    assert rig.received() == []
    assert (result["at_rest"], "aircraft" in words(result)) == ({"aircraft": True}, True), result


@pytest.mark.parametrize(
    ("host", "aircraft", "writes"),
    [
        (
            "sim-ros1",
            {
                "node": "/uav1/mavros",
                "odometry": f"/uav1{ODOMETRY}",
                "state": "/uav1/mavros/state",
                "topics": {"/cmd_vel": TWIST},
                "services": {"/uav1/mavros/cmd/arming": "mavros_msgs/CommandBool"},
            },
            {"/uav1/mavros/cmd/arming": {"value": True}, "/cmd_vel": {"linear": {"x": 0.1}}},
        ),
        (
            "sim-ros2",
            {
                "node": "/flight_controller",
                "odometry": "/odom",
                "topics": {
                    "/fmu/in/trajectory_setpoint": "px4_msgs/TrajectorySetpoint",
                    "/fmu/in/vehicle_command": "px4_msgs/VehicleCommand",
                },
            },
            {
                "/fmu/in/trajectory_setpoint": {"velocity": [0, 0, -1]},
                "/fmu/in/vehicle_command": {"command": 400},
            },
        ),
        (
            "sim-ros1",
            {
                "node": "/tello/driver",
                "odometry": "/tello/odom",
                "topics": {"/tello/cmd_vel": TWIST, "/tello/takeoff": EMPTY, "/tello/land": EMPTY},
            },
            {"/tello/cmd_vel": {"linear": {"x": 0.1}}, "/tello/takeoff": {}, "/tello/land": {}},
        ),
    ],
    ids=["remapped-mavros", "px4", "takeoff-and-land"],
)
async def test_other_ways_to_command_an_aircraft_are_refused_too(host, aircraft, writes, tmp_path):
    def write(name, message):
        if name in aircraft.get("services", ()):
            return confirmed(server, "call_service", service=name, args=message)
        return confirmed(server, "publish_message", topic=name, message=message)

    async with (
        stand_in(host, tmp_path, aircraft=model("Aircraft", **aircraft)) as rig,
        patient_reins(rig, tmp_path) as server,
    ):
        results = [await write(name, message) for name, message in writes.items()]
        await server.call("stop")
        assert_refused(rig, *results)
