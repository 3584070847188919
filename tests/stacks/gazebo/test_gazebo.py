"""A base in Gazebo, judged by its true pose. The inertia, the slip and the clock are Gazebo's."""

import math
import random

import pytest

from tests.stacks.gazebo.world import SLOW_SEC, gazebo, is_still
from tests.stacks.workspace import cut_link, outcome
from tests.support.client import reins
from tests.support.processes import killed
from tests.support.waiting import until

FAR = {"direction": "forward", "distance_m": 4, "wait_sec": 0}
EAST_WALL_M, FRONT_M = 3.0, 0.18
# The silence of a pause must be noticed well before the robot is at the wall.
WATCHFUL = {"odom_stale_sec": 3, "sensor_stale_sec": 3}


async def is_ready(server):
    return (await server.call("get_laser_scan")).get("frame") == "base_link"


async def finished(server, tool, **arguments):
    return await outcome(server, await server.call(tool, **arguments))


async def put_down(world, server, x=0.0):
    """Teleport the robot. A move that began on a scan from before that would take it for wheel slip."""
    await world.place(x=x)
    placed_at = (await world.command("state"))["t"]

    async def has_new_scan():
        echoed = await server.call("echo_topic", topic="/scan", fields=["header.stamp"])
        stamps = [message["header.stamp"] for message in echoed.get("messages", ())]
        return any(stamp["sec"] + stamp["nanosec"] / 1e9 > placed_at + 0.1 for stamp in stamps)

    await until(has_new_scan, "a scan from the new place", SLOW_SEC)


async def set_off(world, server):
    started = await server.ok("move", **FAR)
    await world.until(lambda state: state["vx"] > 0.2)
    return started


