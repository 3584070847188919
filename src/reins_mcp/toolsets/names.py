"""The tool names of five other MCP servers. A plain string is a tool that Reins has under the same name."""

from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp.toolsets import nested
from reins_mcp.toolsets.alias import Alias, Converted
from reins_mcp.toolsets.arguments import JsonObject, Positive

_LONGEST_WAIT_SEC = 600


def _clamped(argument: str, most: float) -> Converted:
    return Converted(Positive, f"Seconds; at most {most:g}.", lambda sec: {argument: min(sec, most)})


_RM_MCP: tuple[str | Alias, ...] = (
    *("get_topic_info", "get_node_info", "list_topics", "list_nodes", "echo_topic", "preflight"),
    *("launch", "list_launches", "kill_launch", "ensure_infrastructure", "set_param", "inject_signal"),
    *("record_bag", "capture_inject_sync", "analyze_step_response", "analyze_gimbal_pid"),
    *("diagnose_gimbal_tuning", "set_dynamic_param", "list_controllers", "switch_controller"),
    "get_joint_limits",
    Alias(
        "stop_record_bag",
        "stop_record_bag",
        converts={
            "handle": Converted(str, "The same as bag_handle.", lambda handle: {"bag_handle": handle}),
            "confirm_token": Converted(str, "Not needed."),
        },
        defaults={"bag_handle": None},
    ),
    Alias(
        "capture_topic_sync",
        "echo_topic",
        "Sample a topic in memory, with its rate and each field's statistics.",
        defaults={"duration_sec": 2.0, "max_messages": 100},
    ),
    Alias(
        "get_param",
        "get_param",
        converts={"name": Converted(str, "The same as param_name.", lambda name: {"param_name": name})},
    ),
    Alias("configure_target", "configure_target", renames={"rosbridge_uri": "target"}),
)

_ROSBRIDGE_MCP: tuple[str | Alias, ...] = (
    *("list_topics", "list_nodes", "list_services", "publish_message"),
    Alias(
        "get_topic_snapshot",
        "echo_topic",
        "Collect `count` messages of a topic.",
        renames={"count": "max_messages", "timeout": "timeout_sec"},
        converts={"msg_type": Converted(str, "Not needed: the type is read from the robot.")},
        presets={"duration_sec": None},
        keys={"requested": "max_messages"},
    ),
    Alias("get_tf_tree", "get_tf_tree", converts={"timeout": _clamped("duration_sec", 10)}),
    Alias("get_camera_image", "get_camera_image", converts={"timeout": _clamped("timeout_sec", 30)}),
    Alias(
        "get_connection_status",
        "get_capabilities",
        "The state of the connection, and whether writes are refused.",
        keys={
            "url": "target",
            "connected_since_unix": lambda result: result["link"]["since_unix"],
            "active_subscriptions": lambda result: result["link"]["subscriptions"],
            "pending_service_calls": lambda result: result["link"]["pending_calls"],
            "readonly": lambda result: result["mode"] == "readonly",
        },
        drops=("target", "link", "capabilities", "missing", "limits"),
    ),
    Alias("call_service", "call_service", renames={"timeout": "timeout_sec"}),
    Alias(
        "send_action_goal",
        "send_action_goal",
        converts={
            "timeout": _clamped("timeout_sec", 120),
            "wait_for_result": Converted(
                bool,
                "With false, give the goal_id at once.",
                lambda waits: {"wait_sec": _LONGEST_WAIT_SEC if waits else 0},
            ),
        },
        keys={"goal_id": "command_id", "result_pending": lambda result: not result["done"]},
    ),
    Alias(
        "cancel_action_goal",
        "cancel_command",
        "Cancel a goal of send_action_goal. Always allowed.",
        renames={"goal_id": "command_id"},
        converts={"action_name": Converted(str, "Not needed: the goal_id tells.")},
        keys={"goal_id": "command_id", "cancel_sent": "cancelled"},
    ),
)


def _status(result: Mapping[str, Any]) -> str:
    return str(result.get("state", "succeeded" if result["success"] else "failed")).lower()


def _robot(tool: str, keys: Mapping[str, Any] | None = None, **more: Any) -> Alias:
    """Listed with an underscore, because most clients refuse a dot in a tool's name."""
    keys = {"status": _status, "data_age_s": "data_age_sec", **(keys or {})}
    return Alias(f"robot_{tool}", tool, keys=keys, **more)


# That server has no tool that follows a command, so its motions answer when they end.
_UNTIL_DONE = {"wait_sec": _LONGEST_WAIT_SEC}
_ROS_MCP_SERVER = (
    _robot("get_capabilities"),
    _robot("get_state", {"active_command": lambda result: next(iter(result["active_commands"]), None)}),
    _robot("move", renames={"timeout_s": "timeout_sec"}, defaults=_UNTIL_DONE),
    _robot("stop", {"cancelled_command_id": lambda result: next(iter(result["cancelled"]), None)}),
    _robot("navigate", defaults=_UNTIL_DONE),
    *(_robot(tool) for tool in ("get_laser_scan", "get_camera_image", "detect_objects")),
)


def _nesting(tool: str, replaced: Sequence[str], **converts: Converted) -> Alias:
    """The tool under its own name. It needs those in `replaced` only where no nested one gives them."""
    return Alias(tool, tool, converts=converts, defaults=dict.fromkeys(replaced))


