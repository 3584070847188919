"""The test robot's action and parameters. The simulator has the same in tests/support/sim_worker.py.

`/count` counts to `order` (ROS 2's Fibonacci) or `goal` (ROS 1's Test) at 10 Hz. It rejects a negative
number, aborts at 13, and ignores a cancel of 77.
"""

import threading
import time
from types import SimpleNamespace

from anyros import VERSION, load

ABORTS, STUBBORN = 13, 77
STEP_SEC = 0.1


def serve_ros1(log):
    import actionlib
    import rospy
    from actionlib.msg import TestAction, TestFeedback, TestResult
    from dynamic_reconfigure.server import Server

    cancelled = set()

    def count(handle, goal):
        for number in range(goal):
            if goal != STUBBORN and handle.get_goal_id().id in cancelled:
                return handle.set_canceled(TestResult(number))
            handle.publish_feedback(TestFeedback(number))
            time.sleep(STEP_SEC if goal != ABORTS else 0)
        return (
            handle.set_aborted(text="unlucky") if goal == ABORTS else handle.set_succeeded(TestResult(goal))
        )

    def on_goal(handle):
        log("/count", handle.get_goal())
        if handle.get_goal().goal < 0:
            return handle.set_rejected(text="negative")
        handle.set_accepted()
        return threading.Thread(target=count, args=(handle, handle.get_goal().goal), daemon=True).start()

    def on_cancel(handle):
        log("/count/cancel", handle.get_goal_id())
        cancelled.add(handle.get_goal_id().id)

    def adjust(config, level):
        config["retries"] = 3
        return config

    server = actionlib.ActionServer("/count", TestAction, on_goal, on_cancel, auto_start=False)
    server.start()
    rospy.set_param("/plain", {"gains": [1.0, 2.0], "label": "left"})
    rows = (("max_speed", "double", 0.5, 0.0, 2.0, "In m/s", 0, ""), ("retries", "int", 3, 0, 9, "", 0, ""))
    return server, Server(config_type(rows), adjust, "/robot")


def config_type(rows):
    """What dynamic_reconfigure generates from a .cfg file."""
    keys = ("name", "type", "default", "min", "max", "description", "level", "edit_method")
    entries = [dict(zip(keys, row, strict=True)) for row in rows]
    tables = {key: {entry["name"]: entry[key] for entry in entries} for key in keys}
    group = {"name": "Default", "type": "", "state": True, "id": 0, "parent": 0, "groups": []}
    description = {**group, "parameters": entries}
    return SimpleNamespace(**tables, defaults=tables["default"], config_description=description, all_level=0)


def serve_ros2(node, log):
    from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
    from rclpy.action import ActionServer, CancelResponse, GoalResponse
    from rclpy.parameter import Parameter

    fibonacci = load("test_msgs/Fibonacci", "action")

    async def count(handle):
        order = handle.request.order
        for number in range(order):
            if handle.is_cancel_requested:
                handle.canceled()
                return fibonacci.Result(sequence=[number])
            handle.publish_feedback(fibonacci.Feedback(sequence=[number]))
            await node.sleep(STEP_SEC if order != ABORTS else 0)
        handle.abort() if order == ABORTS else handle.succeed()
        return fibonacci.Result(sequence=[order])

    def on_goal(goal):
        log("/count", goal)
        return GoalResponse.REJECT if goal.order < 0 else GoalResponse.ACCEPT

    def on_cancel(handle):
        log("/count/cancel", handle.goal_id)
        return CancelResponse.REJECT if handle.request.order == STUBBORN else CancelResponse.ACCEPT

    def undo(changed):
        if node.ros.get_parameter("retries").value != 3:
            node.ros.set_parameters([Parameter("retries", value=3)])

    limits = [FloatingPointRange(from_value=0.0, to_value=2.0)]
    declare = node.ros.declare_parameter
    declare("max_speed", 0.5, ParameterDescriptor(description="In m/s", floating_point_range=limits))
    declare("retries", 3)
    declare("gains", [1.0, 2.0])
    declare("serial", "A1", ParameterDescriptor(read_only=True))
    declare("unset", Parameter.Type.STRING)
    node.ros.add_post_set_parameters_callback(undo)
    callbacks = {"goal_callback": on_goal, "cancel_callback": on_cancel, "callback_group": node.group}
    return ActionServer(node.ros, fibonacci, "/count", count, **callbacks)


def serve(node, log):
    """Both versions put `retries` back to 3 whenever it is set."""
    return serve_ros1(log) if VERSION == 1 else serve_ros2(node, log)
