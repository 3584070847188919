"""The relay on real ROS: what is particular to it. The link suite covers what every carrier does."""

import asyncio
import math
import os
import signal
import struct
import sys
import time

import psutil
import pytest

from reins_mcp.errors import DeadlineError, RobotError, SafetyStopError, UnreachableError
from reins_mcp.links.relay import open_relay
from reins_mcp.links.writes import Publish, Request
from reins_mcp.messages.definitions import Definitions
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.settings.sections import Target
from tests.support.processes import is_alive
from tests.support.ros import NODES, ros_robot, ros_system
from tests.support.ssh import over_ssh
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("relay")
SLOW = Request("/slow", "std_srvs/srv/Trigger", {})
HUMBLE = """
import traceback
from rclpy.node import Node

def destroy(node, subscription, original=Node.destroy_subscription):
    is_executor = any(frame.name == "spin_once" for frame in traceback.extract_stack())
    print("executor" if is_executor else "elsewhere", file=open({log!r}, "a"), flush=True)
    return original(node, subscription)

Node.destroy_subscription = destroy
"""


@pytest.fixture(scope="module", params=[1, 2], ids=["ros1", "ros2"])
async def robot(request, tmp_path_factory):
    async with ros_robot(request.param, tmp_path_factory.mktemp("ros")) as rig:
        yield rig


@pytest.fixture
async def rig(robot):
    await robot.command("reset")
    return robot


async def connect(rig, **settings):
    session = await open_relay(Target(**rig.target | settings))

    async def discovered():
        return "/slow" in await session.services()

    await until(discovered)
    return session


@pytest.fixture(scope="module")
async def session(robot):
    session = await connect(robot)
    yield session
    await session.close()


def velocity(rig, vx):
    twist = {"linear": {"x": vx}}
    if rig.stamped:
        return Publish("/cmd_vel", "geometry_msgs/msg/TwistStamped", {"header": {}, "twist": twist})
    return Publish("/cmd_vel", "geometry_msgs/msg/Twist", twist)


async def drive(session, rig, command, lease_sec):
    await session.set_stop(command, [velocity(rig, 0)], lease_sec)
    await session.publish(velocity(rig, 0.2), command)
    await until(rig.velocities)


def stopped(rig):
    return rig.velocities()[-1][1] == 0


def relay_of(session):
    return psutil.Process(session._relay._process.pid).children()[0]


async def test_a_fast_topic_and_images_arrive_whole(session, rig):
    numbers, images, payloads = [], [], []
    # As many as the queues hold, so that a busy machine loses none. `benchmarks.capture` keeps it up longer.
    count = 1500 if rig.ros_version == 1 else 400
    await rig.command("stream", topic="/fast", rate_hz=1000, count=count)
    await rig.command("stream", topic="/image", rate_hz=10, count=10, image=[640, 480])
    await session.subscribe("/fast", "std_msgs/msg/Float64", lambda message: numbers.append(message["data"]))
    await session.subscribe("/image", "sensor_msgs/msg/Image", images.append)
    await until(lambda: numbers[-1:] == [count - 1] and len(images) == 10)
    assert numbers == list(range(count))
    assert [image["data"] for image in images] == [bytes([n]) * (640 * 480 * 3) for n in range(10)]

    await rig.command("stream", topic="/raw", rate_hz=200, count=50)
    end = await session.subscribe_serialized(
        "/raw", "std_msgs/msg/Float64", lambda *payload: payloads.append(payload), pytest.fail
    )
    await until(lambda: len(payloads) == 50)
    end()
    header = 0 if rig.ros_version == 1 else 4
    assert [struct.unpack_from("<d", data, header)[0] for data, _ in payloads] == list(range(50))
    assert payloads[-1][1] == pytest.approx(time.time(), abs=30)


async def test_infinities_and_nan_are_kept(session, rig):
    scans = []
    await rig.command("scan", ranges=[1.5, "inf", "nan", "-inf"])
    await session.subscribe("/scan", "sensor_msgs/msg/LaserScan", scans.append)
    await until(lambda: scans and len(scans[-1]["ranges"]) == 4)
    await session.unsubscribe("/scan")
    near, far, invalid, too_close = scans[-1]["ranges"]
    assert (near, far, too_close) == (1.5, math.inf, -math.inf) and math.isnan(invalid)


async def test_definitions_of_messages_services_and_actions(session, rig):
    action = "move_base_msgs/action/MoveBase" if rig.ros_version == 1 else "nav2_msgs/action/NavigateToPose"
    definitions = Definitions(rig.ros_version)
    for name in ("sensor_msgs/msg/BatteryState", "nav_msgs/srv/GetPlan", action):
        definitions.add(name, await session.definition(name))
    assert definitions["sensor_msgs/msg/BatteryState"].constants["POWER_SUPPLY_STATUS_FULL"] == 4
    assert [field.name for field in definitions["nav_msgs/srv/GetPlan_Response"].fields] == ["plan"]
    assert definitions[f"{action}_Goal"].fields[0].type == "geometry_msgs/msg/PoseStamped"
    assert "MSG: geometry_msgs/Quaternion" in await session.definition(action)
    assert await session.definition("no_msgs/msg/Such") is None


