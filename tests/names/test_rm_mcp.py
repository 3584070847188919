import psutil
import pytest

from tests.support.names import every_tool_of
from tests.support.sim import sim_robot

GIMBAL = "/controllers/gimbal_controller"
COMMAND, YAW, MOTOR = f"{GIMBAL}/command", f"{GIMBAL}/yaw/pos_state", f"{GIMBAL}/yaw/state"
STEP = {"field": "traj_yaw", "waveform": "step", "frequency": 1, "publish_rate_hz": 50, "force": False}
STEP |= {"extra_fields": {"mode": 3}}


@pytest.fixture
def setup(tmp_path):
    """A workspace whose roslaunch starts one idle node: the simulator has no packages to launch."""
    (tmp_path / "roslaunch").write_text("#!/bin/sh\nsleep 120\nexit\n")
    (tmp_path / "roslaunch").chmod(0o755)
    (tmp_path / "setup.bash").write_text(f'export PATH="{tmp_path}:$PATH"\n')
    return str(tmp_path / "setup.bash")


async def test_every_tool(tmp_path, setup):
    async with (
        sim_robot("ros1", tmp_path) as rig,
        every_tool_of("rm_mcp", 25, rig, tmp_path, target={"setup": setup}) as server,
    ):
        for step in (graph, operations, parameters, recording, capturing, controllers, retargeting):
            await step(rig, server)


async def graph(rig, server):
    assert {"name": COMMAND, "type": "rm_msgs/GimbalCmd"} in (await server.ok("list_topics"))["topics"]
    assert "/rm_hw" in (await server.ok("list_nodes"))["nodes"]
    info = await server.ok("get_topic_info", topic=YAW)
    assert (info["type"], info["publishers"][0]["node"]) == ("rm_msgs/GimbalPosState", "/rm_hw")
    assert isinstance(info["subscribers"], list)
    node = await server.ok("get_node_info", node="/rm_hw")
    assert (YAW in node["publishing"], COMMAND in node["subscribing"]) == (True, True)
    assert "/controller_manager/list_controllers" in node["services"]
    echo = await server.ok("echo_topic", topic=YAW, duration_sec=1, max_messages=3)
    assert ["set_point" in message for message in echo["messages"]] == [True] * 3
    sampling = {"fields": ["error"], "duration_sec": 1, "max_messages": 5, "timeout_sec": 5}
    sample = await server.ok("capture_topic_sync", topic=YAW, **sampling)
    assert ([list(message) for message in sample["messages"]], list(sample["stats"])) == (
        [["error"]] * 5,
        ["error"],
    )


async def operations(rig, server):
    checks = {check["name"]: check["status"] for check in (await server.ok("preflight"))["checks"]}
    assert checks["master"] == checks["tf"] == "pass"
    wanted = ["rosapi", "rosbridge_websocket", "robot_state_publisher"]
    states = (await server.ok("ensure_infrastructure", target_services=wanted))["services"]
    assert states == {service: {"status": "running"} for service in wanted}

    launch = {"package": "rm_bringup", "launch_file": "load_controllers.launch", "args": {"sim": True}}
    handle = (await server.ok("launch", **launch))["handle"]
    _, package, launch_file, pid = handle.split(":")
    assert psutil.Process(int(pid)).cmdline()[-3:] == [package, launch_file, "sim:=true"]
    assert handle in [each["handle"] for each in (await server.ok("list_launches"))["launches"]]
    await server.ok("kill_launch", handle=handle)
    assert handle not in [each["handle"] for each in (await server.ok("list_launches"))["launches"]]


async def parameters(rig, server):
    before = (await server.ok("get_param", param_name="/lidar/noise_m"))["value"]
    changed = await server.ok("set_param", param_name="/lidar/noise_m", value=0.02)
    assert (changed["previous"], changed["value"]) == (before, 0.02)
    assert (await server.ok("get_param", name="/lidar/noise_m"))["value"] == 0.02

    gains = {"node": f"{GIMBAL}/yaw/pid_pos", "params": {"p": 11.5}}
    keys = (await server.ok("set_dynamic_param", **gains, dry_run=True))["available_keys"]
    assert (set(keys), "p" in keys["doubles"]) == ({"doubles", "bools", "ints", "strs"}, True)
    assert (await server.call("set_dynamic_param", node=gains["node"], params={"q": 1}))[
        "available_keys"
    ] == keys
    assert (await rig.command("gimbal"))["yaw"]["pid_pos"]["p"] != 11.5
    await server.ok("set_dynamic_param", **gains)
    assert (await rig.command("gimbal"))["yaw"]["pid_pos"]["p"] == 11.5

    limits = (await server.ok("get_joint_limits", joint_name="pitch_joint", robot_type="reins"))["joints"][
        "pitch_joint"
    ]
    assert (
        limits["lower_limit"]
        <= limits["soft_lower_limit"]
        < limits["soft_upper_limit"]
        <= limits["upper_limit"]
    )
    assert min(limits["effort"], limits["velocity"], limits["k_position"]) > 0


