"""Navigation on every ROS back end: the simulator's two, and test servers on real ROS 1 and ROS 2."""

import asyncio
from dataclasses import dataclass

import pytest

from tests.sim.wire import wire
from tests.support.client import Reins, reins
from tests.support.processes import killed
from tests.support.rig import Rig
from tests.support.robots import each_robot, start_robot
from tests.support.ros import NODES
from tests.support.sim import sim_robot
from tests.support.waiting import until

# In every rig the robot starts at (1, 0) on the map, with its odometry at zero.
START = ("--start", 1, 0, 0)


@dataclass
class Scene:
    rig: Rig
    server: Reins
    navigator: asyncio.subprocess.Process | None

    @property
    def far(self):
        return {"x": 9.0, "y": 0.0} if self.navigator else {"x": 4.3, "y": -1.5}

    async def send_anothers_goal(self, action="navigate_to_pose"):
        if self.navigator:
            self.navigator.stdin.write(f"{action}\n".encode())
            return
        async with wire(self.rig) as client:
            pose = {"position": self.far, "orientation": {"w": 1}}
            topic = "/goal_pose" if self.rig.ros_version == 2 else "/move_base_simple/goal"
            await client.publish(topic, {"header": {"frame_id": "map"}, "pose": pose})

    async def under_way(self):
        await until(lambda: any(vx > 0.1 for _, vx, _, _ in self.rig.velocities()), "the navigation to drive")

    async def halted(self):
        """Wait until nothing drives the base, which a running goal does twenty times a second."""

        async def quiet():
            count = len(self.rig.velocities())
            await asyncio.sleep(0.5)
            return len(self.rig.velocities()) == count and self.rig.velocities()[-1][1:] == (0, 0, 0)

        await until(quiet, "the navigation to end")


async def start_navigator(rig):
    navigator = await rig.ros.start_node(NODES / "navigator.py")
    assert await navigator.stdout.readline() == b"ready\n"
    return navigator


@pytest.fixture(scope="module", params=each_robot("navigating"))
async def running(request, tmp_path_factory):
    is_simulated = request.param.startswith("sim-")
    folder, navigator = tmp_path_factory.mktemp("navigation"), None
    start = (
        sim_robot(request.param[4:], folder, *START) if is_simulated else start_robot(request.param, folder)
    )
    async with start as rig:
        if not is_simulated:
            await rig.ros.start_node(NODES / "localizer.py")
            navigator = await start_navigator(rig)
        async with reins(rig, folder) as server:
            yield Scene(rig, server, navigator)


@pytest.fixture
async def scene(running):
    await running.rig.command("reset")

    async def is_home():
        state = await running.server.call("get_state", frame="map")
        return state["success"] and abs(state["pose"]["x"] - 1) < 0.01 and not state["is_moving"]

    await until(is_home)
    return running


async def test_it_arrives_and_reports_progress(scene):
    fractions = []

    async def on_progress(fraction, total, message):
        fractions.append(fraction)

    arguments = {"x": 0.7, "y": 0, "yaw": 0, "frame": "odom"}
    reply = await scene.server.client.call_tool("navigate", arguments, progress_callback=on_progress)
    result = reply.structured_content
    assert (result["success"], result["state"], result["stopped"]) == (True, "SUCCEEDED", True), result
    truth = (await scene.rig.command("state"))["x"] + bool(scene.navigator)
    assert result["final_pose"]["x"] == pytest.approx(truth, abs=0.01)
    assert (result["goal"]["x"], result["final_pose"]["frame"]) == (1.7, "map")
    assert result["distance_remaining_m"] < 0.06
    assert len(fractions) > 2
    await scene.server.ok("move", direction="rotate_left", angle_deg=5)  # It is not taken for a rival.


async def test_a_dry_run_gives_the_path_and_moves_nothing(scene):
    result = await scene.server.ok("navigate", **scene.far, dry_run=True)
    assert (result["path"][0], result["path"][-1]) == ([1, 0], list(scene.far.values()))
    assert result["path_length_m"] >= result["distance_m"]
    assert scene.rig.velocities() == []


