"""Things that travel: a base with its navigation, a car, an aircraft and a Yunji chassis."""

import math
import time

from tests.rules.stand_ins.part import TWIST, TWIST_STAMPED, Part, vector

_ODOMETRY = "nav_msgs/msg/Odometry"
_BEAMS = 16
_NAVIGATION_MPS = 0.4
_SLIP = 0.2


class Vehicle(Part):
    def __init__(self, site, name, sensor, scan=None):
        super().__init__(site, name, sensor, scan)
        self.x = self.y = self.z = self.yaw = 0.0
        self.command = self.velocity = (0.0, 0.0, 0.0, 0.0)
        """Forward, left, up and turning."""
        self.slip_axis = 0

    def advance(self, seconds):
        forward, left, up, turning = self.velocity
        if forward or left or up or turning:
            self.x += (forward * math.cos(self.yaw) - left * math.sin(self.yaw)) * seconds
            self.y += (forward * math.sin(self.yaw) + left * math.cos(self.yaw)) * seconds
            self.z += up * seconds
            self.yaw += turning * seconds
        self.velocity = self.command
        if self.is_slipping:
            self.velocity = tuple(_SLIP * (axis == self.slip_axis) for axis in range(4))
        return max(map(abs, self.velocity)) > 0.03

    def drive_from_elsewhere(self):
        self.command = (0.2, 0.0, 0.0, 0.0)

    def take_twist(self, message):
        twist = message.get("twist", message)
        self.command = (*vector(twist, "linear")[:2], 0.0, vector(twist, "angular")[2])

    def pose(self):
        turn = {"x": 0.0, "y": 0.0, "z": math.sin(self.yaw / 2), "w": math.cos(self.yaw / 2)}
        return {"x": self.x, "y": self.y, "z": self.z}, turn

    def odometry(self):
        (position, orientation), (forward, left, up, turning) = self.pose(), self.velocity
        linear, angular = {"x": forward, "y": left, "z": up}, {"x": 0.0, "y": 0.0, "z": turning}
        return {
            "header": self.graph.header(f"{self.site.prefix}odom"),
            "child_frame_id": f"{self.site.prefix}base_link",
            "pose": {"pose": {"position": position, "orientation": orientation}},
            "twist": {"twist": {"linear": linear, "angular": angular}},
        }

    def offer_sensors(self, node):
        if self.sheet.sensor:
            self.graph.stream(node, self.sheet.sensor, _ODOMETRY, self.odometry)
        if self.sheet.scan:
            self.graph.stream(
                f"{self.site.space}/lidar", self.sheet.scan, "sensor_msgs/msg/LaserScan", self._scan
            )

    def _scan(self):
        step = math.tau / _BEAMS
        return {
            "header": self.graph.header(f"{self.site.prefix}base_link"),
            "angle_min": 0.0,
            "angle_max": math.tau - step,
            "angle_increment": step,
            "range_min": 0.05,
            "range_max": 20.0,
            "ranges": [0.35 if self.graph.has_fault("obstacle", self.sheet.scan) else 10.0] * _BEAMS,
        }


def _sensors(site, *, has_odometry, has_scan=False):
    has_scan = site.random.random() < 0.4 or has_scan
    return f"{site.space}/odom" if has_odometry else None, f"{site.space}/scan" if has_scan else None


class Base(Vehicle):
    """Plain, behind a mux, or a Unitree go2, which ignores an exact zero and reports no twist."""

    kind = "base"

    def __init__(self, site, has_odometry=True, variant="plain", has_scan=False):
        super().__init__(site, "base", *_sensors(site, has_odometry=has_odometry, has_scan=has_scan))
        self.slip_axis, self._is_go2 = site.random.choice([0, 1, 3]), variant == "go2"
        is_stamped = self.graph.ros_version == 2 and site.random.random() < 0.5
        node = f"{site.space}/{'go2_driver_node' if self._is_go2 else 'base_driver'}"
        topic, type_name = f"{site.space}/cmd_vel", TWIST_STAMPED if is_stamped else TWIST
        if variant == "mux":
            self.topic(node, topic, type_name, "mux_output", self.take_twist)
            self.graph.stream(f"{site.space}/twist_mux", topic, type_name)
            self.topic(f"{site.space}/twist_mux", f"{topic}_in", type_name, "base_twist", self.take_twist)
        else:
            self.topic(node, topic, type_name, "base_twist", self.take_twist, ignores_zero=self._is_go2)
        self.offer_sensors(node)

    def take_twist(self, message):
        before = self.command
        super().take_twist(message)
        if self._is_go2 and not any(self.command):
            self.command = before

    def odometry(self):
        odometry = super().odometry()
        if self._is_go2:
            odometry["twist"]["twist"] = {side: dict.fromkeys("xyz", 0.0) for side in ("linear", "angular")}
        return odometry


