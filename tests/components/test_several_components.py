"""Several components of one kind, the `components` setting, and the lists that name them."""

import pytest

from tests.support.arms import BRISK, ENABLED, FOLLOW, outcome
from tests.support.client import configuration, reins, run_cli, write_configuration
from tests.support.nodes.models import NUMBER, TWIST
from tests.support.robots import motions
from tests.support.sim import sim_robot
from tests.support.stand_ins import (
    ARM,
    arm,
    arm_links,
    components,
    confirmed,
    drive_joint,
    jog,
    model,
    non_zero,
    order,
    patient_reins,
    stand_in,
    truth,
    until_joints_rest,
    until_true,
    until_zeroed,
    urdf,
    words,
)
from tests.support.waiting import until

TWO_BASES = {"a": model("Base", space="/a"), "b": model("Base", space="/b")}
SIDES = {side: [f"{side}_{joint}" for joint in ARM] for side in ("left", "right")}
TWO_ARMS = model(
    "Joints",
    urdf=urdf(arm_links("left_", 1), arm_links("right_", -1)),
    joints=[*SIDES["left"], *SIDES["right"]],
    arms={f"/{side}/arm_controller": joints for side, joints in SIDES.items()},
)
STEP = {"direction": "forward", "distance_m": 0.05}


async def test_each_of_two_bases_is_driven_read_and_stopped_by_its_name(tmp_path):
    async with stand_in("sim-ros2", tmp_path, **TWO_BASES) as rig, patient_reins(rig, tmp_path) as server:
        for name in TWO_BASES:
            await order(rig, name, "move", wz=0.3)
        result = await server.call("stop")
        assert [(await truth(rig, name))["wz"] for name in TWO_BASES] == [0, 0]
        assert (result["stopped"], result["at_rest"]["a_base"], result["at_rest"]["b_base"]) == (True,) * 3

        found = await components(server)
        assert {name: (each["commands"], each["measured_by"]) for name, each in found.items()} == {
            "a_base": (["/a/cmd_vel"], ["/a/odom"]),
            "b_base": (["/b/cmd_vel"], ["/b/odom"]),
        }
        for named in ({}, {"component": "c_base"}):
            result = await server.call("move", **STEP, **named)
            assert (result["success"], "a_base" in words(result)) == (False, True), result
        assert non_zero(rig, "/b/cmd_vel") == []

        await server.ok("move", **STEP, component="b_base")
        assert (non_zero(rig, "/a/cmd_vel"), bool(non_zero(rig, "/b/cmd_vel"))) == ([], True)
        for name in TWO_BASES:
            pose = (await server.ok("get_state", component=f"{name}_base"))["pose"]
            assert pose["x"] == pytest.approx((await truth(rig, name))["x"], abs=0.002)


async def test_another_robot_s_velocity_topic_is_watched_by_that_robot_s_odometry(tmp_path):
    own = {"cmd_vel_topic": "/a/cmd_vel", "odom_topic": "/a/odom"}
    async with (
        stand_in("sim-ros1", tmp_path, **TWO_BASES) as rig,
        patient_reins(rig, tmp_path, base=own) as server,
    ):
        await server.ok("move", **STEP)
        assert non_zero(rig, "/b/cmd_vel") == []
        forward = {"topic": "/b/cmd_vel", "message": {"linear": {"x": 0.1}}, "duration_sec": 10}
        started = await server.ok("publish_message", **forward, wait_sec=0)
        await until_true(rig, "b", lambda state: state["vx"], "the other robot to move")
        await rig.command("freeze", topic="/b/odom", how="silent")
        await until_zeroed(rig, "/b/cmd_vel")
        assert (await outcome(server, started))["stop_reason"] in ("odometry_stale", "no_progress")


async def test_two_arms_in_namespaces_of_their_own_are_planned_for_and_stopped_by_name(tmp_path):
    parts = {
        side: model(
            "Joints",
            urdf=urdf(arm_links()),
            joints=ARM,
            arms={f"/{side}/arm_controller": ARM},
            states=f"/{side}/joint_states",
            space=f"/{side}",
        )
        for side in SIDES
    }
    async with (
        stand_in("sim-ros1", tmp_path, **parts) as rig,
        patient_reins(rig, tmp_path, arm=ENABLED) as server,
    ):
        assert {name: each["measured_by"] for name, each in (await components(server)).items()} == {
            "left_arm": ["/left/joint_states"],
            "right_arm": ["/right/joint_states"],
        }
        unnamed = await server.call("plan_to_joint_goal", positions={"elbow": -0.2})
        assert (unnamed["success"], "left_arm" in words(unnamed)) == (False, True), unnamed
        plan = await server.ok(
            "plan_to_joint_goal", component="right_arm", positions={"elbow": -0.2}, **BRISK
        )
        await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
        assert (await truth(rig, "right"))["positions"]["elbow"] == pytest.approx(-0.2)
        assert rig.received(f"/left{FOLLOW}") == []

        await rig.command("goal", action=f"/left{FOLLOW}", positions={"elbow": 2}, seconds=60)
        await until_true(rig, "left", lambda state: state["speeds"]["elbow"], "the left arm to move")
        result = await server.ok("stop")
        assert (await truth(rig, "left"))["speeds"]["elbow"] == 0
        assert result["at_rest"] == {"left_arm": True, "right_arm": True, "arm": True}


