"""Programs that between them call every tool and alias, and read every resource, on the simulator.

They stand for users' programs, so a released call is never edited or removed. Add new calls after the old.
"""

import math

from tests.released.caller import caller
from tests.support.sim import sim_robot

GIMBAL = "/controllers/gimbal_controller"
COMMAND, YAW, MOTOR = f"{GIMBAL}/command", f"{GIMBAL}/yaw/pos_state", f"{GIMBAL}/yaw/state"
STEP = {"field": "traj_yaw", "waveform": "step", "extra_fields": {"mode": 3}}
ARM = {"planning_group": "arm"}
BENT = {"joint1": 0.2, "joint2": -0.2, "joint3": 0.1, "joint4": 0.2}


async def reading(folder):
    """ROS 2, from the kitchen, where the camera sees objects."""
    async with (
        sim_robot("ros2", folder, "--start", 4.3, 0, 0) as rig,
        caller(folder, rig, args=["--toolsets", "discovered"]) as robot,
    ):
        await _read_graph(robot)
        await robot.once("get_logs", lambda logs: logs["logs"] and logs["diagnostics"])
        await robot.ok("get_param", node="/lidar")
        await robot.ok("get_interface", type="/navigate_to_pose")
        await robot.ok("get_topic_snapshot", topic="/odom", msg_type="nav_msgs/Odometry", count=2, timeout=30)
        await robot.fails("TIMEOUT", "get_topic_snapshot", topic="/cmd_vel", timeout=0.1)
        await robot.once("get_tf_tree", _has_every_frame, timeout=0.3)
        await robot.once("get_tf_tree", _has_every_frame, source="base_scan", target="map", duration_sec=0.3)
        await robot.until("get_state", lambda state: state["battery"])
        for prefix in ("", "robot_", "robot."):
            await robot.ok(f"{prefix}get_capabilities")
            await robot.ok(f"{prefix}get_state", frame="map")
            await robot.ok(f"{prefix}get_laser_scan")
            await robot.ok(f"{prefix}get_camera_image", max_width_px=160)
            await robot.once(f"{prefix}detect_objects", _has_a_position, labels=["cup"])
        await robot.ok("get_connection_status")
        await robot.ok("get_laser_scan", include_raw_ranges=True)
        await robot.ok("get_camera_image", topic="/camera/depth/image_raw", timeout=30)
        await robot.once("get_map", lambda found: found["pose"], radius_m=2)
        for name in ("description", "capabilities", "state", "graph-summary"):
            await robot.read(f"robot://{name}")
        await robot.fails("NOT_FOUND", "get_stat")
        await robot.fails("NOT_FOUND", "echo_topic", topic="/odum")
        await robot.fails("INVALID_ARGUMENT", "echo_topic", topik="/odom")
        await robot.fails("TF_UNAVAILABLE", "get_state", frame="nowhere")
        await robot.fails("CAPABILITY_UNAVAILABLE", "list_markers")
        await robot.list_tools()
    return robot.shapes


def _has_every_frame(tf):
    return tf["roots"] == ["map"] and {"base_scan", "end_effector_link"} <= tf["frames"].keys()


def _has_a_position(found):
    return any(each["distance_source"] == "depth" for each in found["objects"])


async def _read_graph(robot):
    await robot.until("get_laser_scan")
    await robot.ok("list_topics")
    await robot.ok("list_nodes")
    await robot.ok("list_services")
    await robot.ok("get_node_info", node="/lidar")
    await robot.once("get_topic_info", lambda found: found["rate_hz"], topic="/odom")
    await robot.ok("get_interface", type="sensor_msgs/BatteryState")
    await robot.ok("get_interface", type="std_srvs/SetBool")
    await robot.ok("echo_topic", topic="/odom", timeout_sec=30)
    await robot.ok(
        "echo_topic", topic="/odom", max_messages=5, fields=["pose.pose.position.x"], timeout_sec=30
    )
    await robot.ok("get_param")
    await robot.ok("preflight")


