"""A car that takes Ackermann messages, and has no Twist topic."""

import math

import pytest

from tests.support.processes import killed
from tests.support.stand_ins import (
    components,
    confirmed,
    each_host,
    end_commands,
    model,
    order,
    patient_reins,
    stand_in,
    truth,
    until_true,
    words,
)
from tests.support.waiting import until


@pytest.fixture(scope="module", params=each_host("cars"))
async def rig(request, tmp_path_factory):
    stamped = not request.param.startswith("sim-")
    async with stand_in(
        request.param, tmp_path_factory.mktemp("robot"), car=model("Car", stamped=stamped)
    ) as rig:
        rig.stamped = stamped
        yield rig


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with patient_reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    async def sees_it_at_rest():
        return (await shared_server.call("get_state")).get("is_moving") is False

    await end_commands(shared_server)
    await order(rig, "car", "move")
    await until(sees_it_at_rest)
    await rig.command("clear")
    return shared_server


def drive(rig, **fields):
    return {"topic": "/drive", "message": {"drive": fields} if rig.stamped else fields}


def drives(rig):
    return [entry["message"].get("drive", entry["message"]) for entry in rig.received("/drive")]


def speeds(rig):
    return [each["speed"] for each in drives(rig)]


async def until_halted(rig):
    await until(lambda: speeds(rig)[-1:] == [0], "a speed of zero")


@pytest.mark.parametrize("tool", ["stop", "emergency_stop"])
async def test_a_stop_halts_a_rolling_car_and_measures_it(rig, server, tool):
    await order(rig, "car", "move", vx=0.4)
    result = await server.call(tool)
    assert (set(speeds(rig)), (await truth(rig, "car"))["vx"]) == ({0}, 0)
    assert (result["stopped"], result["at_rest"]) == (True, {"base": True})


@pytest.mark.parametrize(
    "fields",
    [{"speed": 9}, {"speed": -0.6}, {"speed": 0.1, "steering_angle": 0.7}, {"steering_angle": -1.5}],
    ids=["fast", "fast-in-reverse", "steering", "steering-at-rest"],
)
async def test_a_speed_or_a_steering_angle_over_the_limit_is_refused(rig, server, fields):
    result = await confirmed(server, "publish_message", **drive(rig, **fields))
    assert [each for each in drives(rig) if each["speed"] or each["steering_angle"]] == []
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_a_signal_meets_the_speed_limit(rig, server):
    signal = {"waveform": "step", "amplitude": 0.9, "duration_sec": 0.3}
    field = "drive.speed" if rig.stamped else "speed"
    result = await confirmed(server, "inject_signal", topic="/drive", field=field, **signal)
    assert not any(speeds(rig))
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_a_raw_drive_keeps_its_steering_and_ends_with_speed_zero(rig, server):
    start = await truth(rig, "car")
    result = await confirmed(
        server, "publish_message", **drive(rig, speed=0.2, steering_angle=0.3), duration_sec=0.6
    )
    await until_halted(rig)
    assert 0 < max(speeds(rig)) < 0.2001
    assert [each["steering_angle"] for each in drives(rig) if each["speed"]][-1] == pytest.approx(
        0.3, abs=0.01
    )
    assert (await truth(rig, "car"))["yaw"] > start["yaw"]
    assert (result["stopped"], "wheelbase" in words(result)) == (True, True), result


@pytest.mark.parametrize(("direction", "sign"), [("forward", 1), ("backward", -1)])
async def test_move_drives_a_car_straight(rig, server, direction, sign):
    start = await truth(rig, "car")
    await server.ok("move", direction=direction, distance_m=0.1, speed_mps=0.15)
    await until_halted(rig)
    end = await truth(rig, "car")
    ahead = (end["x"] - start["x"]) * math.cos(start["yaw"]) + (end["y"] - start["y"]) * math.sin(
        start["yaw"]
    )
    assert (ahead, end["yaw"]) == pytest.approx((sign * 0.1, start["yaw"]), abs=0.02)


async def test_a_car_neither_turns_on_the_spot_nor_moves_sideways(rig, server):
    for arguments in (
        {"direction": "rotate_left", "angle_deg": 30},
        {"direction": "right", "distance_m": 0.2},
    ):
        result = await server.fails("CAPABILITY_UNAVAILABLE", "move", **arguments)
        assert any(word in result["error"].lower() for word in ("steer", "ackermann")), result
    assert not any(speeds(rig))


async def test_a_lone_car_is_the_base(server):
    assert await components(server) == {
        "base": {"name": "base", "kind": "steered_base", "commands": ["/drive"], "measured_by": ["/odom"]}
    }


async def test_the_settings_give_a_car_its_geometry_and_a_killed_server_stops_it(tmp_path):
    settings = {"kind": "steered_base", "topic": "/drive", "wheelbase_m": 0.33, "max_steering_rad": 0.2}
    async with (
        stand_in("ros1", tmp_path, car=model("Car")) as rig,
        patient_reins(rig, tmp_path, components={"buggy": settings}) as server,
    ):
        rig.stamped = True
        assert list(await components(server)) == ["buggy"]
        await server.fails("SAFETY_REJECTED", "publish_message", **drive(rig, speed=0.1, steering_angle=0.3))
        result = await server.ok(
            "publish_message", **drive(rig, speed=0.1, steering_angle=0.1), duration_sec=0.3
        )
        assert "wheelbase" not in words(result)

        await server.ok("move", direction="forward", distance_m=4, speed_mps=0.1, wait_sec=0)
        await until_true(rig, "car", lambda state: state["vx"] > 0, "the car to move")
        async with killed(server):
            await until_halted(rig)
