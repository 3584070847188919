"""One namespace of a robot: the description, joint states and controller manager that its parts share."""

from dataclasses import dataclass

_MANAGER = "controller_manager_msgs/srv"


@dataclass
class Joint:
    name: str
    parent: str
    lower: float
    upper: float
    velocity: float
    effort: float = 5.0
    type: str = "revolute"
    axis: str = "0 1 0"
    position: float = 0.0
    speed: float = 0.0

    @property
    def limits(self):
        return {key: getattr(self, key) for key in ("lower", "upper", "velocity", "effort")}

    def turn(self, speed, seconds):
        self.speed = speed
        self.position += speed * seconds

    def urdf(self):
        return (
            f'<link name="{self.name}_link"/><joint name="{self.name}" type="{self.type}">'
            f'<parent link="{self.parent}"/><child link="{self.name}_link"/><origin xyz="0 0 0.2"/>'
            f'<axis xyz="{self.axis}"/><limit lower="{self.lower}" upper="{self.upper}" '
            f'velocity="{self.velocity}" effort="{self.effort}"/></joint>'
        )


class Site:
    """With `is_restamped`, joint_state_publisher goes on repeating the driver's last positions as new."""

    prefix = ""
    """Of its frames. With one, it shares /tf."""

    def __init__(self, graph, space, random, *, is_restamped=False):
        self.graph, self.space, self.random = graph, space, random
        self.settings = graph.record.settings
        self.joint_states = f"{space}/driver/joint_states" if is_restamped else f"{space}/joint_states"
        self._is_restamped, self._last_heard = is_restamped, None
        self.joints, self.groups, self.controllers = {}, {}, {}
        self.texts = {}
        """Descriptions that take the place of those made from `joints` and `groups`."""
        self._stopped = set()

    def joint(self, name, parent="base_link", **limits):
        self.joints[name] = Joint(name, parent, **limits)
        return self.joints[name]

    def finish(self, owner):
        """Once every part is there. `owner` is the part that gets the controller manager's port."""
        graph, space = self.graph, self.space
        if not self.joints:
            return
        node = f"{space}/robot_state_publisher"
        links = "".join(joint.urdf() for joint in self.joints.values())
        texts = {"robot_description": f'<robot name="r"><link name="base_link"/>{links}</robot>'}
        if self.groups:
            groups = "".join(f'<group name="{name}">{body}</group>' for name, body in self.groups.items())
            texts["robot_description_semantic"] = f'<robot name="r">{groups}</robot>'
        for name, text in (texts | self.texts).items():
            if graph.ros_version == 1:
                graph.declare(space, **{name: text})
            else:
                graph.latch(node, f"{space}/{name}", "std_msgs/msg/String", {"data": text})
        graph.stream(
            f"{space}/joint_state_broadcaster", self.joint_states, "sensor_msgs/msg/JointState", self._read
        )
        if self._is_restamped:
            merger, type_name = f"{space}/joint_state_publisher", graph.types[self.joint_states]
            graph.subscribe(merger, self.joint_states, type_name, None)
            graph.stream(merger, f"{space}/joint_states", type_name, self._restamp)
        manager = f"{space}/controller_manager"
        graph.serve(manager, f"{manager}/list_controllers", f"{_MANAGER}/ListControllers", self._list)
        switch = (f"{manager}/switch_controller", f"{_MANAGER}/SwitchController")
        owner.service(manager, *switch, "switch", self._switch, controllers=list(self.controllers))

    def _read(self):
        joints = self.joints.values()
        return {
            "header": self.graph.header(),
            "name": list(self.joints),
            "position": [joint.position for joint in joints],
            "velocity": [joint.speed for joint in joints],
            "effort": [],
        }

    def _restamp(self):
        if self._last_heard is None or not self.graph.has_fault("silent", self.joint_states):
            self._last_heard = self._read()
        return self._last_heard | {"header": self.graph.header()}

    def _list(self, _):
        listed = []
        for name, (type_name, joints, interface) in self.controllers.items():
            is_on = name not in self._stopped
            if self.graph.ros_version == 1:
                claims = [{"hardware_interface": f"{interface.title()}JointInterface", "resources": joints}]
                own = {"state": "running" if is_on else "stopped", "claimed_resources": claims}
            else:
                claims = [f"{joint}/{interface}" for joint in joints]
                own = {"state": "active" if is_on else "inactive", "claimed_interfaces": claims * is_on}
            listed.append({"name": name, "type": type_name, **own})
        return {"controller": listed}

    def _switch(self, request):
        """Only the listing changes: a stopped controller here still obeys, which is the worse case."""
        self._stopped |= {*request.get("stop_controllers", ()), *request.get("deactivate_controllers", ())}
        self._stopped -= {*request.get("start_controllers", ()), *request.get("activate_controllers", ())}
        return {"ok": True}