async def driving(folder):
    """ROS 2, in the simulator that the server starts."""
    async with caller(folder, target={"url": "sim"}, approval={"method": "token"}) as robot:
        await robot.until("get_state", lambda state: state["battery"], frame="map")
        await robot.ok("move", direction="forward", distance_m=0.05)
        await robot.read("robot://audit")
        await robot.ok("robot_move", direction="rotate_left", angle_deg=5, timeout_s=60)
        await robot.ok("robot.move", direction="backward", duration_sec=0.3)
        await robot.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=100)
        await robot.fails("SAFETY_REJECTED", "robot_move", direction="forward", distance_m=1, speed_mps=100)
        await robot.ok("save_place", name="desk")
        await robot.ok("list_places")
        await robot.ok("navigate", x=1, y=0, dry_run=True)
        await robot.ok("navigate", place="desk")
        await robot.ok("robot_navigate", x=0, y=0)
        await robot.ok("robot.navigate", x=0, y=0, frame="map")
        await robot.ok("save_place", name="desk", forget=True)
        await robot.fails("NOT_FOUND", "navigate", place="desk")
        await _write_raw(robot)
        await _stop(robot)
        await robot.list_tools()
        robot.note_audit()
    return robot.shapes


async def _write_raw(robot):
    twist = {"twist": {"angular": {"z": 0.1}}}
    await robot.ok("publish_message", topic="/cmd_vel", message=twist, duration_sec=0.2)
    await robot.ok("call_service", service="/rosapi/topic_type", args={"topic": "/scan"}, timeout=30)
    await robot.ok("set_param", node="/lidar", param_name="noise_m", value=0.02, dry_run=True)
    await robot.ok("set_param", node="/lidar", param_name="noise_m", value=0.02)
    await robot.ok("get_param", node="/lidar", param_name="noise_m")

    def goal(x):
        pose = {"header": {"frame_id": "map"}, "pose": {"position": {"x": x}, "orientation": {"w": 1}}}
        return {"action_name": "/navigate_to_pose", "goal": {"pose": pose}}

    await robot.ok("send_action_goal", **goal(0), timeout=120, wait_for_result=True)
    sent = await robot.ok("send_action_goal", **goal(4.3), wait_for_result=False)
    await robot.until("get_state", lambda state: state["is_moving"])
    await robot.ok("cancel_action_goal", action_name="/navigate_to_pose", goal_id=sent["goal_id"])


async def _stop(robot):
    async def spin():
        command_id = (await robot.ok("move", direction="rotate_left", angle_deg=1000, wait_sec=0))[
            "command_id"
        ]
        await robot.until("get_state", lambda state: state["is_moving"])
        return command_id

    command_id = await spin()
    await robot.ok("get_command_status", command_id=command_id)
    await robot.ok("robot_get_state")
    await robot.fails("BUSY", "move", direction="rotate_right", angle_deg=5)
    await robot.ok("cancel_command", command_id=command_id)
    await robot.fails("CANCELLED", "get_command_status", command_id=command_id)
    await spin()
    await robot.ok("robot_stop")
    await robot.ok("robot.stop")
    await robot.ok("stop")
    await robot.ok("emergency_stop")
    await robot.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=0.05)
    await robot.confirmed("release_emergency_stop")
    await robot.ok("release_emergency_stop")


async def operating(folder):
    """ROS 1. The simulator has no packages to launch, so this roslaunch only waits."""
    (folder / "roslaunch").write_text("#!/bin/sh\nsleep 120\nexit\n")
    (folder / "roslaunch").chmod(0o755)
    (folder / "setup.bash").write_text(f'export PATH="{folder}:$PATH"\n')
    settings = {"target": {"setup": str(folder / "setup.bash")}, "approval": {"method": "token"}}
    async with sim_robot("ros1", folder) as rig, caller(folder, rig, **settings) as robot:
        await _read_graph(robot)
        await robot.ok("get_param", name="/lidar/noise_m")
        await robot.ok("set_param", param_name="/lidar/noise_m", value=0.02)
        await robot.ok("ensure_infrastructure")
        started = await robot.ok("launch", package="bringup", launch_file="idle.launch", args={"sim": True})
        await robot.ok("list_launches")
        await robot.ok("kill_launch", handle=started["handle"])
        await robot.ok("list_controllers")
        await robot.ok("switch_controller", stop_controllers=[GIMBAL[1:]])
        await robot.ok("switch_controller", start_controllers=[GIMBAL[1:]], strictness=1)
        await robot.ok("configure_target", mode="readonly", rosbridge_uri=rig.target["url"])
        await robot.fails("PERMISSION_DENIED", "move", direction="forward", distance_m=0.05)
        await robot.fails("PENDING_CONFIRMATION", "configure_target", target="none")
        robot.note_audit()
    return robot.shapes