async def test_an_abort_gives_its_reason(scene):
    await scene.rig.command("stall", on=True)
    result = await scene.server.fails("ROBOT_ERROR", "navigate", x=2, y=1 if scene.navigator else 0)
    assert ("oscillating" if scene.navigator else "no progress") in result["error"]
    assert (result["state"], result["status_text"]) == ("FAILED", "aborted")
    assert result["distance_remaining_m"] >= 1


async def test_a_rejection_is_a_failure(scene):
    if not scene.navigator:
        await scene.rig.command("navigation", active=False)
    result = await scene.server.call("navigate", x=2, y=-1)
    assert not result["success"]
    assert "rejected" in result["error"] or "/bt_navigator is inactive" in result["error"]
    assert not any(any(velocity[1:]) for velocity in scene.rig.velocities())


@pytest.mark.parametrize("how", ["stop", "cancel_command"])
async def test_it_is_ended_by(scene, how):
    command = {"command_id": (await scene.server.ok("navigate", **scene.far, wait_sec=0))["command_id"]}
    await scene.under_way()
    await scene.server.ok(how, **({} if how == "stop" else command))
    result = await scene.server.call("get_command_status", **command, wait_sec=20)
    assert (result["state"], result["stopped"]) == ("CANCELLED", True)
    await scene.halted()


async def test_anothers_goal_is_not_displaced_but_stop_ends_it(scene):
    await scene.send_anothers_goal()
    await scene.under_way()
    await scene.server.fails("BUSY", "navigate", x=2, y=0)
    result = await scene.server.ok("stop")
    assert result["stopped"] is True
    assert result["at_rest"]["navigation"] is True
    await scene.halted()
    if scene.navigator and scene.rig.ros_version == 2:
        await scene.rig.command("reset")
        await scene.send_anothers_goal("follow_waypoints")
        await scene.under_way()
        assert (await scene.server.ok("stop"))["stopped"] is True
        await scene.halted()


async def test_killing_the_server_ends_it(scene, tmp_path):
    async with reins(scene.rig, tmp_path) as doomed:
        await doomed.ok("navigate", **scene.far, wait_sec=0)
        await scene.under_way()
        async with killed(doomed):
            await scene.halted()
    assert (await scene.rig.command("state"))["x"] < 3


async def test_a_navigation_that_dies_does_not_leave_the_base_driving(scene):
    started = await scene.server.ok("navigate", **scene.far, wait_sec=0)
    await scene.under_way()

    async def has_seen_it_drive():
        command = (await scene.server.ok("echo_topic", topic="/cmd_vel"))["messages"][0]
        return command.get("twist", command)["linear"]["x"] > 0.1

    if scene.navigator:
        await until(has_seen_it_drive, "a command to reach Reins too")
        await scene.rig.ros.stop(scene.navigator)
    else:
        await scene.rig.command("navigation", hung=True)
    result = await scene.server.call("get_command_status", command_id=started["command_id"], wait_sec=40)
    assert (result["success"], result["stop_reason"]) == (False, "navigation_silent"), result
    await scene.halted()
    assert (await scene.rig.command("state"))["x"] < 3
    if scene.navigator:
        scene.navigator = await start_navigator(scene.rig)

    async def is_free():
        return (await scene.server.call("navigate", **scene.far, dry_run=True))["success"]

    await until(is_free, "the dead server's goal to be forgotten")


async def test_the_map_is_read(scene):
    result = await scene.server.ok("get_map")
    assert "warnings" not in result
    assert (result["pose"]["x"], result["frame"]) == (1, "map")
    assert sum(result["cells"].values()) == result["width"] * result["height"]
    if scene.navigator:
        assert result["cells"] == {"occupied": 400, "free": 79_000, "unknown": 600, "uncertain": 0}
        cells = (await scene.server.ok("echo_topic", topic="/map"))["messages"][0]["data"]
        assert cells == {"length": 80_000, "first": [100] * 4}
