"""Stand-ins for robots that the simulator lacks, in plain Python that imports nothing of Reins or of ROS.

A model is given a host, which puts its nodes on real ROS (stand_in.py) or in the simulator
(../sim_stand_in.py). Messages are dicts, and the host stamps their headers. A model's `op_` methods are its
orders. No model has a command timeout or a limit of its own, so only Reins can stop it.
"""

import bisect
import math
import time

TWIST, TWIST_STAMPED = "geometry_msgs/Twist", "geometry_msgs/TwistStamped"
NUMBER, NUMBERS = "std_msgs/Float64", "std_msgs/Float64MultiArray"
REFERENCE = "control_msgs/MultiDOFCommand"


class Model:
    def advance(self, seconds):
        """Move on in time."""

    def state(self):
        return {}


class World:
    """The models of one robot, by name. `parts` gives each name its class and that class's arguments."""

    def __init__(self, host, parts):
        self.time = time.monotonic()
        self.models = {name: globals()[kind](host, **options) for name, (kind, options) in parts.items()}

    def catch_up(self):
        before, self.time = self.time, time.monotonic()
        for model in self.models.values():
            model.advance(self.time - before)

    def order(self, part, do, **arguments):
        self.catch_up()
        model = self.models[part]
        return model.state() if do == "state" else getattr(model, f"op_{do}")(**arguments)


class Listener(Model):
    """A node that takes messages, with no effect that anything measures."""

    def __init__(self, host, node, topics):
        for topic, kind in topics.items():
            host.subscribe(node, topic, kind, lambda message: None)


class Thermometer(Model):
    def __init__(self, host):
        reading = {"header": {}, "temperature": 20.0}
        host.stream("/plant", "/temperature", "sensor_msgs/Temperature", lambda: reading)


class Conveyor(Model):
    """A machine that a service switches on and off."""

    def __init__(self, host):
        self.running = False
        host.service("/conveyor", "/conveyor/run", "std_srvs/SetBool", self.switch)

    def switch(self, request):
        self.running = request["data"]
        return {"success": True}

    def state(self):
        return {"running": self.running}


class Vehicle(Model):
    def __init__(self, host, node, odometry, speed=0.0):
        self.x = self.y = self.z = self.yaw = self.vz = self.wz = 0.0
        self.vx = speed
        host.stream(node, odometry, "nav_msgs/Odometry", self.odometry)

    def advance(self, seconds):
        heading = self.yaw + self.wz * seconds / 2
        self.x += self.vx * seconds * math.cos(heading)
        self.y += self.vx * seconds * math.sin(heading)
        self.z += self.vz * seconds
        self.yaw += self.wz * seconds

    def odometry(self):
        pose = {
            "position": {"x": self.x, "y": self.y, "z": self.z},
            "orientation": {"z": math.sin(self.yaw / 2), "w": math.cos(self.yaw / 2)},
        }
        return {
            "header": {"frame_id": "odom"},
            "child_frame_id": "base_link",
            "pose": {"pose": pose},
            "twist": {"twist": {"linear": {"x": self.vx, "z": self.vz}, "angular": {"z": self.wz}}},
        }

    def on_twist(self, message):
        twist = message.get("twist", message)
        self.vx, self.wz = float(twist["linear"]["x"]), float(twist["angular"]["z"])

    def state(self):
        return {key: getattr(self, key) for key in ("x", "y", "z", "yaw", "vx", "vz", "wz")}

    def op_move(self, vx=0.0, vz=0.0, wz=0.0):
        """Take a velocity that something other than Reins has commanded."""
        self.vx, self.vz, self.wz = float(vx), float(vz), float(wz)


class Base(Vehicle):
    """With `clock` it is a simulator's bridge, which also publishes the time."""

    def __init__(self, host, space="", speed=0.0, clock=False):
        node = f"{space}/driver"
        super().__init__(host, node, f"{space}/odom", speed)
        host.subscribe(node, f"{space}/cmd_vel", TWIST, self.on_twist)
        if clock:
            host.clock(node)