async def test_every_kind_of_field_makes_the_round_trip(session, rig):
    cloud = {
        "header": {"frame_id": "é"},
        "fields": [{"name": "x", "offset": 0, "datatype": 7, "count": 1}],
        "data": "AAEC/w==",
        "is_dense": True,
    }
    await rig.command("listen", topic="/cloud", type="sensor_msgs/PointCloud2", latched=True)
    await until(lambda: has_subscriber(session, "/cloud"))
    await session.advertise("/cloud", "sensor_msgs/msg/PointCloud2")
    await session.publish(Publish("/cloud", "sensor_msgs/msg/PointCloud2", cloud), "fields")
    received = (await until(lambda: rig.received("/cloud")))[0]["message"]
    assert (received["data"], received["fields"]) == ([0, 1, 2, 255], cloud["fields"])
    assert received["header"]["frame_id"] == "é"
    assert stamp_of(received) == pytest.approx(time.time(), abs=30)


async def has_subscriber(session, topic):
    return (await session.endpoints(topic)).subscribers


async def test_stamps_follow_simulated_time(session, rig):
    async def on_simulated_time():
        return 1000 <= await session.now() < 1100

    await rig.command("listen", topic="/point", type="geometry_msgs/PointStamped")
    await rig.command("clock", start=1000)
    await until(on_simulated_time)
    await until(lambda: has_subscriber(session, "/point"))
    await session.advertise("/point", "geometry_msgs/msg/PointStamped")
    await session.publish(Publish("/point", "geometry_msgs/msg/PointStamped", {"header": {}}), "stamp")
    assert 1000 <= stamp_of((await until(lambda: rig.received("/point")))[0]["message"]) < 1100


async def test_its_own_subscription_is_not_an_audience(session, rig):
    await session.subscribe("/lonely", "std_msgs/msg/String", print)
    with pytest.raises(RobotError, match="No node subscribes to /lonely"):
        await session.advertise("/lonely", "std_msgs/msg/String")
    assert "/lonely" not in await session.topics()


async def test_a_write_that_fails_is_reported(session, rig):
    await session.advertise("/chatter", "std_msgs/msg/String")
    await session.publish(Publish("/chatter", "std_msgs/msg/String", {"nope": 1}), "bad")
    with pytest.raises(RobotError, match="no field nope"):
        await session.flush()
    with pytest.raises(DeadlineError, match="/slow"):
        await session.call(SLOW, 0.2)


async def test_calls_to_a_hung_ros1_service_leave_no_thread_or_socket(tmp_path):
    async def is_offered():
        return "/hung" in await session.services()

    async with ros_robot(1, tmp_path) as rig:
        await rig.ros.start_node(NODES / "hung.py")
        session = await connect(rig)
        try:
            await until(is_offered, "the service")
            relay = relay_of(session)
            threads, descriptors = relay.num_threads(), relay.num_fds()
            for _ in range(10):
                with pytest.raises(DeadlineError, match="/hung"):
                    await session.call(Request("/hung", "std_srvs/srv/Trigger", {}), 0.05)
            await until(lambda: relay.num_threads() < threads + 5 and relay.num_fds() < descriptors + 5)
        finally:
            await session.close()


async def test_a_slow_or_failing_step_holds_back_no_other(session, rig):
    await session.advertise("/cmd_vel", velocity(rig, 0).type)
    nobody = Publish("/nobody", "std_msgs/msg/String", {})
    stopping = asyncio.create_task(session.send_stop([SLOW, nobody, velocity(rig, 0)]))
    await until(rig.velocities)
    assert not stopping.done()
    with pytest.raises(RobotError, match="/nobody"):
        await stopping


async def test_a_lapse_stops_the_command_and_is_latched(session, rig):
    lapsed = []
    session.on_lapse = lapsed.extend
    await session.set_stop("late", [velocity(rig, 0), Request("/enable", "std_srvs/srv/SetBool", {})], 0.2)
    await until(lambda: lapsed == ["late"] and rig.received("/enable"))
    await session.publish(velocity(rig, 0.2), "late")
    await session.flush()
    with pytest.raises(SafetyStopError):
        await session.publish(velocity(rig, 0.2), "late")
    with pytest.raises(SafetyStopError):
        await session.call(SLOW, 5, "late")
    assert {vx for _, vx, _, _ in await until(rig.velocities)} == {0}
    assert len(rig.received("/enable")) == 1 and not rig.received("/slow")


async def test_the_lease_holds_while_images_fill_an_unread_pipe(session, rig):
    images = []
    await rig.command("stream", topic="/flood", rate_hz=20, image=[640, 480])
    await session.subscribe("/flood", "sensor_msgs/msg/Image", images.append)
    await until(lambda: images)
    await drive(session, rig, "frozen", 3)
    deadline = time.monotonic() + 20
    while not stopped(rig) and time.monotonic() < deadline:
        time.sleep(0.05)  # noqa: ASYNC251 - Reins is frozen, so it neither reads nor renews.
    assert stopped(rig)