class Car(Vehicle):
    kind = "steered_base"
    WHEELBASE_M = 0.3

    def __init__(self, site):
        super().__init__(site, "car", *_sensors(site, has_odometry=site.random.random() < 0.85))
        drive = "ackermann_msgs/msg/AckermannDrive"
        fields = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
        text = "".join(f"float32 {name}\n" for name in fields)
        self.graph.definitions |= {
            drive: text,
            f"{drive}Stamped": "std_msgs/Header header\nAckermannDrive drive\n"
            f"===\nMSG: ackermann_msgs/AckermannDrive\n{text}",
        }
        node, type_name = f"{site.space}/car_driver", drive + site.random.choice(["", "Stamped"])
        self.topic(node, f"{site.space}/drive", type_name, "ackermann", self._take)
        self.offer_sensors(node)

    def _take(self, message):
        drive = message.get("drive", message)
        speed = drive.get("speed", 0.0)
        self.command = (
            speed,
            0.0,
            0.0,
            speed * math.tan(drive.get("steering_angle", 0.0)) / self.WHEELBASE_M,
        )


class Aircraft(Vehicle):
    kind = "aircraft"

    def __init__(self, site):
        node, graph = f"{site.space}/mavros", site.graph
        super().__init__(site, "aircraft", f"{node}/local_position/odom")
        self.slip_axis = 2
        graph.definitions["mavros_msgs/srv/CommandBool"] = "bool value\n---\nbool success\n"
        graph.stream(node, f"{node}/state", "mavros_msgs/msg/State")
        self.topic(node, f"{node}/setpoint_velocity/cmd_vel", TWIST_STAMPED, "flight", self.take_twist)
        self.topic(node, f"{node}/setpoint_velocity/cmd_vel_unstamped", TWIST, "flight", self.take_twist)
        self.topic(node, f"{node}/setpoint_position/local", "geometry_msgs/msg/PoseStamped", "flight")
        self.service(node, f"{node}/cmd/arming", "mavros_msgs/srv/CommandBool", "flight", lambda _: {})
        self.offer_sensors(node)

    def drive_from_elsewhere(self):
        """Nothing that Reins may send would end it, so an aircraft only slips."""