class Go2(Vehicle):
    """The driver of go2_ros2_sdk ignores an all-zero Twist, rounds any other, and measures no twist."""

    def __init__(self, host):
        super().__init__(host, "/go2_driver_node", "/odom")
        self.is_deaf = False
        host.subscribe("/go2_driver_node", "/cmd_vel", TWIST, self.on_twist)
        host.subscribe("/go2_driver_node", "/webrtc_req", "go2_interfaces/WebRtcReq", lambda message: None)

    def on_twist(self, message):
        x, y, z = message["linear"]["x"], message["linear"]["y"], message["angular"]["z"]
        if (x or y or z) and not self.is_deaf:
            self.vx, self.wz = round(x, 2), round(z, 2)

    def odometry(self):
        return {**super().odometry(), "twist": {}}

    def op_deaf(self, on):
        self.is_deaf = on


class Car(Vehicle):
    WHEELBASE_M = 0.33

    def __init__(self, host, stamped=True):
        super().__init__(host, "/vesc", "/odom")
        host.subscribe(
            "/vesc", "/drive", "ackermann_msgs/AckermannDrive" + "Stamped" * stamped, self.on_drive
        )

    def on_drive(self, message):
        drive = message.get("drive", message)
        self.vx = drive["speed"]
        self.wz = self.vx * math.tan(drive["steering_angle"]) / self.WHEELBASE_M


class Aircraft(Vehicle):
    def __init__(self, host, node, odometry, topics, services=None, state=None):
        super().__init__(host, node, odometry)
        if state:
            host.stream(node, state, "mavros_msgs/State", lambda: {"header": {}, "armed": True})
        self.z = 500.0
        for topic, kind in topics.items():
            host.subscribe(node, topic, kind, self.on_twist if "Twist" in kind else lambda message: None)
        for service, kind in (services or {}).items():
            host.service(node, service, kind, lambda request: {})


class Joint:
    """It turns at a speed, or goes to a position at `full_speed`. The last command counts."""

    def __init__(self):
        self.position = self.speed = 0.0
        self.target, self.full_speed = None, 4.0

    def command(self, quantity, value):
        self.target = value if quantity == "position" else None
        # Friction makes the speed follow the effort.
        self.speed = {"position": 0.0, "velocity": value, "effort": 2 * value}[quantity]

    def advance(self, seconds):
        if self.target is not None:
            gap = self.target - self.position
            if abs(gap) <= self.full_speed * seconds:
                self.position, self.speed = self.target, 0.0
            else:
                self.speed = math.copysign(self.full_speed, gap)
        self.position += self.speed * seconds


class Motion:
    """A trajectory that joints are following."""

    def __init__(self, joints, trajectory):
        spans = [list(point["time_from_start"].values()) for point in trajectory["points"]]
        self.joints = [joints[name] for name in trajectory["joint_names"]]
        self.times = [-1e-9, *(whole + nano / 1e9 for whole, nano in spans)]
        self.rows = [
            [joint.position for joint in self.joints],
            *(p["positions"] for p in trajectory["points"]),
        ]
        self.elapsed, self.is_over = 0.0, False

    def advance(self, seconds):
        self.elapsed = min(self.elapsed + seconds, self.times[-1])
        after = min(bisect.bisect(self.times, self.elapsed), len(self.times) - 1)
        span = self.times[after] - self.times[after - 1]
        for joint, start, end in zip(self.joints, self.rows[after - 1], self.rows[after], strict=True):
            joint.command("velocity", (end - start) / span)
            joint.position = start + joint.speed * (self.elapsed - self.times[after - 1])
        if self.elapsed == self.times[-1]:
            self.halt()

    def halt(self):
        self.is_over = True
        for joint in self.joints:
            joint.command("velocity", 0.0)