@pytest.mark.parametrize("is_configured", [True, False])
async def test_two_arms_of_one_description_are_told_apart(tmp_path, is_configured):
    named = {f"{side}_arm": {"kind": "arm", "action": f"/{side}{FOLLOW}"} for side in SIDES}
    async with (
        stand_in("sim-ros1", tmp_path, joints=TWO_ARMS) as rig,
        patient_reins(rig, tmp_path, arm=ENABLED, components=named if is_configured else {}) as server,
    ):
        assert set(await components(server)) == set(named)
        assert "left" in (await server.ok("get_arm_state", component="left_arm"))["planning_group"]
        goal = {"right_elbow": -0.2}
        plan = await server.ok("plan_to_joint_goal", component="right_arm", positions=goal, **BRISK)
        await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
        moved = {name: at for name, at in (await until_joints_rest(rig)).items() if abs(at) > 1e-6}
        assert moved == pytest.approx(goal)
        assert rig.received(f"/left{FOLLOW}") == []

        await drive_joint(rig, server, "left_elbow", "velocity", 0.1)
        result = await server.fails("ROBOT_ERROR", "stop")
        assert (result["at_rest"]["left_arm"], result["at_rest"]["right_arm"]) == (False, True)


async def test_the_settings_outrank_discovery(tmp_path):
    panel = model(
        "Listener", node="/panel", topics={"/panel/text": "std_msgs/String", "/panel/level": NUMBER}
    )
    tool = model("Listener", node="/teleop_bridge", topics={"/tool/speed": TWIST})
    settings = {
        "cart": {"kind": "base", "topic": "/a/cmd_vel", "odom_topic": "/a/odom"},
        "mirror": {"kind": "none", "topic": "/b/cmd_vel"},
        "display": {"kind": "none", "topic": "/panel/text"},
        "picker": {
            "kind": "arm",
            "action": "/arm_controller/follow_joint_trajectory",
            "jog_topics": ["/tool/speed"],
        },
    }
    async with (
        stand_in("sim-ros2", tmp_path, **TWO_BASES, joints=arm([]), panel=panel, tool=tool) as rig,
        patient_reins(rig, tmp_path, components=settings) as server,
    ):
        found = await components(server)
        assert {name: each["kind"] for name, each in found.items() if each["kind"] != "none"} == {
            "cart": "base",
            "picker": "arm",
        }
        await server.ok("move", **STEP)
        assert non_zero(rig, "/a/cmd_vel")

        twist = jog("/twist_controller/commands", {"y": 0.05}) | {"topic": "/tool/speed"}
        await server.fails("PERMISSION_DENIED", "publish_message", **twist)
        assert non_zero(rig, "/tool/speed") == []

        await server.ok("publish_message", topic="/panel/text", message={"data": "hello"})
        result = await server.ok("stop")
        (warning,) = result["warnings"]
        assert (result["stopped"], "components.mirror says that /b/cmd_vel" in warning) == (True, True)
        checks = {each["name"]: each for each in (await server.ok("preflight"))["checks"]}
        assert (checks["components"]["status"], checks["components"]["detail"]) == ("warn", warning)
        await until_zeroed(rig, "/tool/speed")
        assert rig.received("/b/cmd_vel") == []

        await confirmed(server, "publish_message", topic="/panel/level", message={"data": 3})
        await until(lambda: rig.received("/panel/level"))
        result = await server.ok("stop")
        assert (result["stopped"], "/panel/level" in words(result)) == (None, True), result
        assert "kind: none" in words(result)


async def test_a_configured_component_that_is_absent_is_called_so(tmp_path):
    car = {"car": {"kind": "steered_base", "topic": "/drive"}}
    async with reins(None, tmp_path, target={"url": "sim"}, components=car) as server:
        refusal = await server.fails("CAPABILITY_UNAVAILABLE", "move", **STEP, component="car")
    assert "nothing takes its commands on /drive" in refusal["error"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"kind": "hovercraft", "topic": "/lift"}, "hovercraft"),
        ({"kind": "base", "topic": "/cmd_vel", "wheelbase_m": 1}, "wheelbase_m"),
        ({"kind": "joint_controller", "topic": "/lift/command", "quantity": "jerk"}, "quantity"),
        ({"kind": "steered_base", "topic": "/drive", "wheelbase_m": -1}, "wheelbase_m"),
        ({"topic": "/cmd_vel"}, "kind"),
    ],
    ids=["kind", "option", "choice", "value", "no-kind"],
)
async def test_a_wrong_component_setting_is_refused_at_the_start(settings, named, tmp_path, home):
    config = write_configuration(tmp_path, configuration(None, components={"thing": settings}))
    status, output = await run_cli("--config", config, home=home)
    assert (status != 0, named in output, "Traceback" in output) == (True, True, False), output


async def test_the_simulator_s_components_are_listed_and_no_other_name_is_accepted(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path) as server:
        found = await components(server)
        names = ("base", "navigation", "arm", "gripper", "gimbal")
        assert {name: each["kind"] for name, each in found.items()} == {name: name for name in names}
        assert (found["base"]["commands"], "/odom" in found["base"]["measured_by"]) == (["/cmd_vel"], True)
        assert set((await server.ok("stop"))["at_rest"]) == set(names)

        await rig.command("reset")
        for tool, arguments in (
            ("move", STEP),
            ("navigate", {"x": 0.5, "y": 0}),
            ("tune_pid", {"axis": "yaw"}),
            ("plan_to_joint_goal", {"positions": {"joint1": 0.1}}),
        ):
            result = await server.call(tool, **arguments, component="crane")
            assert (result["success"], "crane" in result["error"]) == (False, True), result
        assert motions(rig) == []

        _, output = await server.operator("doctor", "--config", str(tmp_path / "reins.yaml"))
        for name, each in found.items():
            assert any(
                name in line.split() and each["commands"][0] in line for line in output.splitlines()
            ), output
