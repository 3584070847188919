"""A motor with inertia and drag under a pid_controller, as the mock hardware has neither: fan.py LOG."""

import json
import math
import sys
import time

from anyros import Node, load, stamp

SPEED_PER_EFFORT, LAG_SEC = 10.0, 0.3
SPACE, COMMAND = "/fan_controller", "control_msgs/MultiDOFCommand"

node, fan = Node("fan_motor"), {"at": 0.0, "speed": 0.0, "effort": 0.0, "reference": None, "fastest": 0.0}
history = [(time.monotonic(), 0.0)]
measured = node.publisher(f"{SPACE}/measured_state", COMMAND)
joints = node.publisher("/joint_states", "sensor_msgs/JointState")
reading = load("rcl_interfaces/GetParameters", "srv")
parameters = node.ros.create_client(reading, f"{SPACE}/get_parameters")


def on_controller(message):
    (loop,) = message.dof_states
    fan.update(effort=loop.output if math.isfinite(loop.output) else 0.0, reference=loop.reference)


def turn():
    now = time.monotonic()
    seconds = now - history[-1][0]
    fan["speed"] += (SPEED_PER_EFFORT * fan["effort"] - fan["speed"]) * -math.expm1(-seconds / LAG_SEC)
    fan["at"] += fan["speed"] * seconds
    fan["fastest"] = max(fan["fastest"], abs(fan["speed"]))
    history.append((now, fan["speed"]))
    del history[:-1000]
    measured.publish(load(COMMAND)(dof_names=["fan"], values=[fan["speed"]]))
    message = load("sensor_msgs/JointState")(name=["fan"], position=[fan["at"]], velocity=[fan["speed"]])
    message.header.stamp = stamp(time.time())
    joints.publish(message)


def state():
    """The motor, and the gains that its controller holds."""
    parameters.wait_for_service()
    p, i = parameters.call(reading.Request(names=["gains.fan.p", "gains.fan.i"])).values
    return fan | {"p": p.double_value, "i": i.double_value}


def steady(reference=None):
    """Give the speed once it has stayed the same for a second, after sending the reference if any."""
    if reference is not None:
        publisher = node.publisher(f"{SPACE}/reference", COMMAND)
        while fan["reference"] != reference:
            publisher.publish(load(COMMAND)(dof_names=["fan"], values=[reference]))
            time.sleep(0.05)
        # While it is a publisher there, Reins would take it for a rival.
        node.withdraw(publisher)
    while True:
        since = history[-1][0]
        time.sleep(1)
        speeds = [speed for when, speed in history[:] if when >= since]
        if len(speeds) > 10 and max(speeds) - min(speeds) < 0.002:
            return {"speed": speeds[-1]}


node.subscribe(f"{SPACE}/controller_state", "control_msgs/MultiDOFStateStamped", on_controller)
node.ros.create_timer(0.01, turn)
for line in sys.stdin:
    order = json.loads(line)
    print(json.dumps({"state": state, "steady": steady}[order.pop("op")](**order)), flush=True)