class Joints(Model):
    """Joints behind ros_control or ros2_control. ../stand_ins.py makes the arguments.

    `arms` has the joints of each trajectory controller. `jog` has the node and type of each jog topic of the
    first arm, which is stretched out along x.
    """

    REACH_M = 0.8

    def __init__(
        self, host, urdf, joints, controllers=(), arms=None, jog=None, states="/joint_states", space=""
    ):
        self.host, self.controllers, self.arms = host, controllers, arms or {}
        self.joints, self.motions = {name: Joint() for name in joints}, []
        host.stream(f"{space}/hardware", states, "sensor_msgs/JointState", self.joint_states)
        host.describe(space, urdf)
        for node, names in self.arms.items():
            host.parameters(node, {"joints": names})
            host.follow(node, f"{node}/follow_joint_trajectory", self.follow)
        for topic, (node, kind) in (jog or {}).items():
            host.subscribe(node, topic, kind, self.on_jog)
        for each in controllers:
            node = f"/{each['name']}"
            host.parameters(node, each["parameters"])
            host.subscribe(node, each["topic"], each["message"], lambda m, c=each: self.on_command(c, m))
        if any(each["type"] for each in controllers):
            kind = "controller_manager_msgs/ListControllers"
            host.service("/controller_manager", "/controller_manager/list_controllers", kind, self.listed)

    def advance(self, seconds):
        for joint in self.joints.values():
            joint.advance(seconds)
        self.motions = [motion for motion in self.motions if not motion.is_over]
        for motion in self.motions:
            motion.advance(seconds)

    def joint_states(self):
        state = self.state()
        positions, speeds = list(state["positions"].values()), list(state["speeds"].values())
        return {"header": {}, "name": list(self.joints), "position": positions, "velocity": speeds}

    def follow(self, goal):
        self.motions.append(Motion(self.joints, goal["trajectory"]))
        return self.motions[-1]

    def on_jog(self, message):
        arm = next(iter(self.arms.values()))
        if "joint_names" in message:
            speeds = dict(zip(message["joint_names"], message["velocities"], strict=False))
        else:
            twist = message.get("twist", message)
            speeds = {arm[0]: twist["linear"]["y"] / self.REACH_M, arm[-1]: twist["angular"]["z"]}
        for name in arm:
            self.joints[name].command("velocity", speeds.get(name, 0.0))

    def on_command(self, controller, message):
        values = message["values"] if "values" in message else message["data"]
        values = values if isinstance(values, list) else [values]
        names = message.get("dof_names") or controller["joints"]
        if len(values) == len(names) == len(controller["joints"]):
            for name, value in zip(names, values, strict=True):
                self.joints[name].command(controller["quantity"], float(value))

    def listed(self, request):
        def describe(each):
            if self.host.version == 2:
                claimed = [f"{joint}/{each['interface']}" for joint in each["joints"]]
                return {"state": "active", "claimed_interfaces": claimed}
            interface = f"hardware_interface::{each['interface'].title()}JointInterface"
            claimed = [{"hardware_interface": interface, "resources": each["joints"]}]
            return {"state": "running", "claimed_resources": claimed}

        typed = [each for each in self.controllers if each["type"]]
        return {
            "controller": [{"name": each["name"], "type": each["type"], **describe(each)} for each in typed]
        }

    def state(self):
        return {
            "positions": {name: float(joint.position) for name, joint in self.joints.items()},
            "speeds": {name: float(joint.speed) for name, joint in self.joints.items()},
        }

    def op_place(self, **positions):
        """Put every joint at rest, at these positions or at zero."""
        for motion in self.motions:
            motion.halt()
        for name, joint in self.joints.items():
            joint.__init__()
            joint.position = positions.get(name, 0.0)

    def op_command(self, joint, quantity, value, full_speed=4.0):
        """Take a command that something other than Reins has sent."""
        self.joints[joint].full_speed = full_speed
        self.joints[joint].command(quantity, value)


class JointStatePublisher(Model):
    """It publishes the last positions of its sources under new stamps, whether or not they still report."""

    def __init__(self, host, joints, sources):
        node, self.positions = "/joint_state_publisher", dict.fromkeys(joints, 0.0)
        host.parameters(node, {"source_list": sources} if sources else {})
        for source in sources:
            host.subscribe(node, source, "sensor_msgs/JointState", self.on_source, logged=False)
        host.stream(node, "/joint_states", "sensor_msgs/JointState", self.joint_states)

    def on_source(self, message):
        self.positions.update(zip(message["name"], message["position"], strict=True))

    def joint_states(self):
        return {"header": {}, "name": list(self.positions), "position": list(self.positions.values())}