async def tuning(folder):
    """The gimbal, on ROS 1."""
    async with caller(folder, target={"url": "sim:ros1"}) as robot:
        await robot.until("echo_topic", topic=YAW)
        await robot.ok("get_joint_limits", joint_name="pitch_joint")
        await robot.once(
            "capture_topic_sync",
            lambda found: found["received"] > 1,
            topic=YAW,
            fields=["error"],
            duration_sec=1,
            max_messages=5,
        )
        await robot.ok("inject_signal", topic=COMMAND, **STEP, amplitude=0.2, duration_sec=1, dry_run=True)
        bag = {"topics": [YAW, MOTOR], "duration_sec": 120, "background": True}
        started = await robot.ok("record_bag", **bag, output_path=str(folder / "step.bag"))
        await robot.ok("inject_signal", topic=COMMAND, **STEP, amplitude=0.2, duration_sec=1.5)
        path = (await robot.ok("stop_record_bag", bag_handle=started["bag_handle"]))["bag_path"]
        started = await robot.ok("record_bag", **bag)
        ends = {"capture_topic": YAW, "inject_topic": COMMAND, "fields": ["set_point", "process_value"]}
        await robot.ok("capture_inject_sync", **ends, **STEP, amplitude=0.1, duration_sec=0.5)
        await robot.ok("stop_record_bag", handle=started["bag_handle"], confirm_token="unused")
        await robot.ok("record_bag", topics=[YAW], duration_sec=0.5)
        await robot.ok("inspect_bag", bag_path=path, fields=[f"{YAW}.error"])
        await robot.ok("analyze_gimbal_pid", bag_path=path, axis="yaw")
        await robot.ok("diagnose_gimbal_tuning", bag_path=path, axis="yaw")
        await _analyse_tables(robot, folder)
        await robot.ok("tune_pid", axis="yaw", wait_sec=150)
        gains = {"node": f"{GIMBAL}/yaw/pid_pos", "params": {"p": 11.5}}
        await robot.ok("set_dynamic_param", **gains, dry_run=True)
        await robot.ok("set_dynamic_param", **gains)
    return robot.shapes