@pytest.mark.parametrize("ending", ["close", "SIGTERM", "broken pipe", "the loop closes"])
async def test_it_stops_the_robot_however_it_ends(rig, ending):
    # The variable makes ROS 2 log to descriptor 1.
    session = await connect(rig, env={"RCUTILS_LOGGING_USE_STDOUT": "1"})
    relay = relay_of(session)
    assert os.getsid(relay.pid) != os.getsid(0)
    await drive(session, rig, "moving", 100)
    if ending == "SIGTERM":
        relay.send_signal(signal.SIGTERM)
        assert "signal 15" in await session.lost
    elif ending == "broken pipe":
        await session.subscribe("/odom", "nav_msgs/msg/Odometry", lambda message: None)
        session._shared._tasks[0].cancel()
        session._relay._process._transport.get_pipe_transport(1).close()
        await until(lambda: stopped(rig))
    elif ending == "the loop closes":
        session._relay._process._transport.close()
    await session.close()
    await until(lambda: stopped(rig))
    await until(lambda: not is_alive(relay.pid))
    with pytest.raises(UnreachableError):
        await session.topics()


async def test_ssh_checks_the_host_key_and_asks_for_no_password(rig, tmp_path):
    target = over_ssh(rig).target
    config = await asyncio.to_thread((rig.ros.folder / "ssh/ssh_config").read_text)
    for wrong, complaint, remedy in (
        ("ssh/known_hosts", "Host key verification failed", "once in a terminal"),
        ("ssh/user", "Permission denied", "ssh-copy-id"),
    ):
        (tmp_path / "config").write_text("StrictHostKeyChecking no\n" + config.replace(wrong, "missing"))
        with pytest.raises(UnreachableError, match=complaint) as caught:
            await open_relay(Target(**target | {"ssh_config": str(tmp_path / "config")}))
        assert remedy in caught.value.remediation


async def test_a_type_that_is_not_installed_here_is_read_on_ros_1(tmp_path):
    async with ros_system(1, tmp_path) as ros:
        await ros.start("rostopic", "pub", "/shot", "rm_msgs/ShootCmd", "{mode: 2}")
        session, shots = await open_relay(Target(**ros.target, env={"PYTHONPATH": ""})), []
        await session.subscribe("/shot", "rm_msgs/msg/ShootCmd", shots.append)
        assert (await until(lambda: shots))[0]["mode"] == 2
        assert "PUSH" in await session.definition("rm_msgs/msg/ShootCmd")

        await ros.stop(ros.master)
        assert "master" in await session.lost
        await session.close()
        with pytest.raises(UnreachableError, match="Is roscore running"):
            await open_relay(Target(**ros.target))


async def test_ros_1_matches_types_by_their_checksum(tmp_path):
    """diff_drive_controller publishes its transform as tf/tfMessage."""
    async with ros_system(1, tmp_path) as ros:
        await ros.start_node(NODES / "companion.py", "old_tf", "wheel")
        session, messages = await open_relay(Target(**ros.target)), []
        await session.subscribe("/tf", "tf2_msgs/msg/TFMessage", messages.append)
        assert (await until(lambda: messages))[0]["transforms"][0]["child_frame_id"] == "wheel"
        await session.close()


async def test_ros_2_destroys_subscriptions_only_in_the_executor_s_thread(tmp_path):
    """Jazzy survives it elsewhere, and Humble may not. So this test's rclpy records where it happens."""
    (tmp_path / "sitecustomize.py").write_text(HUMBLE.format(log=str(tmp_path / "destroyed")))
    async with ros_robot(2, tmp_path / "ros") as rig:
        session, messages = await connect(rig, env={"PYTHONPATH": str(tmp_path)}), []
        for _ in range(3):
            await session.subscribe("/odom", "nav_msgs/msg/Odometry", messages.append)
            await until(lambda: messages)
            await session.unsubscribe("/odom")
            messages.clear()
        await until(lambda: (log := tmp_path / "destroyed").exists() and len(log.read_text().split()) >= 3)
        assert set((tmp_path / "destroyed").read_text().split()) == {"executor"}
        await session.close()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"setup": "/no/such $(setup).bash"}, r"/no/such \$\(setup\).bash, which is not a file"),
        ({"python": "no-such-python"}, "no-such-python: command not found"),
        ({"python": sys.executable}, "cannot import rclpy"),
    ],
)
async def test_a_relay_that_cannot_start_says_why(settings, complaint, tmp_path):
    (tmp_path / "setup.bash").write_text("echo noise; unset PYTHONPATH")
    with pytest.raises(UnreachableError, match=complaint):
        await open_relay(Target(**{"url": "ros2", "setup": str(tmp_path / "setup.bash")} | settings))
