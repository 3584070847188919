"""Tuning and recording on real ROS 1, with real dynamic_reconfigure servers, and on real ROS 2."""

import asyncio
from pathlib import Path

import pytest
import yaml

from tests.bags.bag_files import FORMATS, write_ros
from tests.support.client import reins
from tests.support.loops import COMMAND, GIMBAL, is_quiet, messages, ros_loops
from tests.support.shared import shared
from tests.support.ssh import over_ssh
from tests.support.waiting import until

WHEEL = "/wheel_controller"
STATE = f"{WHEEL}/state"
LOOP = {
    "command_topic": f"{WHEEL}/command",
    "command_field": "data",
    "setpoint_field": f"{STATE}.point.x",
    "feedback_field": f"{STATE}.point.y",
    "output_field": f"{STATE}.point.z",
    "gains_node": f"{WHEEL}/pid",
}
SIGNAL = {"topic": f"{WHEEL}/command", "field": "data", "waveform": "step", "duration_sec": 0.3}


def on(*versions):
    each = [pytest.param(one, marks=pytest.mark.xdist_group(f"tuning-ros{one}")) for one in versions]
    return pytest.mark.parametrize("rig", each, indirect=True)


@pytest.fixture(scope="module")
async def rig(request, tmp_path_factory):
    async with ros_loops(request.param, tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


def assert_mended(result):
    assert (result["before"]["passed"], result["after"]["passed"], result["kept"]) == (False, True, True), (
        result
    )


@on(1)
async def test_a_cascade_is_tuned(rig, server):
    result = await server.ok("tune_pid", axis="yaw", wait_sec=150)
    assert_mended(result)
    held = {loop: messages(rig, f"{GIMBAL}/controllers/yaw/{loop}")[-1] for loop in ("pid", "pid_pos")}
    assert yaml.safe_load(result["yaml"]) == {
        "controllers": {"gimbal_controller": {"controllers": {"yaw": held}}}
    }
    assert is_quiet(messages(rig, COMMAND)[-1])


@on(1)
async def test_a_single_position_loop_is_tuned(server):
    assert_mended(await server.ok("tune_pid", axis="pitch", wait_sec=150))


@on(1, 2)
async def test_any_loop_is_tuned_by_its_topics(rig, server):
    result = await server.ok("tune_pid", loop=LOOP, amplitude=1, step_sec=0.6, wait_sec=150)
    assert_mended(result)
    assert result["model"]["gain"] == pytest.approx(6, rel=0.1)
    assert messages(rig, f"{WHEEL}/pid")[-1].items() >= result["gains"][f"{WHEEL}/pid"].items()
    assert messages(rig, f"{WHEEL}/command")[-1] == {"data": 0}


@on(1)
async def test_a_joint_controller_is_held_to_the_urdf_by_every_tool(rig, server):
    sent = len(rig.received(SIGNAL["topic"]))
    assert (await server.fails("SAFETY_REJECTED", "inject_signal", **SIGNAL, amplitude=-9))["limit"] == 8
    await server.fails("SAFETY_REJECTED", "publish_message", topic=SIGNAL["topic"], message={"data": 9})
    assert len(rig.received(SIGNAL["topic"])) == sent
    await server.ok("inject_signal", **SIGNAL, amplitude=0.5, offset=0.25)
    assert messages(rig, SIGNAL["topic"])[-1] == {"data": 0}
    assert messages(rig, SIGNAL["topic"])[sent] == {"data": 0.75}


@on(1)
async def test_positions_are_all_given_and_never_zeroed(rig, server):
    signal = SIGNAL | {"topic": "/pair/command", "field": "data[1]"}
    assert (
        "yaw_joint"
        in (await server.fails("INVALID_ARGUMENT", "inject_signal", **signal, amplitude=0.1))["error"]
    )
    signal["extra_fields"] = {"data": [0.9, 0]}
    await server.fails("SAFETY_REJECTED", "inject_signal", **signal, amplitude=0.7)
    await server.ok("inject_signal", **signal, amplitude=0.1)
    await until(lambda: rig.received("/pair/command"))
    assert {tuple(message["data"]) for message in messages(rig, "/pair/command")} == {(0.9, 0.1)}


@on(1)
async def test_a_switch_is_judged_by_the_listing_and_not_the_answer(server):
    skipped = await server.fails(
        "ROBOT_ERROR", "switch_controller", start_controllers=["spare"], strictness=1
    )
    assert "answered ok, but spare is stopped" in skipped["error"]
    for start, stop in (("spare", "wheel_controller"), ("wheel_controller", "spare")):
        result = await server.ok("switch_controller", start_controllers=[start], stop_controllers=[stop])
        assert (result["started"], result["stopped_controllers"]) == ([start], [stop])


@on(1, 2)
async def test_a_recording_holds_a_step_that_came_while_it_ran(rig, server):
    topics = {"topics": [STATE], "trigger_on_topic": SIGNAL["topic"]}
    handle = (await server.ok("record_bag", **topics, duration_sec=100, background=True))["bag_handle"]
    await server.ok("inject_signal", **SIGNAL, amplitude=0.5)
    bag = await server.ok("stop_record_bag", bag_handle=handle)
    fields = [LOOP["setpoint_field"], f"{SIGNAL['topic']}.data"]
    stats = (await server.ok("inspect_bag", bag_path=bag["bag_path"], fields=fields))["stats"]
    assert [stats[field]["max"] for field in fields] == [0.5, 0.5]
    await server.fails(
        "INVALID_ARGUMENT", "record_bag", **topics, duration_sec=1, output_path=bag["bag_path"]
    )
    if rig.ros_version == 1:
        read = f"rosbag.Bag({bag['bag_path']!r}).read_messages({STATE!r})"
        script = f"import rosbag; print(max(message.point.x for _, message, _ in {read}))"
        reading = await rig.ros.start("/usr/bin/python3", "-c", script)
        assert float((await reading.communicate())[0]) == 0.5
        info = await rig.ros.start("rosbag", "info", "--yaml", bag["bag_path"])
        assert yaml.safe_load((await info.communicate())[0])["messages"] == bag["message_count"]


@on(1)
@pytest.mark.parametrize("form", FORMATS)
async def test_rosbag_opens_an_export(rig, server, form, tmp_path):
    points = [(k, "/p", "geometry_msgs/msg/PointStamped", {"point": {"x": k}}) for k in range(9)]
    source, path = write_ros(tmp_path / "a", form, points), str(tmp_path / "cut.bag")
    await server.ok("export_recording", bag_path=source, output_path=path, start_sec=2, end_sec=5)
    info = await rig.ros.start("rosbag", "info", "--yaml", path)
    told = yaml.safe_load((await info.communicate())[0])
    assert (told["messages"], told["duration"]) == (4, 3)
    script = f"""import rosbag, geometry_msgs.msg as g
bag = rosbag.Bag({path!r})
print([m.point.x for _, m, _ in bag.read_messages() if m._md5sum == g.PointStamped._md5sum])"""
    reading = await rig.ros.start("/usr/bin/python3", "-c", script)
    assert yaml.safe_load((await reading.communicate())[0]) == [2, 3, 4, 5]


@on(1)
async def test_rosbag_records_on_the_robot_and_a_failed_copy_leaves_its_file(rig, tmp_path):
    remote = tmp_path / "remote"
    remote.mkdir()
    (tmp_path / "file").touch()
    arguments = {"topics": [STATE], "duration_sec": 2, "mode": "robot"}
    async with reins(over_ssh(rig), tmp_path, target={"env": {"TMPDIR": str(remote)}}) as server:
        bag, lost = await asyncio.gather(
            server.ok("record_bag", **arguments, output_path="run"),
            server.fails(
                "ROBOT_ERROR", "record_bag", **arguments, output_path=str(tmp_path / "file/run.bag")
            ),
        )
        assert bag["bag_path"] == str(server.home / "bags/run.bag")
        assert (
            (await server.ok("inspect_bag", bag_path="run.bag"))["message_count"] == bag["message_count"] > 0
        )
        assert list(remote.glob("*/*.bag")) == [Path(lost["remote_path"].partition(":")[2])]


# ROS 2's recorder does not install here. This one takes Jazzy's flags, and like it ends only on SIGINT.
STAND_IN = """#!/bin/bash
[ "$3" = --help ] && exec echo " --topics"
echo "$@" >"$0.arguments"; mkdir "$4"
trap 'cp "$BAG"/* "$4"; exit' INT
while :; do sleep 0.05; done
"""


@on(2)
async def test_a_stand_in_for_ros2_bag_is_interrupted_and_its_folder_fetched(rig, tmp_path):
    (tmp_path / "ros2").write_text(STAND_IN)
    (tmp_path / "ros2").chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    env["BAG"] = str(shared("corpus/bags/ros2_mcap_turtlesim"))
    async with reins(rig, tmp_path, target={"env": env}) as server:
        started = await server.ok(
            "record_bag", topics=[STATE], duration_sec=100, mode="robot", background=True
        )
        bag = await server.ok("stop_record_bag", bag_handle=started["bag_handle"])
    assert (tmp_path / "ros2.arguments").read_text().split()[4:] == [
        "--include-hidden-topics",
        "--topics",
        STATE,
    ]
    assert (Path(bag["bag_path"]) / "metadata.yaml").exists()
    assert f"Nothing came on {STATE}." in bag["warnings"]
    assert not list(tmp_path.glob("reins-*"))
