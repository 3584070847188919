"""A robot's joints, as its own drivers publish them: witness.py LOG."""

import json
import sys
import time

from anyros import Node, load

node, state, history, publishers = Node("witness_recorder"), {}, [], {}


def on_joints(message):
    for name, position, speed in zip(message.name, message.position, message.velocity, strict=False):
        state[name] = {"at": position, "speed": speed}
    history.append((time.monotonic(), dict(state)))
    del history[:-6000]


def step(topic, joint, key, size, seconds, type_name="std_msgs/Float64"):
    """Step a controller's setpoint and back, and give the mean error as a share of the step."""
    if topic not in publishers:
        publishers[topic] = node.publisher(topic, type_name)
    while not node.listeners(publishers[topic]):
        time.sleep(0.05)
    errors = []
    for setpoint in (size, 0.0):
        began = time.monotonic()
        is_plain = type_name == "std_msgs/Float64"
        fields = {"data": setpoint} if is_plain else {"dof_names": [joint], "values": [setpoint]}
        publishers[topic].publish(load(type_name)(**fields))
        time.sleep(seconds)
        errors += [abs(each[joint][key] - setpoint) / size for when, each in history[:] if when > began]
    # While it is a publisher there, Reins would take it for a rival.
    node.withdraw(publishers.pop(topic))
    return {"mean_error": sum(errors) / len(errors)}


def path(since):
    """Every state from a time on the monotonic clock."""
    return {"states": [each for when, each in history[:] if when >= since]}


node.subscribe("/joint_states", "sensor_msgs/JointState", on_joints)
for line in sys.stdin:
    order = json.loads(line)
    print(
        json.dumps({"state": lambda: state, "step": step, "path": path}[order.pop("op")](**order)), flush=True
    )
