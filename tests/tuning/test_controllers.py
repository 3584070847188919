import pytest

from tests.support.loops import COMMAND, GIMBAL, YAW, gains, is_quiet, messages
from tests.support.waiting import until

pytestmark = pytest.mark.parametrize(
    "rig",
    [
        pytest.param(name, marks=pytest.mark.xdist_group(f"tuning-controllers-{name}"))
        for name in ("ros1", "ros2")
    ],
    indirect=True,
)

CHASSIS = "controllers/chassis_controller"


async def checks(server):
    return {check["name"]: check for check in (await server.call("preflight"))["checks"]}


async def test_get_param_takes_the_name_that_set_dynamic_param_takes(rig, server):
    listed = (await server.ok("get_param", node=f"{YAW}/pid"))["parameters"]
    prefix = "" if rig.ros_version == 1 else "yaw.pid."
    assert listed[f"{prefix}p"]["value"] == 0.08
    assert all(name.startswith(prefix) for name in listed)
    assert (await server.ok("get_param", node=f"{YAW}/pid", param_name="p"))["value"] == 0.08
    await server.fails("NOT_FOUND", "get_param", node=f"{YAW}/pdi")


async def test_gains_change_together_and_are_read_back(rig, server):
    listed = await server.ok("set_dynamic_param", node=f"{YAW}/pid", params={}, dry_run=True)
    assert {"p", "i_clamp_max"} < set(listed["available_keys"]["doubles"])
    assert (listed["available_keys"]["bools"], listed["values"]["p"]) == (["antiwindup"], 0.08)
    result = await server.ok("set_dynamic_param", node=f"{YAW}/pid", params={"p": 1, "antiwindup": True})
    assert (result["previous"], result["values"]) == (
        {"p": 0.08, "antiwindup": False},
        {"p": 1, "antiwindup": True},
    )
    assert (await gains(rig))["pid"]["p"] == 1


@pytest.mark.parametrize(
    ("code", "params"),
    [
        ("NOT_FOUND", {"p": 1, "i_clamp": 1}),
        ("INVALID_ARGUMENT", {"p": 1, "d": 5000}),
        ("INVALID_ARGUMENT", {"p": "high"}),
        ("INVALID_ARGUMENT", {}),
    ],
)
async def test_one_bad_gain_changes_none_and_lists_the_keys(rig, server, code, params):
    before = await gains(rig)
    result = await server.fails(code, "set_dynamic_param", node=f"{YAW}/pid", params=params)
    assert "i_clamp_max" in result["available_keys"]["doubles"]
    assert await gains(rig) == before


async def test_set_param_says_whether_a_gain_is_live(rig, server):
    name = f"{YAW}/pid/p" if rig.ros_version == 1 else f"{GIMBAL}/yaw.pid.p"
    assert "live gain" in (await server.ok("set_param", param_name=name, value=0.2))["warnings"][0]
    assert (await gains(rig))["pid"]["p"] == 0.2
    if rig.ros_version == 1:
        stored = await server.ok("set_param", param_name=f"{YAW}/pid/i_clamp", value=0.3)
        assert "does not see" in stored["warnings"][0]
        assert "set_dynamic_param" in stored["warnings"][0]


async def test_a_restarted_gimbal_does_not_take_up_its_last_rate(rig, server):
    await server.ok("switch_controller", stop_controllers=[GIMBAL[1:]])
    listed = (await server.ok("list_controllers"))["controllers"]
    assert {each["name"]: each["running"] for each in listed} == {CHASSIS: True, GIMBAL[1:]: False}
    await rig.command("gimbal_rival", rate_yaw=0.5)
    assert (await server.ok("switch_controller", start_controllers=[GIMBAL]))["started"] == [GIMBAL[1:]]
    assert is_quiet(messages(rig)[-1])
    assert (await server.ok("switch_controller", start_controllers=[GIMBAL]))["started"] == []
    misspelt = await server.fails("NOT_FOUND", "switch_controller", start_controllers=["gimbal_controller"])
    assert GIMBAL[1:] in misspelt["suggestions"]


async def test_preflight_traces_a_silent_gimbal_to_the_chassis(server):
    assert (await checks(server))["gimbal_tf_chain"]["status"] == "pass"
    pending = await server.fails("PENDING_CONFIRMATION", "switch_controller", stop_controllers=[CHASSIS])
    await server.ok("switch_controller", stop_controllers=[CHASSIS], confirm_token=pending["confirm_token"])
    chain = (await checks(server))["gimbal_tf_chain"]
    assert chain["status"] == "fail"
    assert "odom -> base_link" in chain["detail"]
    assert CHASSIS in chain["remediation"]


async def test_preflight_weighs_gains_against_effort_and_sees_a_stall(rig, server):
    found = await checks(server)
    assert "cancelled by a clamp of 0" in found["gimbal_effort"]["detail"]
    assert found["gimbal_soft_limits"]["status"] == "pass"
    await server.ok("set_dynamic_param", node=f"{YAW}/pid", params={"p": 0.5})
    await server.ok("set_dynamic_param", node=f"{YAW}/pid_pos", params={"p": 500})
    await rig.command("gimbal_rival", mode=3, traj_pitch=0.6)

    async def has_stalled():
        pitch = (await rig.command("gimbal"))["pitch"]
        return pitch["angle"] > 0.5 and not pitch["speed"]

    await server.ok("set_dynamic_param", node=f"{GIMBAL}/pitch/pid", params={"p": 0.4})
    await until(has_stalled)
    found = await checks(server)
    assert "will chatter" in found["gimbal_effort"]["detail"]
    assert found["gimbal_soft_limits"]["status"] == "fail"
    assert "pitch_joint is stalled" in found["gimbal_soft_limits"]["detail"]
    assert len(rig.received(COMMAND)) == 1, "preflight only reads"


async def test_joint_limits_come_from_the_robot(server):
    result = await server.ok("get_joint_limits", joint_name="pitch_joint", robot_type="hero")
    pitch = result["joints"]["pitch_joint"]
    assert (pitch["upper_limit"], pitch["soft_upper_limit"], pitch["effort"]) == (0.6, 0.55, 1.2)
    assert "hero" in result["warnings"][0]
    assert (
        "pitch_joint"
        in (await server.fails("NOT_FOUND", "get_joint_limits", joint_name="pitch"))["suggestions"]
    )