_EXECUTION = {"execution_id": "command_id"}
_ROS2_MANIPULATOR_MCP: tuple[str | Alias, ...] = (
    *("describe_manipulator", "get_motion_plan", "validate_motion_plan", "discard_motion_plan"),
    *("get_planning_scene", "remove_collision_object"),
    _nesting("compute_forward_kinematics", ["positions"], robot_state=nested.joint_state("positions")),
    _nesting("check_robot_state_validity", ["positions"], robot_state=nested.joint_state("positions")),
    _nesting(
        "compute_inverse_kinematics",
        ["pose"],
        target_pose=nested.same_as("pose", JsonObject),
        seed_state=nested.joint_state("seed"),
    ),
    _nesting("plan_to_joint_goal", [], goal=nested.JOINT_GOAL, **nested.SEARCHING),
    _nesting("plan_to_pose_goal", ["pose"], goal=nested.POSE_GOAL, **nested.SEARCHING),
    _nesting(
        "compute_cartesian_path",
        [],
        max_step=Converted(Positive, "Not needed: the steps are 4 mm."),
        jump_threshold=Converted(float, "Not needed: a jump always fails."),
        avoid_collisions=Converted(bool, "Collisions are always avoided."),
        **nested.PLANNING,
    ),
    _nesting(
        "apply_collision_object",
        ["object_id", "primitive_type", "dimensions", "pose"],
        collision_object=nested.COLLISION_OBJECT,
    ),
    Alias(
        "list_planning_groups",
        "describe_manipulator",
        "The planning groups, with their joints, limits and named states.",
        presets={"planning_group": None},
        keys={"planning_groups": "groups"},
        drops=("groups", "links"),
    ),
    Alias(
        "get_planning_group",
        "describe_manipulator",
        "One planning group's joints, limits and named states.",
        defaults={"planning_group": ...},
        keys={"planning_group": lambda result: result["groups"][0]},
        drops=("groups", "links"),
    ),
    Alias("get_current_robot_state", "get_arm_state"),
    Alias("get_end_effector_pose", "get_arm_state", "The measured pose of a group's tool."),
    Alias(
        "list_collision_objects",
        "get_planning_scene",
        presets={"object_id": None},
        keys={"collision_objects": "objects"},
        drops=("objects",),
    ),
    Alias(
        "get_collision_object",
        "get_planning_scene",
        "One of the obstacles that plans avoid.",
        defaults={"object_id": ...},
        keys={"collision_object": lambda result: result["objects"][0]},
        drops=("objects",),
    ),
    Alias("execute_motion_plan", "execute_motion_plan", keys=_EXECUTION),
    Alias("get_execution_status", "get_command_status", renames=_EXECUTION, keys=_EXECUTION),
    Alias("cancel_execution", "cancel_command", renames=_EXECUTION, keys=_EXECUTION),
)


def _small(name: str, direction: str, about: str) -> Alias:
    other_speed = "speed_mps" if direction.startswith("rotate") else "speed_rps"
    presets = {"direction": direction, "distance_m": None, "angle_deg": None, other_speed: None}
    about = f"{about} slowly, for at most 2 s, then stop."
    return Alias(name, "move", about, presets=presets, defaults={"duration_sec": 1.0})


_YUNJI_CHASSIS_MCP: tuple[str | Alias, ...] = (
    *("get_chassis_status", "get_robot_info", "list_markers", "list_marker_brief", "count_markers"),
    *("get_power_status", "get_diagnosis_result", "get_software_version", "list_maps", "get_current_map"),
    *("list_map_info", "get_planned_path", "make_plan", "query_accessible_point"),
    "probe_distance_to_obstacle",
    Alias("stop_motion", "stop"),
    Alias("cancel_navigation", "stop", "Cancel the navigation, whoever began it, and stop. Always allowed."),
    Alias(
        "soft_estop",
        "emergency_stop",
        "Stop, set the software emergency stop, which frees the motors, and refuse every motion until "
        "release_soft_estop.",
    ),
    Alias("release_soft_estop", "release_emergency_stop", "Release soft_estop. Needs approval."),
    _small("move_forward_small", "forward", "Drive forward"),
    _small("move_backward_small", "backward", "Drive backward"),
    _small("turn_left_small", "rotate_left", "Turn left"),
    _small("turn_right_small", "rotate_right", "Turn right"),
    Alias(
        "goto_marker",
        "navigate",
        "Navigate to a marker of list_markers.",
        renames={"marker": "place"},
        presets=dict.fromkeys(("x", "y", "yaw", "frame")),
        defaults={"place": ...},
    ),
    Alias(
        "goto_location",
        "navigate",
        "Navigate to (x, y) on the map.",
        renames={"theta": "yaw"},
        presets=dict.fromkeys(("place", "frame")),
        defaults={"x": ..., "y": ...},
    ),
)

PROJECTS: dict[str, tuple[str | Alias, ...]] = {
    "rm_mcp": _RM_MCP,
    "rosbridge-mcp": _ROSBRIDGE_MCP,
    "ros-mcp-server": _ROS_MCP_SERVER,
    "ros2_manipulator_mcp": _ROS2_MANIPULATOR_MCP,
    "yunji-chassis-mcp": _YUNJI_CHASSIS_MCP,
}
ALIASES = {row.name: row for rows in PROJECTS.values() for row in rows if isinstance(row, Alias)}
ALIASES |= {row.name.replace("_", ".", 1): row for row in _ROS_MCP_SERVER}
