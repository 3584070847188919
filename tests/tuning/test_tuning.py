import json

import pytest
import yaml

from tests.support.client import reins
from tests.support.loops import GIMBAL, YAW, gains, is_quiet, messages
from tests.support.processes import killed
from tests.support.waiting import PATIENCE_SEC, until

QUICK = {"axis": "yaw", "step_sec": 0.6}


@pytest.fixture(scope="module")
def sim_flags():
    """On wall time, a simulator that is held up leaves a gap in the step response that is being judged."""
    return ["--sim-time"]


def on(dialect, group):
    mark = pytest.mark.xdist_group(f"tuning-{group}")
    return lambda test: mark(pytest.mark.parametrize("rig", [dialect], indirect=True)(test))


async def begin_trial(rig, server):
    """Start tuning, and return when the new gains are on both loops."""
    old = await gains(rig)
    command_id = (await server.ok("tune_pid", **QUICK, wait_sec=0))["command_id"]

    async def has_new_gains():
        return (await gains(rig))["pid_pos"] != old["pid_pos"]

    # The worker has to start, and the first experiment has to run and be fitted.
    await until(has_new_gains, "new gains", 3 * PATIENCE_SEC)
    return command_id, old


@on("ros2", "keeping")
@pytest.mark.parametrize("variation", [3, 6, 8])
async def test_a_failing_gimbal_passes_and_the_yaml_holds_its_gains(rig, server, variation):
    await rig.command("gimbal", variation=variation)
    reply = await server.client.call_tool("tune_pid", {"axis": "pitch", "wait_sec": 150})
    result = json.loads(next(block.text for block in reply.content if block.type == "text"))
    assert result["success"], result
    assert (result["before"]["passed"], result["after"]["passed"], result["kept"]) == (False, True, True)
    assert [block.mime_type for block in reply.content if block.type == "image"] == ["image/png"]
    assert yaml.safe_load(result["yaml"]) == {
        GIMBAL: {"ros__parameters": {"pitch": await gains(rig, "pitch")}}
    }
    assert {round(message["traj_pitch"], 6) for message in messages(rig)} <= {-0.1, -0.07, 0, 0.07, 0.1}
    assert is_quiet(messages(rig)[-1])
    assert (await server.ok("analyze_gimbal_pid", bag_path=result["after"]["capture_id"], axis="pitch"))[
        "passed"
    ]


@on("ros2", "keeping")
async def test_gains_that_are_no_better_are_taken_back(rig, server):
    good = {"p": 0.6, "i": 9.0, "i_clamp_min": -0.4, "i_clamp_max": 0.4, "antiwindup": True}
    await server.ok("set_dynamic_param", node=f"{YAW}/pid", params=good)
    await server.ok("set_dynamic_param", node=f"{YAW}/pid_pos", params={"p": 18})
    old = await gains(rig)
    result = await server.ok("tune_pid", **QUICK, max_sensitivity=1.3, threshold=0.02, wait_sec=150)
    assert (result["kept"], result["restored"], "yaml" in result) == (False, True, False)
    assert result["gains"][f"{YAW}/pid"]["p"] != 0.6
    assert await gains(rig) == old


@on("ros1", "restoring")
async def test_stop_restores_the_old_gains(rig, server):
    command_id, old = await begin_trial(rig, server)
    await server.fails("BUSY", "set_dynamic_param", node=f"{YAW}/pid", params={"p": 1})
    await server.call("stop")
    result = await server.fails("CANCELLED", "get_command_status", command_id=command_id)
    assert (result["kept"], result["restored"]) == (False, True)
    assert await gains(rig) == old
    assert is_quiet(messages(rig)[-1])


@on("ros1", "restoring")
async def test_divergence_restores_the_old_gains(rig, server):
    await rig.command("gimbal", inertia=0.03)
    command_id, old = await begin_trial(rig, server)
    await rig.command("gimbal", inertia=0.003, delay_cycles=5)
    result = await server.fails("SAFETY_STOP", "get_command_status", command_id=command_id, wait_sec=60)
    assert (result["stop_reason"], result["kept"], result["restored"]) == ("divergence", False, True)
    assert await gains(rig) == old


@on("ros1", "restoring")
async def test_a_killed_server_restores_the_old_gains(rig, server, tmp_path):
    async with reins(rig, tmp_path) as doomed:
        _, old = await begin_trial(rig, doomed)

        async def is_restored():
            return await gains(rig) == old and is_quiet(messages(rig)[-1])

        async with killed(doomed):
            await until(is_restored, "the old gains")


@on("ros1", "restoring")
async def test_one_approval_names_amplitude_time_and_ranges_within_the_bounds(rig, server, tmp_path):
    bounds = {f"{YAW}/pid/p": {"fields": {"value": [0, 0.3]}}}
    async with reins(rig, tmp_path, mode="real", safety={"bounds": bounds}) as real:
        summary = (await real.fails("PENDING_CONFIRMATION", "tune_pid", axis="yaw"))["summary"]
        for words in (
            "amplitude of 0.1 rad (5.73°)",
            "up to 36 s",
            "p (now 0.08) between 0 and 0.3",
            "pid_pos: p (now 45)",
        ):
            assert words in summary
        await real.fails("SAFETY_REJECTED", "tune_pid", axis="pitch", amplitude=0.6)
        unknown = await real.fails("NOT_FOUND", "tune_pid", axis="roll")
        assert unknown["remediation"] == "Give axis as pitch or yaw."
        await real.fails("INVALID_ARGUMENT", "tune_pid")
    assert all(map(is_quiet, messages(rig))), "only the last test's stop may still have come"
