"""The Unitree Go2's driver ignores a zero velocity, and its odometry has a pose but no twist."""

import pytest

from tests.support.processes import killed
from tests.support.stand_ins import (
    end_commands,
    model,
    order,
    patient_reins,
    sent,
    stand_in,
    truth,
    until_heard,
    until_true,
    until_zeroed,
)
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("legged")


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with stand_in("sim-ros2", tmp_path_factory.mktemp("robot"), dog=model("Go2")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with patient_reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await order(rig, "dog", "deaf", on=False)
    await order(rig, "dog", "move")
    await end_commands(shared_server)
    await until_seen(shared_server, is_moving=False)
    await rig.command("clear")
    return shared_server


async def until_seen(server, is_moving):
    async def is_seen():
        state = await server.ok("get_state")
        return state["is_moving"] is is_moving and state

    return await until(is_seen, f"is_moving to be {is_moving}")


async def test_the_stop_is_a_velocity_too_small_to_walk_at_and_then_zero(rig, server):
    await order(rig, "dog", "move", vx=0.3)
    result = await server.call("stop")
    assert (await truth(rig, "dog"))["vx"] == 0
    await until_zeroed(rig, "/cmd_vel")
    assert max(abs(value) for values in sent(rig, "/cmd_vel") for value in values) == pytest.approx(1e-6)
    assert result["stopped"] is True


async def test_a_move_and_a_raw_velocity_both_end_at_rest(rig, server):
    start = await truth(rig, "dog")
    result = await server.call("move", direction="forward", distance_m=0.1, speed_mps=0.15)
    end = await truth(rig, "dog")
    assert (end["vx"], end["x"] - start["x"]) == (0, pytest.approx(0.1, abs=0.02))
    assert result["success"], result
    await server.ok("publish_message", topic="/cmd_vel", message={"linear": {"x": 0.2}}, duration_sec=0.4)
    assert (await truth(rig, "dog"))["vx"] == 0


async def test_motion_is_measured_from_the_pose(rig, server):
    await order(rig, "dog", "deaf", on=True)
    start = (await truth(rig, "dog"))["x"]
    await order(rig, "dog", "move", vx=0.3)
    await until_heard(
        server, "/odom", lambda message: message["pose"]["pose"]["position"]["x"] > start + 0.05
    )
    result = await server.call("stop")
    assert ((await truth(rig, "dog"))["vx"], result["stopped"]) == (0.3, False)
    assert (await until_seen(server, is_moving=True))["linear_velocity_mps"] > 0


async def test_a_killed_server_sends_the_same_stop(tmp_path):
    async with (
        stand_in("sim-ros2", tmp_path, dog=model("Go2")) as rig,
        patient_reins(rig, tmp_path) as server,
    ):
        await server.ok("move", direction="forward", distance_m=4, speed_mps=0.1, wait_sec=0)
        await until_true(rig, "dog", lambda state: state["vx"] > 0, "the robot to walk")
        async with killed(server):
            await until_true(rig, "dog", lambda state: state["vx"] == 0, "the robot to stand")
