"""Badly tuned control loops on real ROS: loops.py LOG. It prints a line when it is ready.

Both versions have a wheel's speed loop. ROS 1 also has a controller manager and two rm-controls gimbals, one
with a cascade for yaw and one with a single loop for pitch, whose gains are in dynamic_reconfigure servers.
"""

import functools
import json
import runpy
import sys
import time
from collections import deque
from pathlib import Path
from types import SimpleNamespace

from anyros import VERSION, Node, load, plain, stamp
from worker import config_type

sim = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "src/reins_mcp/sim/gimbal/axis.py"))
GIMBAL, OLD_GIMBAL, WHEEL = "/controllers/gimbal_controller", "/controllers/old_gimbal", "/wheel_controller"
URDF = """<robot name="bench"><link name="base"/><link name="a"/><link name="b"/><link name="c"/>
<joint name="wheel" type="continuous"><parent link="base"/><child link="a"/>
<limit effort="3" velocity="8"/></joint>
<joint name="yaw_joint" type="continuous"><parent link="base"/><child link="b"/>
<limit effort="1.2" velocity="30"/></joint>
<joint name="pitch_joint" type="revolute"><parent link="b"/><child link="c"/>
<limit lower="-0.6" upper="0.6" effort="1.2" velocity="30"/></joint></robot>"""
UNCLAMPED = {"d": 0.0, "i_clamp_min": 0.0, "i_clamp_max": 0.0, "antiwindup": False}


def log(name, message):
    with Path(sys.argv[1]).open("a") as file:
        file.write(json.dumps({"t": time.time(), "name": name, "message": plain(message)}) + "\n")


def offer(name, pid):
    def change(values):
        pid.gains.update({key: values[key] for key in pid.gains if key in values})
        log(name, pid.gains)
        return values

    if VERSION == 1:
        from dynamic_reconfigure.server import Server

        rows = [
            (key, "bool", value, False, True)
            if isinstance(value, bool)
            else (key, "double", value, -1e3, 1e3)
            for key, value in pid.gains.items()
        ]
        Server(config_type([(*row, "", 0, "") for row in rows]), lambda values, _: change(values), name)
        return

    def on_set(parameters):
        change({each.name.removeprefix("pid."): each.value for each in parameters})
        return load("rcl_interfaces/SetParametersResult")(successful=True)

    node.ros.declare_parameters("pid", list(pid.gains.items()))
    node.ros.add_on_set_parameters_callback(on_set)


class Wheel:
    """Its state is a point: the setpoint, the speed and the effort."""

    def __init__(self):
        self.pid, self.efforts = sim.Pid({"p": 0.1, "i": 0.0, **UNCLAMPED}), deque([0.0] * 15)
        self.setpoint = self.speed = 0.0
        offer(f"{WHEEL}/pid", self.pid)
        node.subscribe(f"{WHEEL}/command", "std_msgs/Float64", self.command)
        self.state = node.publisher(f"{WHEEL}/state", "geometry_msgs/PointStamped", depth=400)

    def command(self, message):
        log(f"{WHEEL}/command", message)
        self.setpoint = message.data

    def cycle(self):
        self.efforts.append(self.pid.update(self.setpoint - self.speed))
        self.speed += (6 * self.efforts.popleft() - self.speed) * sim.CYCLE_SEC / 0.12

    def report(self, now):
        message = load("geometry_msgs/PointStamped")()
        message.header.stamp = now
        message.point.x, message.point.y, message.point.z = self.setpoint, self.speed, self.pid.output
        self.state.publish(message)


class Gimbal:
    def __init__(self, controller, space, direction, cascade):
        self.axis = axis = sim.Axis(sim.Motor())
        self.cycle, self.direction = axis.cycle, direction
        self.states = {"state": ("control_msgs/JointControllerState", axis.velocity_state)}
        if cascade:
            self.states["pos_state"] = ("rm_msgs/GimbalPosState", axis.position_state)
            for name, pid in axis.loops.items():
                offer(f"{space}/{name}", pid)
        else:
            # The position loop drives the motor itself.
            pid = axis.loops["pid_pos"] = sim.Pid({**UNCLAMPED, "p": 1.5, "i": 0.0, "d": 0.05})
            axis.loops["pid"] = SimpleNamespace(update=lambda _: pid.output)
            offer(f"{space}/pid", pid)
            self.states["state"] = (self.states["state"][0], self.single_state)
        self.publishers = {t: node.publisher(f"{space}/{t}", s[0], depth=400) for t, s in self.states.items()}
        topic = f"{controller}/command"
        node.subscribe(topic, "rm_msgs/GimbalCmd", functools.partial(self.command, topic))

    def single_state(self):
        state = self.axis.position_state()
        kept = {key: state[key] for key in ("set_point", "process_value", "error", "command")}
        return kept | {"process_value_dot": self.axis.measured_speed}

    def command(self, topic, message):
        log(topic, message)
        self.axis.rate = getattr(message, f"rate_{self.direction}") if message.mode == message.RATE else 0.0
        if message.mode == message.TRAJ:
            self.axis.setpoint = getattr(message, f"traj_{self.direction}")

    def report(self, now):
        for topic, (kind, read) in self.states.items():
            message = load(kind)(**read())
            message.header.stamp = now
            self.publishers[topic].publish(message)


def manage():
    kinds = {"wheel_controller": "effort_controllers/JointVelocityController", "spare": "some/Controller"}
    kinds["pair"] = "position_controllers/JointGroupPositionController"
    running = {"wheel_controller", "pair"}

    def listed(_):
        state = load("controller_manager_msgs/ControllerState")
        states = {name: "running" if name in running else "stopped" for name in kinds}
        return {"controller": [state(name=name, type=kinds[name], state=states[name]) for name in kinds]}

    def switch(request):
        """The spare claims the wheel too. Best effort then skips it, and still says ok."""
        log("/controller_manager/switch_controller", request)
        running.difference_update(request.stop_controllers)
        if running - {"pair"} and request.start_controllers:
            return {"ok": request.strictness != request.STRICT}
        running.update(request.start_controllers)
        return {"ok": True}

    node.service("/controller_manager/list_controllers", "controller_manager_msgs/ListControllers", listed)
    node.service("/controller_manager/switch_controller", "controller_manager_msgs/SwitchController", switch)
    node.subscribe("/pair/command", "std_msgs/Float64MultiArray", functools.partial(log, "/pair/command"))
    sys.modules["rospy"].set_param("/pair/joints", ["yaw_joint", "pitch_joint"])
    sys.modules["rospy"].set_param("/robot_description", URDF)
    sys.modules["rospy"].set_param(f"{WHEEL}/joint", "wheel")


node = Node(WHEEL[1:])
loops = [Wheel()]
if VERSION == 1:
    loops += [
        Gimbal(GIMBAL, f"{GIMBAL}/controllers/yaw", "yaw", cascade=True),
        Gimbal(OLD_GIMBAL, f"{OLD_GIMBAL}/pitch", "pitch", cascade=False),
    ]
    manage()
print("ready", flush=True)
now = time.time()
while True:
    now += 10 * sim.CYCLE_SEC
    time.sleep(max(now - time.time(), 0))
    for loop in loops:
        for _ in range(10):
            loop.cycle()
        loop.report(stamp(now))