class TestInTheExample:
    @pytest.fixture(scope="class")
    async def shared(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("gazebo")
        async with gazebo(folder, by_example=True) as world, reins(world, folder / "server") as server:
            await until(lambda: is_ready(server), "the first scan", SLOW_SEC)
            yield world, server

    @pytest.fixture
    async def world(self, shared):
        await shared[1].call("stop")
        await put_down(*shared, x=-1.5)
        return shared[0]

    @pytest.fixture
    def server(self, shared):
        return shared[1]

    async def test_a_metre_and_a_right_angle(self, world, server, record_property):
        assert (await finished(server, "move", direction="forward", distance_m=1))["success"]
        moved = await world.until(is_still)
        assert (await finished(server, "move", direction="rotate_left", angle_deg=90))["success"]
        turned = math.degrees((await world.until(is_still))["yaw"] - moved["yaw"])
        record_property("true", {"m": moved["x"] + 1.5, "deg": turned})
        assert math.hypot(moved["x"] + 0.5, moved["y"]) < 0.01
        assert turned == pytest.approx(90, abs=1)

    async def test_the_sensors_show_the_room(self, world, server):
        async def sees_the_wall():
            front = (await server.ok("get_laser_scan"))["sectors"]["back"]["range_m"]
            return front == pytest.approx(1.5, abs=0.03)

        await until(sees_the_wall, "the west wall")
        assert (await server.ok("preflight"))["ready"]
        colour = await server.ok("get_camera_image", timeout_sec=30)
        assert (colour["topic"], colour["encoding"]) == ("/camera/image", "rgb8")
        assert (await server.ok("get_camera_image", topic="/camera/depth_image", timeout_sec=30))[
            "encoding"
        ] == "32FC1"

    @pytest.mark.parametrize("free_m", [0.002, 0.5, 0.92])
    async def test_a_base_that_a_low_box_holds_reports_no_success(self, world, server, free_m):
        box = await world.add_box(-1.5 + FRONT_M + free_m + 0.1, 0.1)
        try:
            result = await finished(server, "move", direction="forward", distance_m=1)
            assert (await world.until(is_still))["x"] < -1.5 + free_m + 0.02
        finally:
            await world.remove(box)
        assert (result["success"], result["stop_reason"]) == (False, "wheel_slip"), result

    @pytest.mark.timeout(900)
    async def test_free_moves_raise_no_alarm(self, world, server, request):
        chance, count = random.Random(0), request.config.getoption("free_moves")
        for number in range(count):
            at = await world.command("state")
            if number % 2:
                turn = {"direction": chance.choice(["rotate_left", "rotate_right"])}
                move = turn | {"angle_deg": chance.uniform(10, 120), "speed_rps": chance.uniform(0.5, 1)}
            else:
                is_facing_in = at["x"] * math.cos(at["yaw"]) + at["y"] * math.sin(at["yaw"]) < 0
                way = {"direction": "forward" if is_facing_in else "backward"}
                move = way | {"distance_m": chance.uniform(0.1, 0.9), "speed_mps": chance.uniform(0.2, 0.5)}
            result = await finished(server, "move", **move)
            assert (result["success"], result.get("warnings")) == (True, None), (move, result)

    @pytest.mark.parametrize("ending", ["cancel_command", "stop"])
    async def test_a_move_is_ended(self, world, server, ending):
        started = await set_off(world, server)
        which = {"command_id": started["command_id"]} if ending == "cancel_command" else {}
        assert (await server.call(ending, **which))["stopped"] is True
        assert (await world.command("state"))["vx"] < 0.01
        assert (await outcome(server, started))["state"] == "CANCELLED"

    async def test_a_killed_server_leaves_it_at_rest(self, world, tmp_path):
        async with reins(world, tmp_path) as doomed:
            await set_off(world, doomed)
            async with killed(doomed):
                assert (await world.until(is_still))["x"] < 0.5

    async def test_a_cut_link_leaves_it_at_rest(self, world, server):
        started = await set_off(world, server)
        cut_link(server)
        assert (await outcome(server, started))["stop_reason"] == "link_lost"
        assert (await world.until(is_still))["x"] < 2


class TestWithFaults:
    @pytest.fixture(scope="class")
    async def shared(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("gazebo")
        async with gazebo(folder, running=False) as world, reins(world, folder, safety=WATCHFUL) as server:
            yield world, server

    @pytest.fixture
    async def running(self, shared):
        world, server = shared
        await world.pause(False)
        await until(lambda: is_ready(server), "the first scan", SLOW_SEC)
        await server.call("stop")
        await put_down(world, server, x=-2.3)
        return shared

    async def test_a_world_that_is_paused_is_called_so(self, shared):
        world, server = shared
        await world.pause(True)

        async def is_told():
            checks = {each["name"]: each for each in (await server.ok("preflight"))["checks"]}
            return "simulation is paused:" in checks["clock_skew"]["detail"]

        await until(is_told, "preflight to notice", SLOW_SEC)
        assert "simulation is paused:" in (await server.fails("ROBOT_NOT_READY", "move", **FAR))["error"]

    async def test_a_pause_in_mid_move(self, running):
        world, server = running
        started = await set_off(world, server)
        await world.pause(True)
        result, paused = await outcome(server, started), await world.command("state")
        assert (result["stop_reason"], result["stopped"]) == ("clock_paused", None)
        assert "simulation is paused:" in result["error"]
        await world.pause(False)
        assert (await world.until(is_still))["x"] < paused["x"] + 0.1

    async def test_a_dead_bridge_in_mid_move(self, running):
        world, server = running
        started = await set_off(world, server)
        await world.ros.stop(world.bridge)
        result = await outcome(server, started)
        assert (result["success"], result["stopped"]) == (False, None)
        assert "bridge has died" in result["error"]
        assert (await world.command("state"))["vx"] > 0.2, "nothing can stop it without a bridge"
        await world.start_bridge()
        await until(lambda: not any(world.velocities()[-1][1:]), "the owed stop")
        await world.until(is_still)

    async def test_a_reset_in_mid_move(self, running):
        world, server = running
        started = await set_off(world, server)
        await world.until(lambda state: state["x"] > -1.75)
        await world.reset()
        result = await outcome(server, started)
        assert result["stop_reason"] in ("clock_jump", "odometry_jump"), result
        assert 0.53 < result["distance_traveled_m"] < 2
        assert math.hypot(*[(await world.until(is_still))[axis] for axis in "xy"]) < 0.2


async def test_a_base_with_weak_brakes_stops_short_of_the_wall(tmp_path):
    weak = [("<min_linear_acceleration>-1.0<", "<min_linear_acceleration>-0.15<")]
    async with gazebo(tmp_path / "gazebo", weak) as world, reins(world, tmp_path) as server:
        await until(lambda: is_ready(server), "the first scan", SLOW_SEC)
        for attempt in ("before it is measured", "after"):
            result = await finished(server, "move", **FAR, speed_mps=0.5)
            gap = EAST_WALL_M - FRONT_M - (await world.until(is_still))["x"]
            assert (result["stop_reason"], result["stopped"]) == ("obstacle", True), result
            assert gap > (0.3 if attempt == "after" else 0.05)
            assert result["braking_mps2"] == pytest.approx(0.15, abs=0.02)
            await put_down(world, server)


async def test_a_slow_simulation_is_given_its_time(tmp_path):
    slow = [("<real_time_factor>1<", "<real_time_factor>0.3<")]
    async with gazebo(tmp_path / "gazebo", slow) as world, reins(world, tmp_path) as server:
        await until(lambda: is_ready(server), "the first scan", SLOW_SEC)
        await put_down(world, server, x=-2.3)
        result = await finished(server, "move", direction="forward", distance_m=2, speed_mps=0.5)
        assert result["success"], result
        assert (await world.until(is_still))["x"] == pytest.approx(-0.3, abs=0.015)
        await server.ok("move", direction="forward", distance_m=2.5, speed_mps=0.5, wait_sec=0)
        await world.until(lambda state: state["vx"] > 0.45)
        assert (await server.ok("stop"))["stopped"] is True