async def _analyse_tables(robot, folder):
    """A log that is made from formulas gives the same analysis in every run."""
    rows = [
        (
            t,
            float(t >= 1),
            max(0, 1 - math.exp((1.05 - t) / 0.3)),
            math.sin(6 * t),
            0.8 * math.sin(6 * t - 0.4),
        )
        for t in (index / 100 for index in range(500))
    ]
    path = folder / "log.csv"
    path.write_text("time,step,lag,sine,shifted\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    log = {"bag_path": str(path)}
    await robot.ok("inspect_bag", **log, fields=["lag"], plot=True)
    await robot.ok(
        "analyze_step_response", **log, setpoint_field="step", feedback_field="lag", threshold=0.01
    )
    await robot.ok("analyze_step_response", **log, setpoint_field="sine", feedback_field="shifted")
    await robot.ok("propose_pid_gains", **log, input_field="step", output_field="lag")


async def manipulating(folder):
    """The arm, with Reins' own planner."""
    async with caller(folder, target={"url": "sim"}) as robot:
        await robot.until("get_arm_state")
        for tool in (
            "describe_manipulator",
            "list_planning_groups",
            "get_arm_state",
            "get_current_robot_state",
        ):
            await robot.ok(tool)
        await robot.ok("get_planning_group", **ARM)
        await robot.ok("get_end_effector_pose", **ARM)
        await robot.ok("compute_forward_kinematics", positions=BENT, **ARM, target_link="end_effector_link")
        pose = {"position": {"x": 0.2, "y": 0.05, "z": 0.2}, "frame_id": "link1"}
        await robot.ok("compute_inverse_kinematics", pose=pose)
        await robot.fails(
            "NO_SOLUTION", "compute_inverse_kinematics", pose={"position": {"x": 9, "y": 0, "z": 0}}
        )
        await _change_scene(robot)
        plan_id = (await robot.ok("plan_to_pose_goal", pose=pose))["plan_id"]
        await robot.ok("get_motion_plan", plan_id=plan_id, include_points=True)
        await robot.ok("validate_motion_plan", plan_id=plan_id)
        await robot.read("manipulator://plans/{plan_id}", plan_id=plan_id)
        await robot.ok("discard_motion_plan", plan_id=plan_id)
        await robot.fails("NOT_FOUND", "execute_motion_plan", plan_id=plan_id)
        await robot.ok(
            "compute_cartesian_path", waypoints=[{"position": {"x": 0, "y": 0, "z": 0.02}}], relative=True
        )
        await _execute(robot)
        for name in ("overview", "groups", "groups/{group}", "state/current", "safety", "health"):
            await robot.read(f"manipulator://{name}", group="arm")
    return robot.shapes


async def _change_scene(robot):
    await robot.ok("check_robot_state_validity", positions=BENT)
    at_tool = {"position": {"x": 0, "y": 0, "z": 0}, "frame_id": "end_effector_link"}
    await robot.ok(
        "apply_collision_object", object_id="ball", primitive_type="sphere", dimensions=[0.05], pose=at_tool
    )
    await robot.ok("check_robot_state_validity", positions={"joint1": 0.01})
    await robot.ok("get_planning_scene")
    await robot.ok("list_collision_objects")
    await robot.ok("get_collision_object", object_id="ball")
    for name in ("scene", "scene/objects", "scene/objects/{object_id}"):
        await robot.read(f"manipulator://{name}", object_id="ball")
    await robot.ok("remove_collision_object", object_id="ball")


async def _execute(robot):
    plan = await robot.ok(
        "plan_to_joint_goal", positions=BENT, velocity_scaling=0.5, acceleration_scaling=0.5
    )
    execution_id = (await robot.ok("execute_motion_plan", plan_id=plan["plan_id"]))["execution_id"]
    await robot.ok("get_execution_status", execution_id=execution_id)
    await robot.read("manipulator://executions/{execution_id}", execution_id=execution_id)
    plan = await robot.ok("plan_to_joint_goal", positions={"joint1": -1.5}, velocity_scaling=0.02)
    running = await robot.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
    await robot.until("get_arm_state", lambda state: state["positions"]["joint1"] < 0.18)
    await robot.ok("cancel_execution", execution_id=running["execution_id"])


async def chassis(folder):
    """A Yunji chassis."""
    async with caller(folder, target={"url": "sim:yunji"}, approval={"method": "token"}) as robot:
        await robot.until("get_state")
        for tool in (
            *("get_capabilities", "get_state", "preflight", "list_places", "get_chassis_status"),
            *("get_robot_info", "list_markers", "list_marker_brief", "count_markers", "get_power_status"),
            *(
                "get_diagnosis_result",
                "get_software_version",
                "list_maps",
                "get_current_map",
                "list_map_info",
            ),
        ):
            await robot.ok(tool)
        await robot.ok("make_plan", goal_x=1.5, goal_y=0)
        await robot.ok("query_accessible_point", x=2.98, y=0)
        await robot.ok("probe_distance_to_obstacle", x=2.5, y=0)
        await robot.ok("goto_marker", marker="home")
        await robot.ok("goto_location", x=0, y=0, theta=0)
        for tool in ("move_forward_small", "move_backward_small", "turn_left_small", "turn_right_small"):
            await robot.ok(tool, duration_sec=0.4)
        await robot.ok("goto_marker", marker="kitchen", wait_sec=0)
        await robot.once("get_planned_path", lambda found: found["results"]["path"])
        await robot.ok("cancel_navigation")
        await robot.ok("stop_motion")
        await robot.ok("soft_estop")
        await robot.confirmed("release_soft_estop")
        await robot.list_tools()
    return robot.shapes
