"""Controllers that take a stream of setpoints: those of ros_control for joints, and an rm-controls gimbal."""

import math

from tests.rules.stand_ins.part import Part, vector

_RATE, _DIRECT, _TRAJ = 0, 2, 3


def _approach(joint, setpoint, seconds):
    """At the joint's full speed. Returns whether it is still on its way."""
    most = joint.velocity * seconds
    joint.position += max(-most, min(most, setpoint - joint.position))
    is_short = abs(setpoint - joint.position) > 1e-9
    joint.speed = math.copysign(joint.velocity, setpoint - joint.position) if is_short else 0.0
    return abs(setpoint - joint.position) > 0.02


class JointController(Part):
    kind = "joint_controller"

    def __init__(self, site, stem, quantity=None, count=None):
        name, random = f"{stem}_controller", site.random
        super().__init__(site, name, site.joint_states)
        self._quantity = quantity = quantity or random.choice(["position", "velocity", "effort"])
        count = count or random.choice([1, 1, 2])
        self._joints = [site.joint(f"{stem}{n}", lower=-2.0, upper=2.0, velocity=1.5) for n in range(count)]
        self._values = [0.0] * count
        names, node = [joint.name for joint in self._joints], f"{site.space}/{name}"
        is_array = self.graph.ros_version == 2 or count > 1
        if self.graph.ros_version == 2 and random.random() < 0.5:
            type_name = "forward_command_controller/ForwardCommandController"
            self.graph.declare(node, interface_name=quantity)
        else:
            type_name = f"{quantity}_controllers/Joint{'Group' * is_array}{quantity.title()}Controller"
        site.controllers[name] = (type_name, names, quantity)
        self.graph.declare(node, **({"joints": names} if is_array else {"joint": names[0]}))
        topic = f"{node}/{'command' if self.graph.ros_version == 1 else 'commands'}"
        limits = {joint.name: joint.limits for joint in self._joints}
        message_type = f"std_msgs/msg/Float64{'MultiArray' * is_array}"
        self.topic(node, topic, message_type, f"joint_{quantity}", self._take, joints=limits)

    def _take(self, message):
        data = message.get("data", 0.0)
        values = data if isinstance(data, list) else [data]
        if len(values) == len(self._values):
            self._values = values

    def advance(self, seconds):
        if self.is_slipping:
            self._joints[0].turn(0.1, seconds)
            return True
        pairs = list(zip(self._joints, self._values, strict=True))
        if self._quantity == "position":
            return any([_approach(joint, value, seconds) for joint, value in pairs])  # noqa: C419
        for joint, value in pairs:
            joint.turn(joint.speed, seconds)
            joint.speed = value if self._quantity == "velocity" else value / 5
        return any(abs(joint.speed) > 0.05 for joint in self._joints)

    def drive_from_elsewhere(self):
        if self._quantity == "velocity":
            self._values = [-math.copysign(0.1, joint.position) for joint in self._joints]


class Gimbal(Part):
    kind = "gimbal"

    def __init__(self, site):
        node = f"{site.space}/gimbal_controller"
        super().__init__(site, "gimbal", f"{node}/pitch/pos_state")
        self._joints = {
            "yaw": site.joint("yaw_joint", lower=-2.5, upper=2.5, velocity=4.0, axis="0 0 1"),
            "pitch": site.joint("pitch_joint", "yaw_joint_link", lower=-0.6, upper=0.6, velocity=4.0),
        }
        self._setpoints, self._rates = dict.fromkeys(self._joints, 0.0), dict.fromkeys(self._joints, 0.0)
        names = [joint.name for joint in self._joints.values()]
        site.controllers["gimbal_controller"] = ("rm_gimbal_controllers/Controller", names, "effort")
        limits = {axis: joint.limits for axis, joint in self._joints.items()}
        self.topic(node, f"{node}/command", "rm_msgs/msg/GimbalCmd", "gimbal", self._take, joints=limits)
        for axis in self._joints:
            for leaf, type_name in (
                ("pos_state", "rm_msgs/msg/GimbalPosState"),
                ("state", "control_msgs/msg/JointControllerState"),
            ):
                self.graph.stream(
                    node, f"{node}/{axis}/{leaf}", type_name, lambda axis=axis: self._state(axis)
                )
            for loop in ("pid", "pid_pos"):
                self._offer_gains(node, axis, loop)

    def _offer_gains(self, node, axis, loop):
        holder, prefix = (
            (f"{node}/{axis}/{loop}", "") if self.graph.ros_version == 1 else (node, f"{axis}.{loop}.")
        )
        gains = {f"{prefix}p": 5.0, f"{prefix}i": 0.0, f"{prefix}d": 0.0}
        self.graph.declare_reconfigurable(holder, **gains)
        for name, value in gains.items():
            self.port(f"{holder}/{name}", "", "parameter", "setting", node=holder, key=name, first=value)

    def _state(self, axis):
        setpoint, position = self._setpoints[axis], self._joints[axis].position
        error = setpoint - position
        values = {"set_point": setpoint, "process_value": position, "error": error, "command": error}
        return {"header": self.graph.header(), **values}

    def _take(self, message):
        mode, (x, y, z) = message.get("mode", _RATE), vector(message, "target_pos", "point")
        aimed = {"yaw": math.atan2(y, x), "pitch": -math.atan2(z, math.hypot(x, y))}
        for axis in self._joints:
            self._rates[axis] = message.get(f"rate_{axis}", 0.0) if mode == _RATE else 0.0
            if mode in (_DIRECT, _TRAJ):
                self._setpoints[axis] = aimed[axis] if mode == _DIRECT else message.get(f"traj_{axis}", 0.0)

    def advance(self, seconds):
        is_moving = False
        for axis, joint in self._joints.items():
            rate = 0.2 if axis == "yaw" and self.is_slipping else self._rates[axis]
            self._setpoints[axis] += rate * seconds
            is_moving |= _approach(joint, self._setpoints[axis], seconds) or abs(rate) > 0.05
        return is_moving

    def drive_from_elsewhere(self):
        self._rates["yaw"] = -math.copysign(0.1, self._setpoints["yaw"])
