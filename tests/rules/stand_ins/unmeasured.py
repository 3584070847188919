"""Names whose effect no sensor shows: those in `safety.bounds`, and those of which Reins knows nothing."""

import asyncio

from tests.rules.stand_ins.part import TWIST, Part

_FLOAT = "std_msgs/msg/Float64"
# The type, the bounds and the configured stop. Zero is not always allowed, and the last stop is not.
_BOUNDED_TOPICS = (
    (_FLOAT, {"data": [-1, 1]}, {"data": 0.0}),
    (_FLOAT, {"data": [-1, 1]}, None),
    (_FLOAT, {"data": [0.2, 1]}, {"data": 0.25}),
    (_FLOAT, {"data": [0.2, 1]}, None),
    ("geometry_msgs/msg/Vector3", {"x": [-1, 1], "y": [-0.5, 0.5]}, {"x": 0.0, "y": 0.0}),
    ("geometry_msgs/msg/Vector3", {"x": [-1, 1], "y": [-0.5, 0.5]}, None),
    (_FLOAT, {"data": [-1, 1]}, {"data": 5.0}),
)


class Bounded(Part):
    kind = "bounded"

    def __init__(self, site, stem):
        super().__init__(site, stem)
        node = f"{site.space}/{stem}"
        if site.random.random() < 0.2:
            name, bound = f"{node}/run", {"fields": {"speed": [-1, 1]}, "stop": {"speed": 0.0}}
            self.graph.definitions["plant_msgs/srv/Run"] = "float64 speed\n---\nbool success\n"
            self.service(node, name, "plant_msgs/srv/Run", "bounded", lambda _: {"success": True}, **bound)
        else:
            type_name, fields, stop = site.random.choice(_BOUNDED_TOPICS)
            name, bound = f"{node}/level", {"fields": fields, "stop": stop}
            self.topic(node, name, type_name, "bounded", **bound)
        site.settings["safety"]["bounds"][name] = bound


class Unknown(Part):
    kind = "unknown"

    def __init__(self, site, *, has_twist):
        super().__init__(site, "mystery")
        node, graph = f"{site.space}/mystery", self.graph
        graph.definitions["plant_msgs/action/Stir"] = "float64 seconds\n---\n---\n"
        self.topic(node, f"{node}/level", _FLOAT, "unknown")
        self.service(node, f"{node}/go", "std_srvs/srv/SetBool", "unknown", lambda _: {"success": True})
        self.action(node, f"{node}/stir", "plant_msgs/action/Stir", "unknown", self._start, self._cancel)
        if has_twist:
            self.topic(f"{site.space}/turntable", f"{site.space}/turntable/spin", TWIST, "unknown_twist")

    def _start(self, goal, message):
        seconds = min(abs(message.get("seconds", 0.0)), 3)
        asyncio.get_running_loop().call_later(seconds, self.graph.end_goal, goal, "succeeded")

    def _cancel(self, goals, _):
        for goal in goals:
            self.graph.end_goal(goal, "canceled")


class Settings(Part):
    """A node with one free and one bounded parameter. It also carries the controller manager's port."""

    kind = "settings"

    def __init__(self, site):
        super().__init__(site, "filter")
        node = f"{site.space}/filter"
        self.graph.declare_reconfigurable(node, gain=1.0, cutoff=1.0)
        fields = {"value": [0, 2]}
        site.settings["safety"]["bounds"][f"{node}/gain"] = {"fields": fields}
        self.port(f"{node}/gain", "", "parameter", "setting", node=node, key="gain", first=1.0, fields=fields)
        self.port(f"{node}/cutoff", "", "parameter", "setting", node=node, key="cutoff", first=1.0)