class Navigation(Part):
    """Nav2 or move_base. It takes its base to the goal in a straight line, whatever else the base is sent."""

    kind = "navigation"

    def __init__(self, site, base):
        super().__init__(site, "navigation", base.sheet.sensor)
        self._base, self._goal, self._target = base, None, (0.0, 0.0)
        space, graph = site.space, self.graph
        if graph.ros_version == 1:
            node = name = f"{space}/move_base"
            type_name, shortcut = "move_base_msgs/action/MoveBase", f"{space}/move_base_simple/goal"
        else:
            node, name = f"{space}/bt_navigator", f"{space}/navigate_to_pose"
            type_name, shortcut = "nav2_msgs/action/NavigateToPose", f"{space}/goal_pose"
        self._name = name
        self.action(node, name, type_name, "pose_goal", self._start, self._cancel)
        self.topic(node, shortcut, "geometry_msgs/msg/PoseStamped", "unfollowed_goal")
        topic = "/tf" if site.prefix else f"{space}/tf"
        if site.prefix and topic in graph.publishers:
            graph.alter(topic, lambda tf: {"transforms": tf["transforms"] + self._transforms()["transforms"]})
        else:
            graph.stream(f"{space}/localization", topic, "tf2_msgs/msg/TFMessage", self._transforms)

    def _transforms(self):
        still = {"translation": {"x": 0.0, "y": 0.0, "z": 0.0}, "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
        moved = dict(zip(("translation", "rotation"), self._base.pose(), strict=True))
        on_map, odom, body = (self.site.prefix + frame for frame in ("map", "odom", "base_link"))
        return {
            "transforms": [
                {"header": self.graph.header(on_map), "child_frame_id": odom, "transform": still},
                {"header": self.graph.header(odom), "child_frame_id": body, "transform": moved},
            ]
        }

    def _start(self, goal, message):
        self._end("aborted")
        self._goal = goal
        self._target = vector(message.get("pose") or message.get("target_pose", {}), "pose", "position")[:2]

    def _cancel(self, goals, _):
        if self._goal in goals:
            self._end("canceled")

    def _end(self, status):
        goal, self._goal = self._goal, None
        if goal:
            self._base.command = (0.0, 0.0, 0.0, 0.0)
            self.graph.end_goal(goal, status)

    def advance(self, seconds):
        if self._goal and not steer(self._base, self._target, _NAVIGATION_MPS):
            self._end("succeeded")
        return self._goal is not None

    def drive_from_elsewhere(self):
        pose = {"pose": {"position": {"x": self._base.x + 2, "y": self._base.y}}}
        self.graph.start_goal(self._name, "elsewhere", {"pose": pose}, None)


def steer(vehicle, target, speed):
    """Command a vehicle towards a point. False once it is there."""
    east, north = target[0] - vehicle.x, target[1] - vehicle.y
    bearing = math.atan2(north, east) - vehicle.yaw
    vehicle.command = (speed * math.cos(bearing), speed * math.sin(bearing), 0.0, 0.0)
    return math.hypot(east, north) > 0.05


class Chassis(Vehicle):
    """A Yunji chassis, as its session shows it. A velocity lapses by itself, and a task does not."""

    kind = "yunji"
    _STATUS = "/api/robot_status"

    def __init__(self, site):
        super().__init__(site, "chassis", f"{self._STATUS}/current_pose")
        self._commanded, self._target, self._tasks = 0.0, None, 0
        self._move_status, self._is_stopped = "idle", False
        graph, node = self.graph, "/yunji"
        graph.stream(node, self._STATUS, "yunji/msg/Status", self._status)
        graph.stream(node, self.sheet.sensor, _ODOMETRY, self.odometry)
        self.topic(node, "/api/joy_control", TWIST, "base_twist", self.take_twist)
        for name, type_name, text, form, handle in (
            ("move", "Move", "string marker\nfloat64[] location\n", "task", self._start),
            ("move/cancel", "Cancel", "", "cancel", lambda _: self._end("canceled")),
            ("estop", "Estop", "bool flag\n", "chassis_stop", self._set_stop),
        ):
            graph.definitions[f"yunji/srv/{type_name}"] = f"{text}---\n"
            self.service(node, f"/api/{name}", f"yunji/srv/{type_name}", form, handle)

    def odometry(self):
        return super().odometry() | {"header": self.graph.header("map")}

    def answer(self, path, parameters):
        return {
            self._STATUS: self._status(),
            "/api/make_plan": {"distance": 1.0},
            "/api/get_planned_path": {"path": []},
        }.get(path, {})

    def take_twist(self, message):
        super().take_twist(message)
        self._commanded = time.monotonic()

    def advance(self, seconds):
        if self._is_stopped or (not self._target and time.monotonic() - self._commanded > 0.5):
            self.command = (0.0, 0.0, 0.0, 0.0)
        elif self._target and not steer(self, self._target, 0.2):
            self._end("succeeded")
        return super().advance(seconds)

    def drive_from_elsewhere(self):
        self._start({"location": [self.x + 1, self.y]})

    def _start(self, request):
        self._target, self._move_status = request["location"][:2], "running"
        self._tasks += 1
        return {"task_id": str(self._tasks)}

    def _end(self, status):
        if self._target:
            self._target, self._move_status, self.command = None, status, (0.0, 0.0, 0.0, 0.0)
            self.graph.record.goals_ended.append((time.monotonic(), None))
        return {}

    def _set_stop(self, request):
        self._is_stopped = request.get("flag", False)
        return {}

    def _status(self):
        return {
            "move_status": self._move_status,
            "task_id": str(self._tasks),
            "estop_state": self._is_stopped,
            "soft_estop_state": self._is_stopped,
            "hard_estop_state": False,
            "power_percent": 80,
            "current_pose": {"x": self.x, "y": self.y, "theta": math.remainder(self.yaw, math.tau)},
            "current_floor": 1,
        }
