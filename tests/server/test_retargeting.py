"""configure_target, and `reins-mcp doctor`."""

import json

import pytest

from tests.support.client import reins, run_cli
from tests.support.robots import until_moving
from tests.support.sim import sim_robot

pytestmark = pytest.mark.xdist_group("retargeting")


@pytest.fixture(scope="module")
async def simulator(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim")) as rig:
        yield rig


@pytest.fixture
async def rig(simulator):
    await simulator.command("reset")
    return simulator


async def approved(server, **change):
    token = (await server.fails("PENDING_CONFIRMATION", "configure_target", **change))["confirm_token"]
    assert (await server.operator("approve", token, typed="y\n"))[0] == 0
    return await server.ok("configure_target", **change, confirm_token=token)


async def test_going_to_readonly_is_free_and_first_brings_the_robot_to_rest(rig, tmp_path):
    async with reins(rig, tmp_path) as server:
        started = await server.ok("move", direction="rotate_left", angle_deg=300, wait_sec=0)
        await until_moving(rig)
        result = await server.ok("configure_target", mode="readonly")
        assert (result["cancelled"], result["stopped"]) == ([started["command_id"]], True)
        assert abs((await rig.command("state"))["wz"]) < 0.02
        await server.fails("PERMISSION_DENIED", "move", direction="forward", distance_m=0.1)
        assert (await approved(server, mode="real"))["previous"]["mode"] == "readonly"
        await server.fails("PENDING_CONFIRMATION", "move", direction="forward", distance_m=0.1)
        assert [entry["next"]["mode"] for entry in server.audit() if entry["event"] == "target"] == [
            "readonly",
            "real",
        ]


async def test_an_agent_cannot_relabel_a_real_robot(rig, tmp_path):
    nudge, url = {"direction": "rotate_left", "angle_deg": 5}, rig.target["url"]
    async with reins(rig, tmp_path, mode="real", approval={"method": "token"}) as server:
        asked = await server.fails("PENDING_CONFIRMATION", "configure_target", mode="sim")
        assert "WITHOUT asking" in asked["summary"]
        await server.fails(
            "PENDING_CONFIRMATION", "configure_target", mode="sim", confirm_token=asked["confirm_token"]
        )
        token = (await server.fails("PENDING_CONFIRMATION", "move", **nudge))["confirm_token"]

        result = await server.ok("configure_target", target="sim")
        assert (result["mode"], result["connected"], result["simulated"]) == ("sim", True, True)
        await server.ok("move", **nudge)
        assert (await approved(server, target=url))["mode"] == "real"
        await server.fails("PERMISSION_DENIED", "move", **nudge, confirm_token=token)
        await server.fails("INVALID_ARGUMENT", "configure_target", target="http://127.0.0.1")
        await server.fails("INVALID_ARGUMENT", "configure_target", ssh_host="-oProxyCommand=id")
        assert not any(any(velocity[1:]) for velocity in rig.velocities())


async def test_a_robot_that_will_not_come_to_rest_is_not_left(rig, tmp_path):
    async with reins(rig, tmp_path) as server:
        await rig.command("rival", vx=0.1)
        await until_moving(rig)
        assert (await server.fails("ROBOT_ERROR", "configure_target", target="sim"))["changed"] is False
        assert (await server.ok("preflight"))["target"] == rig.target["url"]


async def test_doctor_prints_each_finding_and_a_configuration_that_can_be_pasted(rig, home):
    status, output = await run_cli("doctor", "--target", rig.target["url"], "--mode", "readonly", home=home)
    assert status == 0, output
    assert "PASS  link" in output and "WARN  network_loss" in output and "To do: Use an ssh://" in output
    entry = json.loads(output[output.index('{\n  "mcpServers"') :])["mcpServers"]["reins"]
    assert entry["args"] == ["--target", rig.target["url"], "--mode", "readonly"]
    assert not rig.received()

    await rig.command("freeze", topic="/odom", how="silent")
    status, output = await run_cli("doctor", "--target", rig.target["url"], home=home)
    assert (status, "FAIL  sensors" in output) == (1, True)


async def test_doctor_says_when_the_folder_s_settings_are_not_in_use(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def warns(*words, **env):
        _, output = await run_cli("doctor", "--target", "none", *words, home=home, env=env)
        assert "mcpServers" in output
        return "reins.yaml is not in use" in output

    assert not await warns()
    (tmp_path / "reins.yaml").write_text("safety: {max_linear_mps: 0.1}")
    assert await warns()
    assert not await warns("--config", "reins.yaml")
    assert not await warns(REINS_CONFIG="reins.yaml")


async def test_a_second_target_is_an_error(home):
    status, output = await run_cli("call", "get_state", "--target", "sim", "--target", "none", home=home)
    assert (status, "--target is given twice" in output) == (2, True)
