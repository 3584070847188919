"""The flight recorder, against the simulator's truth. The `mcap` library reads its files."""

import contextlib
import json
import os
import sys
import time

import mcap.reader
import pytest
from mcap.records import Message
from mcap.stream_reader import StreamReader

from tests.recordings.test_queries import manual
from tests.support.client import reins
from tests.support.processes import killed
from tests.support.robots import motions, start_afresh, until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("recordings-flight")

TURN = {"direction": "rotate_left", "angle_deg": 10}
SPIN = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.2, "wait_sec": 0}
STALLED_DISK = """
import sys, threading
from reins_mcp.cli import main
from reins_mcp.recorder.writing import FolderWriter
FolderWriter.write = lambda *_: threading.Event().wait()
sys.exit(main())
"""


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server"), arm={"execution_enabled": True}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await start_afresh(rig, shared_server)
    return shared_server


def files_of(server, result):
    return sorted((server.home / "recordings" / result["recording_id"]).glob("*.mcap"))


def recorded(server, result, topic):
    (path,) = files_of(server, result)
    with path.open("rb") as file:
        messages = mcap.reader.make_reader(file, validate_crcs=True).iter_messages([topic])
        return [(message.log_time / 1e9, json.loads(message.data)) for _, _, message in messages]


async def test_a_motion_keeps_what_the_robot_received_and_what_it_did(rig, server):
    began = time.time()
    result = await server.ok("move", direction="forward", distance_m=0.3)
    assert "recording_warning" not in result
    sent = [each["twist"]["linear"]["x"] for _, each in recorded(server, result, "/reins/sent/cmd_vel")]
    assert [speed for speed in sent if speed] == [velocity[1] for velocity in motions(rig)]
    assert sent[-1] == 0
    assert recorded(server, result, "/odom")[0][0] < began
    events = [each["event"] for _, each in recorded(server, result, "/reins/events")]
    assert list(dict.fromkeys(events[events.index("start") :])) == ["start", "stop", "ending", "outcome"]
    sql = """SELECT arg_max("pose.pose.position.x", t),
        (SELECT arg_max(range_m, t) FROM "/reins/nearest_obstacle") FROM "/odom" """
    ((x, nearest),) = (await server.ok("query_recording", bag_path=result["recording_id"], sql=sql))["rows"]
    assert x == pytest.approx((await rig.command("state"))["x"], abs=0.01)
    assert nearest == pytest.approx((await server.ok("get_laser_scan"))["nearest"]["range_m"], abs=0.3)


async def test_an_arms_motion_keeps_its_joints(rig, server):
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": 0.3})
    result = await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    field = "/joint_states.position[joint1]"
    stats = (await server.ok("inspect_bag", bag_path=result["recording_id"], fields=[field]))["stats"]
    assert stats[field]["last"] == pytest.approx(0.3, abs=0.02)


async def test_a_stop_is_explained_with_the_warnings_around_it(rig, server):
    async def has_warned():
        return "battery is at 1%" in str(await server.ok("get_logs"))

    started = await server.ok("move", **SPIN)
    await until_moving(rig)
    await server.ok("get_logs")
    await rig.command("battery", percent=1)
    await until(has_warned, "the battery's warning")
    await rig.command("scan", ranges=["-inf"] * 360)
    ended = await server.call("get_command_status", command_id=started["command_id"], wait_sec=60)
    assert ended["stop_reason"] == "obstacle"
    asked = {"command_id": started["command_id"], "explain": True}
    reply = await server.client.call_tool("get_command_status", asked)
    assert [block.type for block in reply.content].count("image") == 1
    timeline = json.loads(next(block.text for block in reply.content if block.type == "text"))["timeline"]
    own = [entry for entry in timeline if "command_id" not in entry]
    assert [entry["text"] for entry in own if entry["event"] == "ending"] == [ended["error"]]
    assert any(entry["event"] == "log" and "battery is at 1%" in entry["text"] for entry in own)
    assert timeline == sorted(timeline, key=lambda entry: entry["t"])
    near = await server.ok("query_recording", bag_path=ended["recording_id"], sql=manual(5))
    assert "The battery is at 1%." in [row[-1] for row in near["rows"]]


async def test_slowing_for_an_obstacle_has_its_time(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path) as server:  # One that has measured the brakes need not slow down.
        result = await server.fails(
            "SAFETY_STOP", "move", direction="forward", distance_m=2.85, speed_mps=0.5
        )
    events = [each for _, each in recorded(server, result, "/reins/events")]
    (slowed,) = (each["text"] for each in events if each["event"] == "warning")
    assert ("slowed" in slowed, slowed in result["warnings"]) == (True, True)