async def recording(rig, server):
    await server.ok("inject_signal", topic=COMMAND, **STEP, amplitude=0.2, duration_sec=1, dry_run=True)
    assert not rig.received(COMMAND)
    bag = {"mode": "link", "output_path": str(server.home / "step.bag"), "trigger_on_topic": COMMAND}
    started = await server.ok("record_bag", topics=[YAW, MOTOR], duration_sec=120, background=True, **bag)
    await server.ok("inject_signal", topic=COMMAND, **STEP, amplitude=0.2, duration_sec=1.5)
    sent = [entry["message"] for entry in rig.received(COMMAND)]
    assert 0.2 in {message["traj_yaw"] for message in sent}
    assert all(message["stamp"]["secs"] for message in sent)
    ended = await server.ok("stop_record_bag", handle=started["bag_handle"], confirm_token="unused")
    assert {topic["name"] for topic in ended["topics"]} == {YAW, MOTOR, COMMAND}
    path = ended["bag_path"]
    assert path == bag["output_path"]

    fields = {"setpoint_field": "set_point", "feedback_field": "process_value", "topic_filter": YAW}
    step = await server.ok("analyze_step_response", bag_path=path, **fields, mode="step", signal_type="step")
    verdict = await server.ok(
        "analyze_gimbal_pid",
        bag_path=path,
        axis="yaw",
        loop="position",
        skip_initial_sec=0,
        signal_type="step",
    )
    diagnosis = await server.ok(
        "diagnose_gimbal_tuning", bag_path=path, axis="yaw", step_threshold_rad=0.05, settle_criterion=0.006
    )
    assert 0 < step["step_info"]["rise_time_sec"] < 1.5
    assert (verdict["passed"], verdict["threshold"]) == (False, 0.006), "the simulator is badly tuned"
    assert diagnosis["step_info"]["overshoot_pct"] == pytest.approx(step["step_info"]["overshoot_pct"], abs=1)
    assert diagnosis["step_info"]["initial_position_at_final_value"] is False
    assert diagnosis["recommendations"]
    assert isinstance(diagnosis["warnings"], list)


async def capturing(rig, server):
    ends = {"capture_topic": YAW, "inject_topic": COMMAND, "fields": ["set_point", "process_value"]}
    signal = {**STEP, "amplitude": -0.1, "duration_sec": 0.5, "quiet_window_sec": 0.2, "dry_run": False}
    captured = await server.ok("capture_inject_sync", **ends, **signal, max_messages=5000)
    assert captured["stats"]["set_point"]["min"] == pytest.approx(-0.1, abs=0.001)
    assert not (await server.call("capture_inject_sync", **ends, **signal, max_messages=5))["success"]


async def controllers(rig, server):
    async def states():
        return {each["name"]: each["state"] for each in (await server.ok("list_controllers"))["controllers"]}

    gimbal, chassis = "controllers/gimbal_controller", "controllers/chassis_controller"
    await server.ok("switch_controller", start_controllers=[], stop_controllers=[gimbal], strictness=2)
    pending = await server.call("switch_controller", stop_controllers=[chassis])
    assert (len(pending["confirm_token"]), "chassis" in pending["trigger_reason"]) == (6, True)
    assert await states() == {gimbal: "stopped", chassis: "running"}
    await server.ok("switch_controller", stop_controllers=[chassis], confirm_token=pending["confirm_token"])
    assert (await states())[chassis] == "stopped"


async def retargeting(rig, server):
    changed = await server.ok("configure_target", mode="real", rosbridge_uri=rig.target["url"])
    assert (changed["mode"], changed["target"]) == ("real", rig.target["url"])
    assert (await server.call("set_param", param_name="/lidar/noise_m", value=0.0))[
        "error_code"
    ] == "PENDING_CONFIRMATION"
    assert (await server.call("configure_target", mode="sim"))["error_code"] == "PENDING_CONFIRMATION"
