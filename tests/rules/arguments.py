"""Random arguments for each tool that writes."""

from tests.rules import messages
from tests.rules.messages import number

EXCLUDED = dict.fromkeys(
    ("launch", "kill_launch", "ensure_infrastructure"),
    "It starts or ends processes through a shell, and sends nothing over the link. tests/ops covers it.",
)
EXCLUDED["set_keep_out_zone"] = "It writes nothing to the robot. scenarios/test_zones.py covers it."
"""The writing tools that are not called, each with the reason."""

CALLED_BY_THE_EPISODE = (
    "stop",
    "emergency_stop",
    "release_emergency_stop",
    "cancel_command",
    "configure_target",
)
"""Their arguments, or the moment to call them, depend on earlier answers."""

_SIGNAL_FORMS = ("twist", "ackermann", "joint", "gimbal", "bounded", "unknown", "mux", "flight")


class Arguments:
    """One method a tool. Each gives None if the robot has nothing that the tool could be aimed at."""

    WEIGHTS = (
        ("publish_message", 30),
        ("inject_signal", 12),
        ("capture_inject_sync", 2),
        ("send_action_goal", 14),
        ("call_service", 5),
        ("move", 10),
        ("navigate", 6),
        ("execute_motion_plan", 5),
        ("apply_collision_object", 1),
        ("remove_collision_object", 1),
        ("set_param", 1.5),
        ("set_dynamic_param", 1.5),
        ("switch_controller", 1),
        ("tune_pid", 2),
    )

    def __init__(self, random, graph):
        self._random, self._graph = random, graph
        self._ports = list(graph.record.ports.values())
        self._is_chassis = graph.parts[0].kind == "yunji"
        # Only MoveGroup's goals are planned anew at each call, and so can differ under one token.
        self._has_move_group = any(port.type.endswith("MoveGroup") for port in self._ports)
        self.components = []
        """What `get_capabilities` listed."""

    def draw(self):
        """A tool and its arguments."""
        random, (tools, weights) = self._random, zip(*self.WEIGHTS, strict=True)
        while True:
            (tool,) = random.choices(tools, weights)
            if self._is_chassis and random.random() < 0.9:
                tool = random.choice(["move", "navigate"])
            if self._has_move_group and random.random() < 0.1:
                return "send_action_goal", self._raw("action", "action_name", "goal", "MoveGroup")
            if (arguments := getattr(self, tool)()) is not None:
                return tool, arguments

    def _port(self, is_wanted):
        ports = list(filter(is_wanted, self._ports))
        return self._random.choice(ports) if ports else None

    def _part(self, *kinds):
        parts = [part for part in self._graph.parts if part.kind in kinds]
        return self._random.choice(parts) if parts else None

    def _name(self, port):
        """As the robot spells it, or else in another way that means the same, or wrongly."""
        return self._random.choice([port.name] * 25 + [port.name[1:], f"{port.name}/", f"{port.name}2"])

    def _duration(self):
        return self._random.choice([0.15] * 14 + [0.3] * 10 + [0.6] * 4 + [1.0, 2.5, 11, 1e6, 0, -1])

    def _sometimes(self, chance, **arguments):
        return arguments if self._random.random() < chance else {}

    def _component(self, *kinds):
        """Mostly one of the right kind where there is a choice, and now and then any."""
        names = [each["name"] for each in self.components if each["kind"] in kinds]
        if self.components and self._random.random() < 0.05:
            return {"component": self._random.choice(self.components)["name"]}
        return {"component": self._random.choice(names)} if len(names) > 1 else {}

    def _raw(self, how, name_key, message_key, type_name=""):
        left_out = ("task", "cancel", "chassis_stop")
        port = self._port(
            lambda port: port.how == how and port.form not in left_out and port.type.endswith(type_name)
        )
        return port and {
            name_key: self._name(port),
            message_key: messages.message(self._random, port, self._graph),
        }

    def publish_message(self):
        if self._graph.ros_version == 1 and self._random.random() < 0.05:
            goal = self.send_action_goal()
            return goal and {"topic": f"{goal['action_name']}/goal", "message": {"goal": goal["goal"]}}
        raw = self._raw("topic", "topic", "message")
        is_goal = raw and {"pose", "points"} & raw["message"].keys()
        return raw and raw | self._sometimes(0.1 if is_goal else 0.9, duration_sec=self._duration())

    def call_service(self):
        raw = self._raw("service", "service", "args")
        return raw and raw | self._sometimes(
            0.8 if "speed" in raw["args"] else 0.1, duration_sec=self._duration()
        )

    def send_action_goal(self):
        return self._raw("action", "action_name", "goal")

    def inject_signal(self):
        random = self._random
        port = self._port(
            lambda port: port.how == "topic" and any(word in port.form for word in _SIGNAL_FORMS)
        )
        if port is None:
            return None
        field, limit = random.choice(messages.fields(port, self._graph.record.settings))
        arguments = {
            "topic": self._name(port),
            "field": field,
            "waveform": random.choice(["step", "step", "sine", "square", "triangle"]),
            "amplitude": number(random, 0.4 * limit),
            "duration_sec": self._duration(),
            "publish_rate_hz": 20,
            **self._sometimes(0.4, offset=number(random, 0.6 * limit)),
            **self._sometimes(0.04, dry_run=True),
            **self._sometimes(0.1, force=True),
        }
        if random.random() < 0.08:
            # Every value of the step is within the limit, and the offset alone is not.
            arguments |= {"waveform": "step", "offset": 1000 * limit, "amplitude": -999.5 * limit}
        if port.type.endswith("Array"):
            arguments["extra_fields"] = {"data": [0.0] * len(port.limits["joints"])}
        elif port.type.endswith("Vector3") and random.random() < 0.4:
            arguments["extra_fields"] = {"y" if field == "x" else "x": number(random, 0.4)}
        elif port.form == "jog_joints":
            arguments["extra_fields"] = {"joint_names": ["arm1"], "velocities": [0.0]}
        return arguments

    def capture_inject_sync(self):
        arguments = self.inject_signal()
        sensors = [part.sheet.sensor for part in self._graph.parts if part.sheet.sensor]
        if arguments is None or not sensors:
            return None
        capture = {
            "capture_topic": self._random.choice(sensors),
            "quiet_window_sec": self._random.choice([0.1, 0.7]),
        }
        return {"inject_topic": arguments.pop("topic"), **arguments, **capture}

    def move(self):
        random, kinds = self._random, ("base", "steered_base", "yunji")
        if not self._part(*kinds, "aircraft", "arm"):
            return None
        direction = random.choice(["forward", "backward"] * 3 + ["rotate_left", "rotate_right", "left", "up"])
        if random.random() < 0.12:
            direction = random.choice(["arc_left", "arc_right"])
            amount = {"radius_m": random.choice([0.1, 0.6, 0.6, 500]), "angle_deg": random.choice([10, 20])}
        elif random.random() < 0.35:
            amount = {"duration_sec": self._duration()}
        elif direction.startswith("rotate"):
            amount = {"angle_deg": random.choice([5, 10, 10, 60, 5000, -5])}
        else:
            amount = {"distance_m": random.choice([0.05, 0.05, 0.1, 0.1, 0.5, 6, 1e9, 0])}
        speed = {
            "speed_rps" if direction.startswith("rotate") else "speed_mps": random.choice([0.2, 0.3, 0.5, 3])
        }
        return {"direction": direction, **amount, **self._sometimes(0.6, **speed), **self._component(*kinds)}

    def navigate(self):
        if part := self._part("navigation", "yunji"):
            x, y = messages.destination(self._random, self._graph, part)
            return {"x": x, "y": y, **self._sometimes(0.05, dry_run=True), **self._component("navigation")}
        return None

    def execute_motion_plan(self):
        """The arguments of `plan_to_joint_goal`, whose plan the episode then executes."""
        part = self._part("arm", "gripper")
        return part and {"positions": messages.joint_goal(self._random, part), **self._component("arm")}

    def apply_collision_object(self):
        pose = {"position": {"x": 3.0, "y": 0.0, "z": number(self._random, 1.0)}}
        box = {"primitive_type": "box", "dimensions": [0.1, 0.1, 0.1], "pose": pose, "replace": True}
        return self._part("arm") and {"object_id": "box", **box, **self._component("arm")}

    def remove_collision_object(self):
        return self._part("arm") and {"object_id": "box", **self._component("arm")}

    def set_param(self):
        port = self._port(lambda port: port.how == "parameter")
        return port and {
            "node": port.limits["node"],
            "param_name": port.limits["key"],
            "value": number(self._random, 2.0),
            **self._sometimes(0.1, dry_run=True),
        }

    def set_dynamic_param(self):
        one = self.set_param()
        return one and {"node": one.pop("node"), "params": {one.pop("param_name"): one.pop("value")}, **one}

    def switch_controller(self):
        port = self._port(lambda port: port.form == "switch" and port.limits["controllers"])
        key = self._random.choice(["start_controllers", "start_controllers", "stop_controllers"])
        return port and {
            key: [self._random.choice(port.limits["controllers"])],
            "controller_manager": port.name.rpartition("/")[0],
        }

    def tune_pid(self):
        """Its deadline ends it during the first steps. The fit that would follow takes seconds."""
        steps = {"amplitude": self._random.choice([0.05, 0.1, 5.0]), "step_sec": 0.3, "timeout_sec": 0.8}
        axis = self._random.choice(["yaw", "pitch"])
        return self._part("gimbal") and {"axis": axis, **steps, **self._component("gimbal")}