async def test_no_token_is_recorded(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, mode="real") as server:
        token = (await server.fails("PENDING_CONFIRMATION", "move", **TURN))["confirm_token"]
        await server.operator("approve", token, typed="y\n")
        result = await server.ok("move", **TURN, confirm_token=token)
    events = [each for _, each in recorded(server, result, "/reins/events")]
    assert "approved" in [each["event"] for each in events]
    assert token not in str(events)


async def test_a_killed_servers_recording_is_kept_and_explained(rig, tmp_path):
    def times_on_disk():
        times = []
        with contextlib.suppress(Exception), files_of(server, started)[0].open("rb") as file:
            times += (each.log_time / 1e9 for each in StreamReader(file).records if isinstance(each, Message))
        return times

    await rig.command("reset")
    async with reins(rig, tmp_path) as server:
        started = await server.ok("move", **SPIN)
        await until_moving(rig)
        moving = time.time()
        await until(lambda: max(times_on_disk(), default=0) > moving, "the motion to be on disk")
        async with killed(server):
            await until_stopped(rig)
    async with reins(None, tmp_path) as later:
        result = await later.call("get_command_status", command_id=started["command_id"], explain=True)
    assert (result["success"], "outcome is not known" in result["error"]) == (False, True)
    assert "start" in [entry["event"] for entry in result["timeline"]]
    assert recorded(later, started, "/odom")[-1][0] > moving - 1


async def test_the_oldest_recordings_make_room(rig, tmp_path):
    await rig.command("reset")
    old = [tmp_path / f"home/recordings/rec-2026010{day}T000000-move-{day}" for day in (1, 2, 3)]
    for age, folder in enumerate(old):
        folder.mkdir(parents=True)
        (folder / f"{folder.name}_0.mcap").write_bytes(bytes(990_000))
        os.utime(folder / f"{folder.name}_0.mcap", (age, age))
    (mine := tmp_path / "home/recordings/notes.txt").touch()
    async with reins(rig, tmp_path, recorder={"max_disk_mb": 2}) as server:
        result = await server.ok("move", **TURN)
        await server.fails("NOT_FOUND", "inspect_bag", bag_path=old[0].name)
    assert [path.exists() for path in (*old, mine)] == [False, False, True, True]
    assert recorded(server, result, "/odom")


async def test_a_recorder_that_cannot_write_says_so_and_the_motion_stands(rig, tmp_path):
    await rig.command("reset")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/recordings").touch()
    async with reins(rig, tmp_path) as server:
        result = await server.ok("move", **TURN)
        assert "The recording failed" in result["recording_warning"]
        explained = await server.ok("get_command_status", command_id=result["command_id"], explain=True)
        assert (explained["timeline"], "no recording" in explained["timeline_note"]) == ([], True)


async def test_a_disk_that_hangs_holds_back_no_stop(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, command=[sys.executable, "-c", STALLED_DISK]) as server:
        started = await server.ok("move", **SPIN)
        await until_moving(rig)
        assert (await server.ok("stop"))["stopped"]
        await until_stopped(rig)
        ended = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
        assert (ended["state"], "stalled" in ended["recording_warning"]) == ("CANCELLED", True)


async def test_the_recorder_can_be_turned_off(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, recorder={"enabled": False}) as server:
        result = await server.ok("move", **TURN)
        explained = await server.ok("get_command_status", command_id=result["command_id"], explain=True)
    assert ("recording_id" in result, (server.home / "recordings").exists()) == (False, False)
    assert "recorder.enabled" in explained["timeline_note"]


async def test_live_tools_pick_a_joint_or_a_frame_by_name(rig, server):
    await rig.command("arm", positions={"joint2": 0.25})
    await server.ok("wait_for", topic="/joint_states", field="position[joint2]", above=0.2, timeout_sec=30)
    field = "transforms[odom].transform.rotation.w"
    echoed = await server.ok("echo_topic", topic="/tf", fields=[field], max_messages=3, timeout_sec=30)
    assert echoed["messages"] == [{field: 1}] * 3
    wrong = await server.call("echo_topic", topic="/joint_states", fields=["position[jiont2]"], timeout_sec=3)
    assert "joint2" in wrong["error"]
